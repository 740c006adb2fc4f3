#pragma once

#include <kerf/plugin.h>

#include <span>
#include <vector>

#include "kernels/tensors.h"

namespace reference {

// Which entries of a row get weight.
using Support = std::vector<bool>;

// The threshold for x - largest. Without the shift, a huge entry would absorb the 1.
template <class Real>
Wide<Real> shifted_threshold(std::span<const Real> x, Wide<Real> largest);

// All NaN, with an empty support, unless the row's maximum is finite.
template <class Real>
Support sparsemax_row(std::span<const Real> x, std::span<Real> y);

template <class Real>
void sparsemax_gradient(const Support& support, std::span<const Real> dy, std::span<Real> dx);

KerfStatus sparsemax_forward(KerfCall* call);
KerfStatus sparsemax_backward(KerfCall* call);

}  // namespace reference
