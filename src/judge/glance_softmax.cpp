// softmax() of numeric/exponentials.cpp for exact inputs, to first order.
#include "judge/glance_lanes.h"

namespace kerf {
namespace {

using namespace lanes;

// For a row without a finite maximum. Only the commonest answers are cleared.
bool follows_convention(const Glimpse& g, const Row& y, bool has_nan, double top) {
  if (has_nan) return y.all_nan();
  if (top > 0) return g.choices.is("softmax.infinite", "nan") && y.all_nan();
  if (g.choices.is("softmax.masked_row", "nan")) return y.all_nan();
  return std::all_of(&y[0], &y[0] + y.size(), [](double p) { return p == 0; });
}

// Turns x into its distances below `top`.
KERF_INLINED void score_row(const Glimpse& g, const Row& x, const Row& y, const Row& terms,
                            double top, Score& score) {
  const double u = g.m.step.u, one_exp = g.m.function_relative_error() * g.m.model.scale + u;
  Lanes sum{}, sum_below{}, moment{};
  Mask weighted{};
  for (int64_t i = 0; i < x.size(); i += kWidth) {
    const Lanes distance = top - x.at(i);
    const Mask counts = x.live(i) & (distance < 700);
    const Lanes near = where(counts, distance), term = where(counts, exp(-near));
    x.set(i, distance);
    terms.set(i, term);
    sum += term;
    sum_below += where(distance > 0, term);
    moment += term * near;
    weighted += x.live(i) & (distance < kInfinity);
  }
  const double share = 1 / total(sum);
  const auto others = static_cast<double>(count(weighted) - 1);
  // The terms' errors in the sum, with each but the largest rescaled online; the additions; and the
  // division.
  const double common = (3 * u * total(moment) + others * one_exp * total(sum_below)) * share +
                        one_exp + others * g.m.accumulator.u + 3 * u;
  const double absolute = g.m.function_absolute_error(Tail::relative) + g.m.step.tiny;
  for (int64_t i = 0; i < x.size(); i += kWidth) {
    const Lanes distance = x.at(i), p = terms.at(i) * share, got = y.at(i);
    const Lanes own = 3 * u * min(splat(700), distance) + where(distance > 0, splat(one_exp));
    const Lanes relative = own + (one_exp + common);
    const Lanes radius = where(distance < kInfinity, p * relative * (1 - relative) + absolute);
    score.add(x.live(i), got, p, radius, radius);
    // Beyond a sixteenth, the row's total needs a check of its own.
    score.require(x.live(i), (got >= 0) & (got <= 1) & (relative < 1.0 / 16));
  }
}

KERF_INLINED Glance glance_at_scores(const Glimpse& g) {
  const Row x(g.rows.length), y(x.size()), terms(x.size());
  Score score(g.m.storage.format);
  for (int64_t row = 0, rows = g.y.size() / x.size(); row < rows; ++row) {
    x.read(g.c.operands[0], g.rows, row);
    y.read(g.y, g.rows, row);
    Lanes tops = splat(-kInfinity);
    Mask nans{};
    for (int64_t i = 0; i < x.size(); i += kWidth) {
      tops = max(tops, select(x.live(i), x.at(i), tops));
      nans |= x.live(i) & is_nan(x.at(i));
    }
    const double top = largest(tops);
    if (!any(nans) && std::isfinite(top)) {
      score_row(g, x, y, terms, top, score);
    } else if (follows_convention(g, y, any(nans), top)) {
      score.add_exact(x.size());
    } else {
      return {};
    }
  }
  return score.result();
}

}  // namespace

Glance glance_at_softmax(const Glimpse& glimpse) { return dispatched<glance_at_scores>(glimpse); }

}  // namespace kerf
