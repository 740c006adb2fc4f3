#pragma once

#include <kerf/plugin.h>

#include <span>

namespace reference {

// All NaN unless the row's maximum is finite.
template <class Real>
void softmax_row(std::span<const Real> x, std::span<Real> y);

KerfStatus softmax_forward(KerfCall* call);
KerfStatus softmax_backward(KerfCall* call);
KerfStatus logsumexp_forward(KerfCall* call);
KerfStatus logsumexp_backward(KerfCall* call);

}  // namespace reference
