#include "triage/failure_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "judge/lax_models.h"
#include "numeric/number_text.h"
#include "signature/structure.h"

namespace kerf {
namespace {

using Group = FailureLog::Group;
using Range = FailureLog::Range;

// Fewer failures say too little about the values on which another seed would meet them.
constexpr uint64_t kFailuresForLimits = 16;
// By this factor a limit on magnitudes stays clear of every failure.
constexpr double kSlack = 8;
// Shorter cases differ in too much else for a least length to mean anything.
constexpr int64_t kLongestWithoutFloor = 3;

// A search sees only the death, and a fresh process the stray access behind it.
Check as_seen(Check check) { return check == Check::memory ? Check::crash : check; }

Range magnitudes_in(const Tensor& x) {
  Range range{kInfinity, 0};
  for (int64_t i = 0; i < x.size(); ++i) {
    const double size = std::isnan(x.real(i)) ? kInfinity : std::abs(x.real(i));
    if (size > 0) range.add(size, false);
  }
  return range;
}

void join(Group& sum, const Group& other) {
  const bool is_first = sum.count == 0;
  const auto join_range = [&](Range& into, const Range& from) {
    into.add(from.least, is_first);
    into.add(from.most, false);
  };
  for (size_t i = 0; i < FailureLog::kMostDims; ++i) {
    join_range(sum.sizes[i], other.sizes[i]);
    sum.remainders[i] |= other.remainders[i];
  }
  for (size_t i = 0; i < FailureLog::kMostOperands; ++i) {
    join_range(sum.peaks[i], other.peaks[i]);
    join_range(sum.troughs[i], other.troughs[i]);
  }

  join_range(sum.wrong_magnitude, other.wrong_magnitude);
  join_range(sum.wrong_input, other.wrong_input);
  sum.any_nonempty |= other.any_nonempty;
  sum.count += other.count;
}

Group group_of(const Op& op, const Case& c, int64_t element) {
  Group one{.count = 1};
  const Sizes sizes = sizes_of(op, c);
  for (size_t dim = 0; dim < std::min(sizes.size(), FailureLog::kMostDims); ++dim) {
    one.sizes[dim].add(static_cast<double>(sizes[dim]), true);
    one.remainders[dim] = uint64_t{1} << sizes[dim] % 64;
  }
  for (size_t i = 0; i < std::min(c.operands.size(), FailureLog::kMostOperands); ++i) {
    const Range range =
        i < op.inputs.size() ? magnitudes_in(c.operands[i]) : Range{0, c.operands[i].real(0)};
    one.peaks[i].add(range.most, true);
    one.troughs[i].add(range.least, true);
  }
  const bool is_placed =
      element >= 0 && element < c.operands[0].size() && !std::isnan(c.operands[0].real(element));
  const double x = is_placed ? c.operands[0].real(element) : 0;

  one.wrong_magnitude = is_placed ? Range{std::abs(x), std::abs(x)} : Range{0, kInfinity};
  one.wrong_input = is_placed ? Range{x, x} : Range{-kInfinity, kInfinity};
  one.any_nonempty = !has_empty_axis(op, sizes);
  return one;
}

class Drafter {
 public:
  Drafter(const Op& op, const Finding& finding, const Group& all)
      : op_(op), finding_(finding), all_(all) {}

  std::string run() {
    if (!all_.any_nonempty) return emptiness();
    for (const Scope::Lengths& lengths : finding_.scope.lengths) {
      if (lengths.dim < static_cast<int>(FailureLog::kMostDims)) add_lengths(lengths);
    }
    const bool has_range = add_range();
    const size_t operands = all_.count > kFailuresForLimits ? op_.num_operands() : 0;
    for (size_t i = 0; i < std::min(operands, FailureLog::kMostOperands); ++i) {
      if (i >= op_.inputs.size()) {
        add_attribute(i);
      } else if (!has_range && op_.inputs[i].role == Role::value) {
        add_magnitudes(i);
      }
    }
    return fmt::format("{}", fmt::join(clauses_, " && "));
  }

 private:
  // Of every axis, since another seed may empty another one.
  std::string emptiness() const {
    std::vector<std::string> parts;
    for (const Dim& dim : op_.dims) {
      if (dim.values.empty()) parts.push_back(dim.name + " == 0");
    }
    return fmt::format("{}", fmt::join(parts, " || "));
  }

  void add_lengths(const Scope::Lengths& tried) {
    const std::string& name = op_.dims[tried.dim].name;
    const Range& failed = all_.sizes[tried.dim];
    const auto [least, most] = std::ranges::minmax(tried.others);
    const auto passing_where = [&](auto is_meant) {
      return std::ranges::count_if(tried.passing, is_meant);
    };
    const bool has_floor = least > kLongestWithoutFloor &&
                           failed.least >= static_cast<double>(least) &&
                           passing_where([&](int64_t n) { return n < least; }) > 0;
    const bool has_top = failed.most <= static_cast<double>(most) &&
                         passing_where([&](int64_t n) { return n > most; }) >= 4 &&
                         passing_where([&](int64_t n) { return n >= 2 * most; }) > 0;
    if (least == most && has_top && (has_floor || failed.least == failed.most)) {
      clauses_.push_back(fmt::format("{} == {}", name, least));
      return;
    }
    if (has_floor) clauses_.push_back(fmt::format("{} >= {}", name, least));
    if (has_top) clauses_.push_back(fmt::format("{} <= {}", name, most));
    // Groups and strides divide a length, and the probes have held them fixed.
    if (!has_top && std::ranges::all_of(op_.dims, &Dim::is_length)) add_remainders(tried, least);
  }

