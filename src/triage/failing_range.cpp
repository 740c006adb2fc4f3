#include "triage/failing_range.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "numeric/number_text.h"

namespace kerf {
namespace {

// An edge is found to this many digits, or more if it is close to the case's own value.
constexpr int kRangeDigits = 4;
constexpr int kMostDigits = 17;
// Each range is cut in 2^this parts, to look for values inside it that pass.
constexpr int kInnerLevels = 3;

// Numbers a dtype's values in order, so that halving the gap between two takes at most 64 steps.
class Ranks {
 public:
  explicit Ranks(DType dtype) : dtype_(dtype), sign_(uint64_t{1} << (8 * size_of(dtype) - 1)) {}

  bool are_floats() const { return is_float(dtype_); }

  int64_t of_bits(uint64_t bits) const {
    if (!are_floats()) return wrap_integer(dtype_, bits);
    const auto magnitude = static_cast<int64_t>(bits & (sign_ - 1));
    return (bits & sign_) == 0 ? magnitude : -magnitude - 1;
  }

  // Of the nearest value.
  int64_t of(double value) const {
    if (are_floats() && !format_of(dtype_).has_infinity)
      value = std::clamp(value, -format_of(dtype_).max(), format_of(dtype_).max());
    return of_bits(Tensor(dtype_, {}, {value}).bits(0));
  }

  Tensor at(int64_t rank) const {
    Tensor scalar(dtype_, {});
    const bool negative = are_floats() && rank < 0;
    scalar.set_bits(0,
                    negative ? sign_ | static_cast<uint64_t>(~rank) : static_cast<uint64_t>(rank));
    return scalar;
  }

  int64_t rounded(double value, int digits) const {
    return of(parse_real(rounded_text(value, digits)).value_or(value));
  }

  int64_t negated(int64_t rank) const { return are_floats() ? ~rank : -std::max(rank, -INT64_MAX); }
  std::string text(int64_t rank) const { return element_text(at(rank), 0); }
  int64_t lowest() const { return of(-kInfinity); }
  int64_t highest() const { return of(kInfinity); }

 private:
  DType dtype_;
  uint64_t sign_;
};

class Survey {
 public:
  Survey(const Tensor& tensor, int64_t i, const std::function<Trial(uint64_t)>& trial)
      : ranks_(tensor.dtype()), origin_(ranks_.of_bits(tensor.bits(i))), trial_(trial) {
    seen_[origin_] = Trial::fails;
    try_landmarks(tensor.real(i));
    // Either sign on its own, since many faults depend on the magnitude.
    add_range(ranks_.lowest(), -1);
    add_range(0, ranks_.highest());
    if (ranges_.size() == 2 && std::next(seen_.find(ranges_[0].high))->first == ranges_[1].low)
      ranges_ = {{ranges_[0].low, ranges_[1].high}};
  }

  std::optional<std::string> text(const std::string& name) const {
    int tried = 0, failed = 0;
    for (const auto& [rank, result] : seen_) {
      if (!is_in_a_range(rank)) continue;
      ++tried;
      failed += result == Trial::fails ? 1 : 0;
    }
    if (failed == 1 || spans_everything()) return std::nullopt;
    // The ends of a range that is mostly holes are no edges.
    const bool scattered = 4 * failed < 3 * tried;
    const std::string passes = list_text(nearest_passes(scattered));
    if (passes.empty()) return std::nullopt;
    if (scattered) {
      return fmt::format("fails for scattered {}, such as {}; passes for {}", name,
                         list_text({ranges_.front().low, origin_, ranges_.back().high}), passes);
    }
    if (failed == 2 && is_symmetric())
      return fmt::format("fails for {} = {}; passes for {}", name,
                         list_text({origin_, ranks_.negated(origin_)}), passes);
    const std::string count =
        failed == tried ? fmt::format("all {}", tried) : fmt::format("{} of {}", failed, tried);
    return fmt::format("fails for {} ({} tried); passes for {}", ranges_text(name), count, passes);
  }

 private:
  // Both ends fail.
  struct Range {
    int64_t low, high;
  };

  Trial at(int64_t rank) {
    if (const auto known = seen_.find(rank); known != seen_.end()) return known->second;
    const Trial result = trial_(ranks_.at(rank).bits(0));
    if (result != Trial::not_tried) seen_[rank] = result;
    return result;
  }

  // The nearest first, in case there is no time for all.
  void try_landmarks(double origin) {
    if (origin_ > ranks_.lowest()) at(origin_ - 1);
    if (origin_ < ranks_.highest()) at(origin_ + 1);
    for (const double factor : {0.5, 2.0, 0.9, 1.1, 0.1, 10.0, 0.99, 1.01}) {
      at(ranks_.rounded(origin * factor, kRangeDigits));
      at(ranks_.rounded(-origin * factor, kRangeDigits));
    }
    at(ranks_.of(-origin));
    for (const double size :
         {0.0,  1.0, kInfinity, 0.3, 2.7,   33.3, 0.5,   2.0,  5.0,   10.0, 0.1,    100.0,
          1e-3, 1e3, 1e-6,      1e6, 1e-10, 1e10, 1e-20, 1e20, 1e-30, 1e30, 1e-100, 1e100}) {
      at(ranks_.of(size));
      at(ranks_.of(-size));
    }
    at(ranks_.lowest() + 1);
    at(ranks_.highest() - 1);
  }

