#pragma once

#include <kerf/plugin.h>

#include <span>

namespace reference {

// Whether the squared deviations of a non-empty row are safe from overflow and underflow.
template <class Real>
bool has_moderate_scale(std::span<const Real> x);

KerfStatus layer_norm_forward(KerfCall* call);
KerfStatus layer_norm_backward(KerfCall* call);

}  // namespace reference
