#include "judge/expectation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <set>
#include "judge/claims.h"
#include "numeric/error.h"
#include "numeric/number_text.h"
#include "ops/float_candidates.h"
#include "ops/oracle.h"

namespace kerf {
namespace {

// The screen's real type has at least 11 more bits than the kernel's, so its own errors are within
// this share of the allowance.
constexpr double kScreenMargin = 0x1p-8;
constexpr size_t kMostListed = 6;
constexpr long kFirstPrecision = 320;
constexpr long kLastPrecision = 16 * kFirstPrecision;

template <class R>
AllowedIntegers stored_integers(DType dtype, const Bound<R>& y) {
  const int64_t lowest = lowest_integer(dtype), highest = highest_integer(dtype);
  const auto clamped = [&](const R& value) {
    if (real::isnan(value)) return int64_t{0};
    return value >= R(highest)  ? highest
           : value <= R(lowest) ? lowest
                                : static_cast<int64_t>(value);
  };
  if (y.may_nan) return {clamped(y.ideal), lowest, highest};
  if (!y.is_point()) {
    // Several times faster than the ceil and floor of a long double.
    int64_t low = clamped(y.lo), high = clamped(y.hi);
    if (low < highest && R(low) < y.lo) ++low;
    if (high > lowest && R(high) > y.hi) --high;
    return {clamped(y.ideal), low, high};
  }
  const int64_t wrapped = wrap_integer(dtype, static_cast<int64_t>(y.lo));
  return {wrapped, wrapped, wrapped};
}

// As far as the dtype goes: a step does not wrap.
AllowedIntegers with_steps(AllowedIntegers y, DType dtype, const Tolerance& promised) {
  const auto steps = static_cast<__int128_t>(
      std::min(promised_error(promised, dtype, static_cast<double>(y.ideal)), 0x1p64));
  y.low = static_cast<int64_t>(std::max<__int128_t>(y.low - steps, lowest_integer(dtype)));
  y.high = static_cast<int64_t>(std::min<__int128_t>(y.high + steps, highest_integer(dtype)));
  return y;
}

template <class R>
ExpectedTensor store(const Arithmetic<R>& m, BoundTensor<R>& bounds, const Tolerance& promised) {
  ExpectedTensor expected{.dtype = bounds.dtype, .shape = bounds.shape, .promised = promised};
  expected.one_of = std::move(bounds.one_of);
  expected.slices = bounds.slices;
  if (!is_float(bounds.dtype)) {
    expected.integers.reserve(bounds.size());
    for (int64_t i = 0; i < bounds.size(); ++i) {
      const AllowedIntegers y = stored_integers(bounds.dtype, bounds[i]);
      expected.integers.push_back(promised.is_given() ? with_steps(y, bounds.dtype, promised) : y);
    }
    return expected;
  }
  expected.floats.resize(bounds.size());
  map_each<R>(steps::Store{format_of(bounds.dtype), m.model.flush}, std::span(expected.floats),
              bounds.line());
  for (const RowTotal<R>& total : bounds.totals) {
    expected.totals.push_back(
        {total.row, static_cast<double>(total.lo), static_cast<double>(total.hi)});
  }
  return expected;
}

// A processor that reads subnormals as zero still copies their bits. So a kernel that compares and
// selects may leave a subnormal input where zero belongs, with either sign.
void admit_copied_subnormals(const Case& c, ExpectedTensor& y) {
  if (!is_float(y.dtype)) return;
  const double min_normal = format_of(y.dtype).min_normal();
  double largest = 0;
  for (const Tensor& operand : c.operands) {
    if (operand.dtype() != y.dtype || (classify_elements(operand) & kSubnormal) == 0) continue;
    for (int64_t i = 0; i < operand.size(); ++i) {
      const double size = std::abs(operand.real(i));
      if (size < min_normal) largest = std::max(largest, size);
    }
  }
  if (largest == 0) return;
  for (Allowed& allowed : y.floats) {
    if (allowed.low > 0 || allowed.high < 0) continue;
    allowed.low = std::min(allowed.low, -largest);
    allowed.high = std::max(allowed.high, largest);
  }
}

template <class R>
struct Results {
  Recycled<BoundTensor<R>> outputs, gradients;
};

template <class R>
Results<R> run_oracle(const Op& op, const Case& c, const Arithmetic<R>& m, const Choices& choices,
                      bool gradients) {
  Evaluation<R> e = evaluate(op, m, choices, read_operands(op, m, c), c.dtype);
  Results<R> results;
  if (gradients)
    results.outputs = e.out;
  else
    results.outputs.swap(e.out);
  apply_claims(op, e, results.outputs[0]);
  results.outputs = arranged_outputs(op, e, std::move(results.outputs));
  for (size_t t = 0; t < results.outputs.size() && !tolerance_replaces_bound(op); ++t) {
    add_tolerance(m.model, tolerance_of(op, m.model.tolerance, results.outputs, t),
                  results.outputs[t]);
  }
  if (!gradients) return results;
  // A backward pass may read the stored result, which is only as good as it is promised to be.
  for (size_t t = 0; t < e.out.size(); ++t) {
    e.out[t].totals.clear();
    add_tolerance(m.model, tolerance_of(op, m.model.tolerance, e.out, t), e.out[t]);
  }
  Recycled<BoundTensor<R>> upstream;
  upstream.reserve(c.output_grads.size());
  for (const Tensor& gradient : c.output_grads)
    upstream.push_back(read_numbers(m, gradient, false));
  differentiate(op, e, std::move(upstream));
  results.gradients = arranged_gradients(op, e, std::move(e.in_grad));
  for (BoundTensor<R>& gradient : results.gradients)
    add_tolerance(m.model, m.model.tolerance, gradient);
  return results;
}

// With what cancels in its sums, this makes up the magnitudes that go into a result.
template <class R>
void add_share_of_results(Recycled<BoundTensor<R>>& results, double share) {
  for (BoundTensor<R>& result : results) {
    for (Bound<R>& y : result.values) {
      if (is_float(result.dtype) && real::isfinite(y.ideal))
        y = give_or_take(y, real::abs(y.ideal) * share);
    }
  }
}

template <class R>
Expectation expect_in(const Op& op, const Case& c, Model model, const Choices& choices,
                      bool gradients) {
  const double share = model.cancellation;
  model.cancellation /= gradients ? op.backward_shares : op.forward_shares;
  const Arithmetic<R> m(model);
  choices.take_consulted();
  Results<R> results = run_oracle(op, c, m, choices, gradients);
  if (const std::optional<Model> tailless = without_tail(model);
      tailless && !op.limits_tail_by_step) {
    const Results<R> strict = run_oracle(op, c, Arithmetic<R>(*tailless), choices, gradients);
    for (size_t t = 0; t < strict.outputs.size(); ++t)
      limit_tail(results.outputs[t].values, strict.outputs[t].values);
    for (size_t t = 0; t < strict.gradients.size(); ++t)
      limit_tail(results.gradients[t].values, strict.gradients[t].values);
  }
  if (share > 0) {
    add_share_of_results(results.outputs, share);
    add_share_of_results(results.gradients, share);
  }
  Expectation expected{.consulted = choices.take_consulted()};
  // Before any is stored, which takes its candidates away.
  Recycled<Tolerance> promised;
  for (size_t t = 0; t < results.outputs.size() && model.tolerance.is_given(); ++t)
    promised.push_back(tolerance_of(op, model.tolerance, results.outputs, t));
  for (size_t t = 0; t < results.outputs.size(); ++t) {
    expected.outputs.push_back(
        store(m, results.outputs[t], promised.empty() ? Tolerance() : promised[t]));
    if (model.flush) admit_copied_subnormals(c, expected.outputs.back());
  }
  for (BoundTensor<R>& gradient : results.gradients)
    expected.gradients.push_back(
        store(m, gradient, is_float(gradient.dtype) ? model.tolerance : Tolerance()));
  return expected;
}

bool same_bounds(const Recycled<ExpectedTensor>& a, const Recycled<ExpectedTensor>& b) {
  const auto same = [](const Allowed& x, const Allowed& y) {
    const bool same_ideal = x.ideal == y.ideal || (std::isnan(x.ideal) && std::isnan(y.ideal));
    return same_ideal && x.low == y.low && x.high == y.high && x.may_nan == y.may_nan;
  };
  return std::equal(a.begin(), a.end(), b.begin(), [&](const auto& x, const auto& y) {
    return x.integers == y.integers &&
           std::equal(x.floats.begin(), x.floats.end(), y.floats.begin(), same);
  });
}

bool is_within(const ExpectedTensor& narrow, const ExpectedTensor& wide, int64_t i) {
  const auto inside = [](const auto& a, const auto& b) {
    return a.low > a.high || (b.low <= a.low && a.high <= b.high);
  };
  if (is_float(narrow.dtype))
    return (!narrow.floats[i].may_nan || wide.floats[i].may_nan) &&
           inside(narrow.floats[i], wide.floats[i]);
  if (narrow.one_of.empty()) return inside(narrow.integers[i], wide.integers[i]);
  return std::ranges::includes(wide.one_of.of(i), narrow.one_of.of(i));
}

// Doubles the precision until that no longer moves any bound.
Expectation expect_exactly(const Op& op, const Case& c, const Model& model, const Choices& choices,
                           bool gradients) {
  Expectation coarse;
  for (long bits = kFirstPrecision;; bits *= 2) {
    const BigFloat::Precision precision(bits);
    Expectation fine = expect_in<BigFloat>(op, c, model, choices, gradients);
    const bool settled = bits > kFirstPrecision && same_bounds(coarse.outputs, fine.outputs) &&
                         same_bounds(coarse.gradients, fine.gradients);
    if (settled || bits == kLastPrecision) return fine;
    coarse = std::move(fine);
  }
}

template <class Text>
std::string one_of_text(const std::vector<int64_t>& keys, Text text_of) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(keys.size(), kMostListed); ++i) texts.push_back(text_of(keys[i]));
  return fmt::format("one of {}{}", fmt::join(texts, ", "),
                     keys.size() > kMostListed ? ", ..." : "");
}

