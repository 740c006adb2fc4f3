#include "ops/families.h"
#include "signature/indexing.h"

namespace kerf {
namespace {

enum : uint8_t { kX, kIndices, kUpdates };

// For each row of x, the rows of updates that go to it.
template <class R>
std::vector<std::vector<int64_t>> updates_by_row(const Evaluation<R>& e) {
  std::vector<std::vector<int64_t>> sources(e.in[kX].rows());
  for (int64_t i = 0; i < e.in[kIndices].size(); ++i) {
    const int64_t row = resolve_index(e.in[kIndices].integer(i), e.in[kX].rows(), e.choices);
    if (row >= 0) sources[row].push_back(i);
  }
  return sources;
}

// How far from 1, as a factor either way, a finite factor other than 0 can take a product.
template <class R>
R reach_of(const Bound<R>& factor) {
  if (factor.only_nan() || factor.is(0) || (factor.is_point() && real::isinf(factor.lo))) return 1;
  return real::max(factor.magnitude(), 1 / real::min(real::abs(factor.lo), real::abs(factor.hi)));
}

template <class R>
R reach_of(const Bounds<R>& factors) {
  R reach = 1;
  for (const Bound<R>& factor : factors) reach *= reach_of(factor);
  return reach;
}

// The first factor divided by the others. Duplicate indices apply in any order, and each result
// may be stored before the next division.
template <class R>
Bound<R> divide_in_turn(const Arithmetic<R>& m, const Bounds<R>& factors) {
  Bound<R> quotient = factors[0];
  bool has_nan = quotient.only_nan();
  for (size_t i = 1; i < factors.size(); ++i) {
    if (!is_float(m.model.storage)) {
      const int64_t truncated =
          static_cast<int64_t>(quotient.ideal) / static_cast<int64_t>(factors[i].ideal);
      quotient = Bound<R>::exact(R(truncated));
    } else {
      quotient = m.div(i == 1 ? quotient : m.widened(quotient, m.storage.u, 0), factors[i]);
      has_nan |= factors[i].only_nan();
    }
  }
  // If some order leaves the normal range on the way, its 0 or inf is as right as any other answer.
  const bool order_matters = is_float(m.model.storage) && factors.size() > 2 &&
                             reach_of(factors) * m.storage.min_normal > 1;
  return order_matters && !has_nan ? Bound<R>::anything(quotient.ideal) : quotient;
}

template <class R>
Bounds<R> factors_at(const Evaluation<R>& e, const Bound<R>& first,
                     const std::vector<int64_t>& sources, int64_t col) {
  Bounds<R> factors{first};
  for (const int64_t source : sources) factors.push_back(e.in[kUpdates].at(source, col));
  return factors;
}

// dx = dy / Π updates, and each update's gradient is -dy · y / update.
template <class R>
void backward(Evaluation<R>& e) {
  const auto sources = updates_by_row(e);
  const int64_t cols = e.in[kX].cols();
  for (int64_t i = 0; i < e.in[kX].size(); ++i) {
    const std::vector<int64_t>& rows = sources[i / cols];
    const Bound<R>& dy = e.out_grad[0][i];
    const Bounds<R> divisors = factors_at(e, Bound<R>::exact(1), rows, i % cols);
    const Bound<R> through = divide_in_turn(e.m, factors_at(e, dy, rows, i % cols));
    e.in_grad[kX][i] =
        rows.empty() ? dy : chain(e.m, dy, divide_in_turn(e.m, divisors)).joined(through);
    const R reach = reach_of(divisors) * reach_of(e.in[kX][i]) * reach_of(dy);
    const R stored = R(rows.size()) * (e.m.storage.u + 2 * e.m.step.u);
    for (const int64_t row : rows) {
      const Bound<R>& update = e.in[kUpdates].at(row, i % cols);
      const Bound<R> slope = -e.m.div(e.out[0][i], update);
      // Kernels also form it as x / update², and divide dy as they go.
      const Bound<R> gradient = e.m.widened(chain(e.m, dy, slope), stored, 0);
      const bool in_range = reach * reach_of(update) * e.m.storage.min_normal <= 1;
      e.in_grad[kUpdates].at(row, i % cols) =
          in_range && e.out[0][i].is_finite() ? gradient : Bound<R>::anything(gradient.ideal);
    }
  }
}

bool has_integer_zero(const Tensor& updates) {
  for (int64_t i = 0; i < updates.size() && !is_float(updates.dtype()); ++i) {
    if (updates.integer(i) == 0) return true;
  }
  return false;
}

Validity division_validity(const Case& c, const Choices& choices) {
  const Tensor& x = c.operands[kX];
  const Tensor& updates = c.operands[kUpdates];
  const int64_t rows = x.shape()[0], cols = x.shape()[1];
  Validity validity = index_validity(c.operands[kIndices], rows, choices);
  if (validity.demand == Demand::refuse) {
    // Either may be what a kernel fails on, and shrinking finds out which.
    if (has_integer_zero(updates)) validity.kind = "index-out-of-range+zero-divisor";
    if (cols == 0) validity.demand = Demand::nothing;  // no element is touched, so no check is due
    return validity;
  }
  for (int64_t i = 0; i < updates.size(); ++i) {
    // Where subnormals are flushed, a kernel's test for a zero update is true of them too.
    if (is_float(c.dtype) && std::abs(updates.real(i)) < format_of(c.dtype).min_normal()) {
      return {Demand::compute_or_refuse, "zero-divisor",
              "a zero or subnormal update gives the IEEE result or a refusal"};
    }
    if (updates.real(i) == 0) {
      return {Demand::nothing, "zero-divisor",
              "an integer division by 0 may give any value or a refusal, but never a signal"};
    }
    const int64_t row = resolve_index(c.operands[kIndices].integer(i / cols), rows, choices);
    if (!is_float(c.dtype) && updates.integer(i) == -1 && row >= 0 &&
        x.integer(row * cols + i % cols) == lowest_integer(c.dtype)) {
      validity = {Demand::nothing, "quotient-overflow",
                  "the lowest integer over -1 may give any value or a refusal, but never a signal"};
    }
  }
  return validity;
}

const Registration kScatterDiv(
    {
        .name = "scatter_div",
        .aliases = {"ScatterDiv", "ResourceScatterDiv"},
        .formula = "y = x, then y[indices[i], :] /= updates[i, :] for each i; integers truncate",
        .dtypes = numeric_dtypes(),
        .inputs = {{"x", {"rows", "cols"}},
                   {"indices", {"n"}, Role::index, "rows"},
                   {"updates", {"n", "cols"}}},
        .outputs = {{"y", {"rows", "cols"}}},
        .conventions = index_conventions(),
        .notes = {{kNanClass | kInfinities | kSubnormal, "each division gives the IEEE result"},
                  {0,
                   "an integer division by 0, or of the lowest integer by -1, may do anything but "
                   "raise a signal"}},
        .validity = division_validity,
    },
    []<class R>(Evaluation<R>& e) {
      const auto sources = updates_by_row(e);
      const BoundTensor<R>& x = e.in[kX];
      for (int64_t i = 0; i < x.size(); ++i) {
        const std::vector<int64_t>& rows = sources[i / x.cols()];
        e.out[0][i] =
            rows.empty() ? x[i] : divide_in_turn(e.m, factors_at(e, x[i], rows, i % x.cols()));
      }
    },
    []<class R>(Evaluation<R>& e) { backward(e); });

}  // namespace
}  // namespace kerf
