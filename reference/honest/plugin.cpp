// The `honest` plugin: correct kernels in the styles of real ones, which no check may blame.
#include "kernels/offers.h"

const KerfPlugin* kerf_plugin() { return reference::plugin_of(reference::Kind::honest, "honest"); }