bool doubles_suffice(const Op& op, const Case& c) {
  if (c.dtype == DType::f64 || !is_float(c.dtype)) return false;
  const auto is_f64_input = [](const Operand& x) {
    return x.role == Role::value && x.type == DType::f64;
  };
  if (std::ranges::any_of(op.inputs, is_f64_input) ||
      std::ranges::any_of(op.attributes, is_f64_input) ||
      std::ranges::count(op.outputs, DType::f64, &Output::dtype) > 0 ||
      std::ranges::count(op.inner_dtypes, DType::f64) > 0)
    return false;
  // A product of extents may need all 64 bits.
  const auto holds_extents = [](const Operand& input) { return input.role == Role::extents; };
  if (std::any_of(op.inputs.begin(), op.inputs.end(), holds_extents)) return false;
  for (const Tensor& operand : c.operands) {
    for (int64_t i = 0; operand.dtype() == DType::i64 && i < operand.size(); ++i) {
      if (std::abs(operand.real(i)) >= 0x1p53) return false;
    }
  }
  return true;
}

}  // namespace

Expectation expect(const Op& op, const Case& c, Model model, const Choices& choices,
                   Enclosure enclosure, bool gradients) {
  if (op.for_case) {
    const std::shared_ptr<const Op> traced = op.for_case(c);
    if (!traced) throw Error("there is no graph for this case; give --reference and --example");
    return expect(*traced, c, model, choices, enclosure, gradients);
  }
  if (enclosure == Enclosure::exact) return expect_exactly(op, c, model, choices, gradients);
  model.scale = enclosure == Enclosure::inner ? 1 - kScreenMargin : 1 + kScreenMargin;
  return doubles_suffice(op, c) ? expect_in<double>(op, c, model, choices, gradients)
                                : expect_in<long double>(op, c, model, choices, gradients);
}

