#pragma once

#include <algorithm>

#include "kernels/tensors.h"

namespace reference {

// A tensor whose elements are added to in any order, and rounded when it goes out of scope.
template <class Real>
class WideSums {
 public:
  explicit WideSums(const DLTensor& tensor) : output_(tensor), sums_(output_.size()) {}
  WideSums(const WideSums&) = delete;
  WideSums& operator=(const WideSums&) = delete;
  ~WideSums() {
    std::ranges::transform(sums_, output_.all().begin(),
                           [](Wide<Real> sum) { return static_cast<Real>(sum); });
  }

  Wide<Real>& operator[](size_t i) { return sums_[i]; }

 private:
  Output<Real> output_;
  std::vector<Wide<Real>> sums_;
};

}  // namespace reference
