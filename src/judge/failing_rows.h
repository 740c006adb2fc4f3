#pragma once

#include "judge/comparison.h"
#include "judge/excerpt.h"

namespace kerf {

// The rows that a comparison rejects. Only those need a finer screen or a laxer model.
class FailingRows {
 public:
  FailingRows(const CheckContext& context, Pass pass, const Recycled<const Choices*>& choices,
              const Comparison& comparison);

  // In the order of their elements.
  std::vector<Miss> misses_under(const Model& model, Enclosure enclosure) const;

 private:
  const CheckContext& context_;
  Pass pass_;
  const Recycled<const Choices*>& choices_;
  std::optional<Excerpt> rows_;  // unless they are most of the call, or cannot be cut out
};

}  // namespace kerf
