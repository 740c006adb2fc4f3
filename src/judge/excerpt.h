#pragma once

#include <vector>

#include "judge/checks.h"

namespace kerf {

// Some slices of a call with their results, as a call of its own in the plain form.
class Excerpt {
 public:
  // The results of `whole` have the right shapes, and `dim` is separable. Unless that is the batch,
  // `whole` is in the plain form. What comes after the `last` pass is left out.
  Excerpt(const CheckContext& whole, int dim, std::vector<int64_t> slices,
          Pass last = Pass::backward);
  Excerpt(const Excerpt&) = delete;

  // The call that the kernel got, of which this may be an excerpt's excerpt.
  const CheckContext& whole() const {
    return whole_.excerpt == nullptr ? whole_ : whole_.excerpt->whole();
  }
  const CheckContext& context() const { return context_; }
  const std::vector<int64_t>& slices() const { return slices_; }
  int64_t element_in_whole(Pass pass, size_t result, int64_t i) const;
  // For slices of the batch: where each element of a result lies in the call that it was cut from.
  Recycled<int64_t> places_of_rows(Pass pass, size_t result) const;

 private:
  Arrangement of_input(size_t i) const;
  Arrangement of_output(size_t i) const;
  Tensor cut(const Tensor& tensor, const Arrangement& arrangement,
             const std::vector<int>& axes) const;

  const CheckContext& whole_;
  const Op& op_;
  int dim_;
  std::vector<int64_t> slices_;
  Form form_;
  Sizes sizes_;
  Case case_;
  Outcome outcome_;
  CheckContext context_;
};

// Whether slices along a dimension can be judged apart, up to the `last` pass.
bool can_be_cut(const CheckContext& context, int dim, Pass last = Pass::backward);

}  // namespace kerf
