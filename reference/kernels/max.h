#pragma once

#include <kerf/plugin.h>

#include <cstdint>
#include <span>

namespace reference {

// NaN if x holds one. An empty row gives -inf, and must not be of integers.
template <class T>
T max_row(std::span<const T> x);

// The first NaN, or else the first of the largest. x must not be empty.
template <class T>
int64_t argmax_row(std::span<const T> x);

bool has_empty_rows(const DLTensor& x);

KerfStatus max_forward(KerfCall* call);
KerfStatus max_backward(KerfCall* call);
KerfStatus argmax_forward(KerfCall* call);

}  // namespace reference
