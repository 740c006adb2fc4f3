#include <utility>

#include "judge/checks.h"
#include "signature/structure.h"

namespace kerf {

// Results within the bound may differ alone and in a batch: the order of a sum may. So this only
// asks whether an error needs the other rows.
void check_batch(const Hearing& hearing, Verdict& verdict) {
  const Op& op = *hearing.kernel.op;
  const int dim = op.find_dim(op.batch_dim);
  if (dim < 0 || verdict.severity != Severity::error || verdict.element < 0) return;
  // A kernel that cannot take one row gets as few copies of it as it can take.
  Sizes fewest = sizes_of(op, hearing.c);
  const int64_t rows = std::exchange(fewest[dim], 1);
  if (rows < 2) return;
  while (fewest[dim] < rows && first_broken(hearing.kernel.requirements, fewest) != nullptr)
    ++fewest[dim];

  const bool gradient = verdict.check == Check::gradient;
  // Only the first input's gradient has rows.
  if (gradient && verdict.symptom != hearing.result_name(Pass::backward, 0)) return;
  const Shape& shape = hearing.results(gradient ? Pass::backward : Pass::forward)[0].shape();
  const std::vector<int64_t> row(fewest[dim], shape.coordinate(verdict.element, 0));
  Case alone = take(op, hearing.c, dim, row);
  if (alone.operands == hearing.c.operands) return;
  if (!gradient) alone.output_grads.clear();
  const Judgement apart = judge_alone(hearing.kernel, alone, hearing.caller, hearing.scrutiny);
  if (apart.fate != Fate::compared || apart.verdict) return;

  verdict.why = "this row is right on its own, so it depends on the other rows or on its place";
  if (gradient) return;
  verdict.check = Check::batch;
  verdict.symptom = "batch";
}

}  // namespace kerf
