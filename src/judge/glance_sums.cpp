// sum() and dot() of numeric/summation.cpp for exact inputs.
#include "judge/glance_lanes.h"
#include "numeric/lowest_bit.h"

namespace kerf {
namespace {

using namespace lanes;

// Whether the terms are multiples of a quantum so large that no partial sum outgrows a float.
KERF_INLINED bool adds_up_exactly(const Row& x, double largest_partial) {
  const double quantum = binade(splat(largest_partial))[0] * 2 * kSingle.roundoff();
  // Next to this number the doubles are one quantum apart.
  const double magnet = quantum * 0x1.8p52;
  for (int64_t i = 0; i < x.size(); i += kWidth) {
    if (any((x.at(i) + magnet) - magnet != x.at(i))) return false;
  }
  return true;
}

// Whether finite terms that add up beyond the range, of one sign or of both, explain the result.
bool overflows_to(double got, double sum, double magnitudes) {
  const bool up = (magnitudes + sum) / 2 > kSingle.max(),
             down = (magnitudes - sum) / 2 > kSingle.max();
  return std::isfinite(magnitudes) && (std::isnan(got) ? up && down : got > 0 ? up : down);
}

KERF_INLINED Glance glance_at_totals(const Glimpse& g) {
  const Row x(g.rows.length), y(g.y.size()), ideal(y.size()), radius(y.size());
  y.read(g.y);
  Score score(g.m.storage.format);
  for (int64_t row = 0; row < y.size(); ++row) {
    x.read(g.c.operands[0], g.rows, row);
    Lanes sum{}, magnitudes{};
    Mask terms{};
    for (int64_t i = 0; i < x.size(); i += kWidth) {
      sum += x.at(i);
      magnitudes += abs(x.at(i));
      terms += x.at(i) != 0;
    }
    ideal[row] = total(sum);
    // The larger of the positive and the negative terms' totals.
    const double partial = (total(magnitudes) + std::abs(ideal[row])) / 2;
    const bool exact = !std::isfinite(partial) || adds_up_exactly(x, partial);
    const auto additions = static_cast<double>(count(terms) - 1);
    radius[row] = exact ? 0 : additions * g.m.accumulator.u * total(magnitudes);
    const double nearest = g.m.storage.format.round(ideal[row]);
    if (g.excuses_overflow && !std::isfinite(y[row]) && y[row] != nearest &&
        overflows_to(y[row], ideal[row], total(magnitudes))) {
      y[row] = nearest;
      score.excuse();
    }
    // In 16 bits an exact sum is often a tie, which no radius settles.
    if (exact) ideal[row] = nearest;
  }
  for (int64_t i = 0; i < y.size(); i += kWidth)
    score.add(y.live(i), y.at(i), ideal.at(i), radius.at(i), radius.at(i));
  return score.result();
}

// The value of the lowest set bit. Infinite for a number that takes no part in rounding.
double quantum_of(double x) {
  return x == 0 || !std::isfinite(x) ? kInfinity : power_of_two(lowest_bit_of_double(x));
}

KERF_INLINED Glance glance_at_product(const Glimpse& g) {
  const int64_t depth = g.rows.length, cols = g.y.shape()[1];
  // A strip of b at the end of a row reads on into the next, in lanes that are not live.
  const Row a(depth), a_quanta(depth), b(depth * cols + kWidth), b_quanta(b.size()), y(cols);
  std::fill_n(&b[depth * cols], kWidth, 0);
  g.c.operands[1].get_reals(0, 1, {&b[0], static_cast<size_t>(depth * cols)});
  for (int64_t i = 0; i < b.size(); ++i) b_quanta[i] = quantum_of(b[i]);
  const double u = g.m.accumulator.u;
  Score score(g.m.storage.format);
  for (int64_t row = 0; row < g.y.shape()[0]; ++row) {
    a.read(g.c.operands[0], row * depth);
    y.read(g.y, row * cols);
    for (int64_t p = 0; p < depth; ++p) a_quanta[p] = quantum_of(a[p]);
    for (int64_t j = 0; j < cols; j += kWidth) {
      Lanes sum{}, magnitudes{}, terms{}, quantum = splat(kInfinity);
      for (int64_t p = 0; p < depth; ++p) {
        const Lanes product = a[p] * b.at(p * cols + j);
        sum += product;
        magnitudes += abs(product);
        terms += where(product != 0, splat(1));
        quantum = min(quantum, a_quanta[p] * b_quanta.at(p * cols + j));
      }
      const Mask rounds = (quantum < kSingle.min_subnormal()) |
                          ((magnitudes + abs(sum)) * (kSingle.roundoff() / 2) >= quantum);
      // One rounding for each addition and one for the products, which may also underflow.
      const Lanes radius = where(rounds, terms * (u * magnitudes + g.m.accumulator.tiny / 2));
      score.add(y.live(j), y.at(j), sum, radius, radius);
      // No rounding takes a sum across zero if its terms have one sign.
      score.require(y.live(j), ~((magnitudes == abs(sum)) & (y.at(j) * sum < 0)));
    }
  }
  return score.result();
}

}  // namespace

Glance glance_at_sum(const Glimpse& glimpse) { return dispatched<glance_at_totals>(glimpse); }
Glance glance_at_matmul(const Glimpse& glimpse) { return dispatched<glance_at_product>(glimpse); }

}  // namespace kerf
