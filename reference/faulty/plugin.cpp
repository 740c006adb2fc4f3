// The `faulty` plugin: kernels with a planted fault each. The JSON files say what should be
// reported.
#include "kernels/offers.h"

const KerfPlugin* kerf_plugin() { return reference::plugin_of(reference::Kind::faulty, "faulty"); }
