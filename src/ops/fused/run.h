#pragma once

#include <deque>
#include <vector>

#include "ops/fused/program.h"
#include "ops/fused/reordering.h"
#include "ops/oracle.h"

namespace kerf::fused {

// What one step gives, as the steps after it may read it.
template <class R>
struct Value {
  Bounds<R> bounds;
  std::vector<Span> spans;  // only under the `overflow` model
  // For a long sum that arithmetic follows: Σ|term| for each element, and the number of terms.
  std::vector<R> masses;
  double terms = 0;
  std::vector<Evaluation<R>> runs;  // of a call, for its backward pass
};

// The forward pass of a formula, with every step's value.
template <class R>
class Run {
 public:
  using B = Bound<R>;

  // Fills `outputs`, or without them prepares a backward pass.
  Run(const Signature& signature, const Program& program, const Evaluation<R>& whole,
      std::vector<BoundTensor<R>>* outputs);

  // For each argument of a step, the element that each of the step's own reads.
  std::vector<std::vector<int64_t>> sources(const Step& step) const;

  const Reordering<R> reordering;
  std::vector<Value<R>> values;

 private:
  const Value<R>& value_of(const Step& step, size_t argument) const {
    return values[step.arguments[argument].step];
  }
  B constant(double number) const;
  Value<R> leaf(const Step& step) const;
  Value<R> sum_step(const Step& step) const;
  Value<R> product_step(const Step& step) const;
  void allow_for_scaled_terms(const Step& step, const std::vector<std::vector<int64_t>>& from,
                              Value<R>& product) const;
  Value<R> selecting_step(const Step& step) const;
  Value<R> call_step(const Step& step, Candidates& one_of);
  BoundTensor<R> run_op(const Step& step, const Arithmetic<R>& m, const Choices& choices,
                        bool of_magnitudes, std::vector<Evaluation<R>>* kept) const;
  template <class Fold>
  std::vector<Span> fold_slices(const Step& step, size_t argument, Fold fold) const;
  void allow_for_moved_factors(const Step& step, Value<R>& value) const;
  void write_outputs(int step, const Candidates& one_of) const;
  void open_beyond_range(const Step& step, Value<R>& value) const;
  void hand_on(const Step& step, Value<R>& value) const;

  const Signature& signature_;
  const Program& program_;
  const Evaluation<R>& whole_;
  const Arithmetic<R>& m_;
  std::vector<BoundTensor<R>>* outputs_;
  std::vector<double> scalars_;
  std::deque<Choices> choices_;  // which the calls' runs refer to
};

#define KERF_DECLARE(R) extern template class Run<R>;
KERF_FOR_EACH_REAL(KERF_DECLARE)
#undef KERF_DECLARE

// Whether a condition may be true, and whether it may be false.
template <class R>
bool may_hold(const Bound<R>& condition) {
  return !condition.is(0);
}
template <class R>
bool may_fail(const Bound<R>& condition) {
  return condition.contains(0);
}

}  // namespace kerf::fused
