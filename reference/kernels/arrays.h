// Eigen, as the kernels use it. Include it only through this file, and never from a header.
#pragma once

// By default, Eigen 3.4's vector sqrt gives NaN for infinity and 0 for subnormals.
#define EIGEN_FAST_MATH 0

#include <Eigen/Core>
#include <span>

namespace reference {

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;

// Loops that work in whole vectors give the same bits at any address; Eigen's own loops take a
// scalar path up to the first aligned element.
inline constexpr size_t kLanes = 8;
template <class T>
using Lanes = Eigen::Array<T, kLanes, 1>;

template <class T>
Eigen::Map<const Array<T>> as_array(std::span<const T> values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

template <class T>
Eigen::Map<Array<T>> as_array(std::span<T> values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

}  // namespace reference
