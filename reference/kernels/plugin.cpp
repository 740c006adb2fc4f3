// The `reference` plugin: a correct kernel for each op.
#include "kernels/offers.h"

const KerfPlugin* kerf_plugin() {
  return reference::plugin_of(reference::Kind::correct, "reference");
}
