// What a library's adapter exports in place of kerf_plugin().
#pragma once

#include <kerf/plugin.h>

// The kernels of one build of the library, which `handle` from dlopen names. If the adapter cannot
// serve that build, it returns null and says why. An adapter may be asked about several builds.
extern "C" __attribute__((visibility("default"))) const KerfPlugin* kerf_adapt(
    void* handle, const char** complaint);
