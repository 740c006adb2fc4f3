#include "judge/failing_rows.h"

#include <algorithm>

#include "signature/structure.h"

namespace kerf {

FailingRows::FailingRows(const CheckContext& context, Pass pass,
                         const Recycled<const Choices*>& choices, const Comparison& comparison)
    : context_(context), pass_(pass), choices_(choices) {
  const Op& op = *context.kernel.op;
  if (!can_be_cut(context, op.batch, pass)) return;
  std::vector<bool> fails(sizes_of(op, context.c)[op.batch]);
  for (const auto& [tensor, element] : comparison.misses())
    fails[comparison.closest()[tensor].slices.slice_of(element)] = true;
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(fails); ++row) {
    if (fails[row]) rows.push_back(row);
  }
  if (2 * rows.size() <= fails.size()) rows_.emplace(context, op.batch, std::move(rows), pass);
}

std::vector<Miss> FailingRows::misses_under(const Model& model, Enclosure enclosure) const {
  std::vector<Miss> misses =
      Comparison(rows_ ? rows_->context() : context_, pass_, choices_, model, enclosure).misses();
  if (!rows_) return misses;
  std::vector<Recycled<int64_t>> places(context_.results(pass_).size());
  for (auto& [tensor, element] : misses) {
    if (places[tensor].empty()) places[tensor] = rows_->places_of_rows(pass_, tensor);
    element = places[tensor][element];
  }
  std::ranges::sort(misses);
  return misses;
}

}  // namespace kerf
