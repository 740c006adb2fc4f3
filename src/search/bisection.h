#pragma once

#include <cstdint>

#include "tensor/case.h"

namespace kerf {

// Moves one element between two values until it finds where the kernel changes its path. A wrong
// branch for a narrow range lies there if anywhere, between two right ones.
class Bisection {
 public:
  // From the element's value in `c` towards that of this rank.
  Bisection(Case c, int operand, int64_t element, int64_t other_rank);

  const Case& next() const { return c_; }
  // Takes the path of next(). False once there is nothing more to try.
  bool observe(uint64_t path);

  // Whether both ends have been tried, and nothing else; and a key for their two paths.
  bool has_just_begun() const { return observed_ == 2; }
  uint64_t pair() const { return near_path_ + far_path_; }

 private:
  Case c_;
  int operand_;
  int64_t element_;
  int64_t near_, far_;  // ranks
  uint64_t near_path_ = 0, far_path_ = 0;
  int observed_ = 0;
};

}  // namespace kerf