std::string first_outside(const Expectation& narrow, const Expectation& wide) {
  for (const auto group : {&Expectation::outputs, &Expectation::gradients}) {
    for (size_t t = 0; t < (narrow.*group).size(); ++t) {
      const ExpectedTensor &a = (narrow.*group)[t], &b = (wide.*group)[t];
      for (int64_t i = 0; i < a.shape.elements(); ++i) {
        if (is_within(a, b, i)) continue;
        return fmt::format("element {} of {} {} may be {} in one and {} in the other", i,
                           group == &Expectation::outputs ? "output" : "gradient", t,
                           a.describe(i, true), b.describe(i, true));
      }
    }
  }
  return "";
}

std::vector<int64_t> ExpectedTensor::group_with_repeat(const Tensor& got) const {
  std::set<std::pair<int32_t, int64_t>> seen;
  for (int64_t i = 0; one_of.distinct && i < got.size(); ++i) {
    if (seen.emplace(one_of.group_of[i], got.integer(i)).second) continue;
    std::vector<int64_t> elements;
    for (int64_t k = 0; k <= i; ++k) {
      if (one_of.group_of[k] == one_of.group_of[i]) elements.push_back(k);
    }
    return elements;
  }
  return {};
}

bool ExpectedTensor::admits_otherwise(const Tensor& got, int64_t i) const {
  if (is_float(dtype)) {
    const double value = got.real(i);
    if (std::isnan(value) || !is_listed(i)) return floats[i].admits(value);
    return std::ranges::binary_search(one_of.of(i), key_of_candidate(value));
  }
  const int64_t value = got.integer(i);
  if (one_of.empty()) return integers[i].low <= value && value <= integers[i].high;
  return std::binary_search(one_of.of(i).begin(), one_of.of(i).end(), value);
}