  double gap(int64_t a, int64_t b) const {
    return std::abs(ranks_.at(a).real(0) - ranks_.at(b).real(0));
  }

  // Bisects until no decimal of a few digits is left between the two. Returns the failing side.
  int64_t edge(int64_t failing, int64_t other) {
    for (int digits = 1; digits <= kMostDigits;) {
      int64_t middle = std::midpoint(failing, other);
      if (ranks_.are_floats()) middle = ranks_.rounded(ranks_.at(middle).real(0), digits);
      if (middle <= std::min(failing, other) || middle >= std::max(failing, other)) {
        if (++digits > kRangeDigits && 4 * gap(failing, other) <= gap(failing, origin_)) break;
        continue;
      }
      const Trial result = at(middle);
      if (result == Trial::not_tried) break;
      (result == Trial::fails ? failing : other) = middle;
    }
    return failing;
  }

  void look_inside(int64_t low, int64_t high, int levels) {
    const int64_t middle = std::midpoint(low, high);
    if (levels == 0 || middle == low) return;
    at(middle);
    look_inside(low, middle, levels - 1);
    look_inside(middle, high, levels - 1);
  }

  void add_range(int64_t from, int64_t to) {
    std::vector<int64_t> failing;
    for (const auto& [rank, result] : seen_) {
      if (rank >= from && rank <= to && result == Trial::fails) failing.push_back(rank);
    }
    if (failing.empty()) return;
    Range range{failing.front(), failing.back()};
    const auto first = seen_.find(range.low), beyond = seen_.upper_bound(range.high);
    if (first != seen_.begin() && range.low != from)
      range.low = edge(range.low, std::prev(first)->first);
    if (beyond != seen_.end() && range.high != to) range.high = edge(range.high, beyond->first);
    look_inside(range.low, range.high, kInnerLevels);
    ranges_.push_back(range);
  }

  std::string range_text(const std::string& name, const Range& range) const {
    const std::string low = ranks_.text(range.low), high = ranks_.text(range.high);
    const bool from_lowest = range.low == ranks_.lowest();
    if (range.low == range.high) return fmt::format("{} = {}", name, low);
    if (from_lowest == (range.high == ranks_.highest()))
      return fmt::format("{} in [{}, {}]", name, low, high);
    return from_lowest ? fmt::format("{} <= {}", name, high) : fmt::format("{} >= {}", name, low);
  }

  bool is_in_a_range(int64_t rank) const {
    return std::any_of(ranges_.begin(), ranges_.end(),
                       [&](const Range& range) { return rank >= range.low && rank <= range.high; });
  }

  // Then the value is no cause, but for a few that hide the fault.
  bool spans_everything() const {
    return ranges_.size() == 1 && ranges_[0].low <= ranks_.lowest() + 1 &&
           ranges_[0].high >= ranks_.highest() - 1;
  }

  bool is_symmetric() const {
    return ranges_.front().low == ranks_.negated(ranges_.back().high) &&
           ranges_.front().high == ranks_.negated(ranges_.back().low);
  }

  std::string ranges_text(const std::string& name) const {
    if (ranges_.size() == 1) return range_text(name, ranges_[0]);
    if (is_symmetric()) return range_text("|" + name + "|", ranges_[1]);
    return range_text(name, ranges_[0]) + " and " + range_text(name, ranges_[1]);
  }

  std::string list_text(const std::set<int64_t>& ranks) const {
    std::vector<std::string> texts;
    for (const int64_t rank : ranks) {
      const bool paired = ranks_.negated(rank) != rank && ranks.contains(ranks_.negated(rank));
      if (!paired || rank >= 0) texts.push_back((paired ? "±" : "") + ranks_.text(rank));
    }
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  // Those next to each end of a range, or else next to the case's value.
  std::set<int64_t> nearest_passes(bool scattered) const {
    std::set<int64_t> passes;
    const auto add_around = [&](const Range& range, bool beyond_failures) {
      const auto add_first = [&](const auto& from, const auto& end) {
        const auto found = std::find_if(from, end, [&](const auto& entry) {
          return entry.second == Trial::passes ||
                 (entry.second == Trial::fails && !beyond_failures);
        });
        if (found != end && found->second == Trial::passes) passes.insert(found->first);
      };
      add_first(std::make_reverse_iterator(seen_.find(range.low)), seen_.rend());
      add_first(seen_.upper_bound(range.high), seen_.end());
    };
    for (const Range& range : ranges_) add_around(range, false);
    if (scattered) passes.clear();
    if (passes.empty()) add_around({origin_, origin_}, true);
    return passes;
  }

  Ranks ranks_;
  int64_t origin_;
  const std::function<Trial(uint64_t)>& trial_;
  std::map<int64_t, Trial> seen_;
  std::vector<Range> ranges_;
};

}  // namespace

std::optional<std::string> failing_range(const std::string& name, const Tensor& tensor, int64_t i,
                                         const std::function<Trial(uint64_t)>& trial) {
  if (std::isnan(tensor.real(i)) || tensor.dtype() == DType::boolean) return std::nullopt;
  return Survey(tensor, i, trial).text(name);
}

}  // namespace kerf