  // Only for a period that every probe keeps to, and that has come round at least twice.
  void add_remainders(const Scope::Lengths& tried, int64_t least) {
    for (int64_t period = 2; period <= 64; period *= 2) {
      uint64_t failing = 0, passing = 0;
      for (int64_t n = 0; n < 64; ++n)
        failing |= (all_.remainders[tried.dim] >> n & 1U) << n % period;
      for (const int64_t n : tried.others) failing |= uint64_t{1} << n % period;
      int64_t passes = 0;
      for (const int64_t n : tried.passing) {
        passing |= n > least ? uint64_t{1} << n % period : 0;
        passes += n > least ? 1 : 0;
      }
      const bool is_one = std::has_single_bit(failing),
                 spares_one = std::popcount(failing) == period - 1;
      if ((failing & passing) != 0 || passes < 2 || tried.others.size() < 2 ||
          !(is_one || spares_one))
        continue;
      clauses_.push_back(fmt::format(
          "{} % {} {} {}", op_.dims[tried.dim].name, period,
          is_one ? "==" : "!=", is_one ? std::countr_zero(failing) : std::countr_one(failing)));
      return;
    }
  }

  bool add_range() {
    const Scope& scope = finding_.scope;
    const Range& failed = all_.wrong_magnitude;
    const bool has_floor = scope.passes_below >= 0 && failed.least > scope.passes_below;
    const bool has_top = scope.passes_above < kInfinity && failed.most < scope.passes_above;
    const bool is_negative = all_.wrong_input.most < 0;
    const bool has_sign = scope.other_sign_passes && (is_negative || all_.wrong_input.least > 0);
    // A failure beyond one edge means that the range is not the only one.
    const bool has_edges = has_floor == (scope.passes_below >= 0) &&
                           has_top == (scope.passes_above < kInfinity) && (has_floor || has_top) &&
                           has_sign == scope.other_sign_passes;
    if (!has_edges && !(has_sign && all_.count > kFailuresForLimits)) return false;
    const std::string& name = op_.inputs[0].name;
    const auto limit = [&](bool is_floor, double size) {
      const bool flips = has_sign && is_negative;
      return fmt::format(
          "{} {} {}", has_sign ? name : fmt::format("abs({})", name), is_floor == flips ? '<' : '>',
          shortest_text(flips && size > 0 ? -size : size, format_of(finding_.calls.back().dtype)));
    };
    std::vector<std::string> parts;
    if (has_edges && has_floor) parts.push_back(limit(true, scope.passes_below));
    if (has_sign && parts.empty()) parts.push_back(limit(true, 0));
    if (has_edges && has_top) parts.push_back(limit(false, scope.passes_above));
    clauses_.push_back(fmt::format("any({})", fmt::join(parts, " && ")));
    return has_edges;
  }

  // Only limits that leave out the plainest numbers are worth having.
  void add_magnitudes(size_t i) {
    const std::string& name = op_.inputs[i].name;
    const double peak = std::min(all_.peaks[i].least, 1e30) / kSlack,
                 trough = all_.troughs[i].most * kSlack;
    if (peak >= 4)
      clauses_.push_back(fmt::format("!all(abs({}) < {})", name, rounded_text(peak, 1)));
    if (trough <= 1.0 / 64)
      clauses_.push_back(
          fmt::format("any({0} != 0 && abs({0}) < {1})", name, rounded_text(trough, 1)));
  }

  // Most cases have the default, so only another value says anything.
  void add_attribute(size_t i) {
    const Operand& attribute = op_.operand(i);
    const Range& value = all_.peaks[i];
    if (attribute.role == Role::mode && value.least == value.most &&
        value.least != attribute.values.front())
      clauses_.push_back(fmt::format("{} == {}", attribute.name, value.least));
  }

  const Op& op_;
  const Finding& finding_;
  const Group& all_;
  std::vector<std::string> clauses_;
};

}  // namespace

void FailureLog::note(const Op& op, const Case& c, const Verdict& verdict) {
  const bool finite = (value_classes(op, c) & kNotFinite) == 0;
  for (Group& group : groups_) {
    if (group.count > 0 && (group.check != as_seen(verdict.check) || group.finite != finite))
      continue;
    group.check = as_seen(verdict.check);
    group.finite = finite;
    join(group, group_of(op, c, verdict.element));
    return;
  }
  is_full_ = true;
}

std::string FailureLog::condition_for(const Op& op, const Finding& finding,
                                      std::span<const FailureLog* const> logs) {
  // The cause of stale state is not in the failing call.
  if (finding.calls.size() > 1) return "";
  Group all = group_of(op, finding.calls.back(), finding.verdict.element);
  for (const FailureLog* log : logs) {
    if (log->is_full_) return "";
    for (const Group& group : log->groups_) {
      const bool is_alike = group.finite || (finding.input.values & kNotFinite) != 0;
      if (group.count > 0 && group.check == as_seen(finding.verdict.check) && is_alike)
        join(all, group);
    }
  }
  return Drafter(op, finding, all).run();
}

}  // namespace kerf
