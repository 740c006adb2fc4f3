#pragma once

#include <kerf/plugin.h>

#include <span>

namespace reference {

// y may be x.
template <class Real>
void exp_vector(std::span<const Real> x, std::span<Real> y);

KerfStatus exp_forward(KerfCall* call);
KerfStatus exp_backward(KerfCall* call);
KerfStatus log_forward(KerfCall* call);
KerfStatus log_backward(KerfCall* call);
KerfStatus sqrt_forward(KerfCall* call);
KerfStatus sqrt_backward(KerfCall* call);
KerfStatus tanh_forward(KerfCall* call);
KerfStatus tanh_backward(KerfCall* call);
KerfStatus gelu_forward(KerfCall* call);
KerfStatus gelu_backward(KerfCall* call);

}  // namespace reference
