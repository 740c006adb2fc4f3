#pragma once

#include <kerf/plugin.h>

#include <span>

namespace reference {

// y[n] = a[k] times the row-major b[k, n].
template <class Real>
void row_times_matrix(std::span<const Real> a, std::span<const Real> b, std::span<Real> y);

KerfStatus matmul_forward(KerfCall* call);
KerfStatus matmul_backward(KerfCall* call);

}  // namespace reference
