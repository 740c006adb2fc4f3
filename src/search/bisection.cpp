#include "search/bisection.h"

#include <numeric>

#include "generate/value_mutation.h"

namespace kerf {

Bisection::Bisection(Case c, int operand, int64_t element, int64_t other_rank)
    : c_(std::move(c)),
      operand_(operand),
      element_(element),
      near_(rank_of(c_.operands[operand], element)),
      far_(other_rank) {}

bool Bisection::observe(uint64_t path) {
  Tensor& tensor = c_.operands[operand_];
  if (++observed_ == 1) {
    near_path_ = path;
    set_rank(tensor, element_, far_);
    return true;
  }
  if (path != near_path_) far_path_ = path;
  (path == near_path_ ? near_ : far_) = rank_of(tensor, element_);
  const int64_t middle = std::midpoint(near_, far_);
  set_rank(tensor, element_, middle);
  return middle != near_;
}

}  // namespace kerf