bool ExpectedTensor::is_sharp_otherwise(int64_t i) const {
  if (is_float(dtype)) return is_listed(i) || floats[i].is_sharp(format_of(dtype), promised);
  const AllowedIntegers& y = integers[i];
  const double width = static_cast<double>(y.high) - static_cast<double>(y.low);
  return !one_of.empty() || width <= std::max(std::abs(ideal(i)) / 4, 1.0) +
                                         2 * promised_error(promised, dtype, ideal(i));
}

std::vector<std::string> ExpectedTensor::answers(int64_t i, bool as_range) const {
  if (!is_float(dtype)) {
    const AllowedIntegers& y = integers[i];
    if (one_of.empty() && y.low < y.high)
      return {fmt::format("a number from {} to {}", y.low, y.high)};
    if (one_of.empty() || one_of.of(i).size() == 1) return {std::to_string(y.ideal)};
    return {one_of_text(one_of.of(i), [](int64_t key) { return std::to_string(key); })};
  }
  const FloatFormat& format = format_of(dtype);
  const Allowed& y = floats[i];
  if (y.low > y.high) return {"nan"};
  std::string text = shortest_text(y.low, format);
  if (y.low < y.high && is_listed(i)) {
    text = one_of_text(one_of.of(i),
                       [&](int64_t key) { return shortest_text(candidate_of_key(key), format); });
  } else if (y.low < y.high && is_sharp(i) && !as_range) {
    const double centre = format.round(y.ideal);
    const double radius = std::max(y.high - centre, centre - y.low);
    text = fmt::format("{} ± {}", shortest_text(centre, format), rounded_text(radius, 1));
  } else if (y.low < y.high) {
    text = fmt::format("a number in [{}, {}]", text, shortest_text(y.high, format));
  }
  if (y.may_nan) return {"nan", text};
  return {text};
}

std::string ExpectedTensor::describe(int64_t i, bool as_range) const {
  return fmt::format("{}", fmt::join(answers(i, as_range), " or "));
}

}  // namespace kerf
