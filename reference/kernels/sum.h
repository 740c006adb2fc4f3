#pragma once

#include <kerf/plugin.h>

#include <span>

namespace reference {

// Overflows only if the total does.
template <class Real>
Real sum_row(std::span<const Real> x);

KerfStatus sum_forward(KerfCall* call);
KerfStatus sum_backward(KerfCall* call);

}  // namespace reference
