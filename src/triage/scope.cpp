#include "triage/scope.h"

#include <algorithm>
#include <set>

#include "numeric/number_text.h"
#include "plan/warm_up.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
#include "triage/neighbour.h"
#include "triage/plain_passes.h"

namespace kerf {
namespace {

// In probes of a small case, as for a boundary.
constexpr double kScopeEffort = 600;
constexpr double kPlainEffort = 2000;
constexpr double kDeathCost = 8;
constexpr size_t kMostPassesKept = 4;
constexpr int kEdgeDigits = 3;
constexpr double kFadeSlack = 8;

class ScopeProber {
 public:
  ScopeProber(const Task& task, const Finding& finding,
              const std::function<std::optional<Judgement>(const Case&)>& probe)
      : task_(task),
        op_(task.space.op),
        c_(finding.calls.back()),
        verdict_(finding.verdict),
        is_ordinary_(finding.input == InputClass()),
        probe_(probe) {}

  Scope run() {
    const Pass pass = c_.output_grads.empty() ? Pass::forward : Pass::backward;
    const std::vector<Case> plain = plain_cases(task_.space, pass);
    if (!plain.empty() && passes(plain.front())) scope_.passes.push_back(plain.front());
    // An error in last digits fades out, and so has no edges.
    const bool has_edges =
        verdict_.grade != Grade::last_digits && verdict_.severity == Severity::error;
    const bool is_unary = op_.is_elementwise() && op_.inputs.size() == 1 && is_float(c_.dtype);
    if (has_edges && is_unary && verdict_.element >= 0) vary_magnitude();
    const Sizes sizes = sizes_of(op_, c_);
    std::vector<int> dims = free_extents(op_, c_);
    std::erase_if(dims, [&](int dim) {
      return dim >= std::ssize(sizes) || !op_.dims[dim].is_length() || sizes[dim] == 0;
    });
    std::ranges::sort(dims, {}, [&](int dim) { return std::pair(-sizes[dim], dim); });
    // Which sample is the first to be wrong depends on the seed.
    for (const int dim : dims) {
      if (has_edges && !op_.samples && !task_.kernel.info.compiles_per_shape)
        vary_length(dim, sizes);
    }
    // An entry for another class of input covers no plain case anyway.
    if (is_ordinary_ && verdict_.severity == Severity::error && !verdict_.timed_out &&
        !task_.kernel.info.compiles_per_shape) {
      effort_ = kPlainEffort;
      scope_.plain_passes =
          find_plain_passes(task_.space, pass, [this](const Case& c) { return passes_clearly(c); });
    }
    return scope_;
  }

 private:
  // Nothing unless it was compared. Beside an error, a warning is another matter.
  std::optional<Judgement> clearance(const Case& c) {
    if (effort_ <= 0 || !task_.space.sendable(c)) return std::nullopt;
    effort_ -= probe_cost(op_, c);
    std::optional<Judgement> judgement = probe_(c);
    if (!judgement) effort_ = 0;
    if (judgement && judgement->fate == Fate::broke) effort_ -= kDeathCost;
    if (!judgement || judgement->elements == 0 ||
        (judgement->verdict && judgement->verdict->severity >= verdict_.severity))
      return std::nullopt;
    return judgement;
  }

  bool passes(const Case& c) {
    const std::optional<Judgement> judgement = clearance(c);
    return judgement && judgement->sharp_elements == judgement->elements;
  }

  // With room for another processor's roundings.
  bool passes_clearly(const Case& c) {
    const std::optional<Judgement> judgement = clearance(c);
    return judgement && (verdict_.grade != Grade::last_digits ||
                         (!judgement->verdict && judgement->worst_ratio < 0.5));
  }

  void keep(const Case& c) {
    if (scope_.passes.size() < kMostPassesKept &&
        input_elements(op_, c) <= 2 * input_elements(op_, c_) + 8)
      scope_.passes.push_back(c);
  }

  Case filled_with(double x) const {
    Case c = c_;
    for (int64_t i = 0; i < c.operands[0].size(); ++i) c.operands[0].set_real(i, x);
    return c;
  }

  // At each sign at which the case fails.
  bool magnitude_passes(double size) {
    for (const double x : {-size, size}) {
      if (scope_.other_sign_passes && x * c_.operands[0].real(verdict_.element) < 0) continue;
      if (!passes(filled_with(x))) return false;
    }
    return true;
  }

  // The nearest magnitude in one direction that passes, if one does.
  std::optional<double> edge(double failing, double factor) {
    const FloatFormat& format = format_of(c_.dtype);
    double passing = failing;
    do {
      failing = passing;
      passing = format.round(passing * factor);
      factor *= factor;
      if (passing == 0 || std::isinf(passing)) return std::nullopt;
    } while (!magnitude_passes(passing));
    while (true) {
      const double middle = format.round(
          parse_real(rounded_text(std::sqrt(failing) * std::sqrt(passing), kEdgeDigits))
              .value_or(0));
      if (!(middle > std::min(failing, passing) && middle < std::max(failing, passing))) break;
      (magnitude_passes(middle) ? passing : failing) = middle;
    }
    if (fades_between(failing, passing)) {
      passing = format.round(passing > failing ? passing * kFadeSlack : passing / kFadeSlack);
      if (passing == 0 || std::isinf(passing) || !magnitude_passes(passing)) return std::nullopt;
    }
    if (const Case c = with_magnitude(passing); passes(c)) keep(c);
    return passing;
  }

  Case with_magnitude(double size) const {
    Case c = c_;
    Tensor& x = c.operands[0];
    x.set_real(verdict_.element, std::copysign(size, x.real(verdict_.element)));
    return c;
  }

  // Then the edge is the bound's and not the fault's, and other inputs move it.
  bool fades_between(double failing, double passing) {
    const std::optional<Judgement> inside = probe_(with_magnitude(failing)),
                                   outside = probe_(with_magnitude(passing));
    return !inside || !inside->verdict || inside->verdict->grade == Grade::last_digits ||
           !outside || outside->verdict;
  }

  void vary_magnitude() {
    const double size = std::abs(c_.operands[0].real(verdict_.element));
    if (!(size > 0 && size < kInfinity)) return;
    const Case mirrored = filled_with(-c_.operands[0].real(verdict_.element));
    scope_.other_sign_passes = clearance(mirrored).has_value();
    const std::optional<double> below = edge(size, 0.5), above = edge(size, 2);
    if (effort_ <= 0) return;
    scope_.passes_below = below.value_or(-1);
    scope_.passes_above = above.value_or(kInfinity);
  }

  static std::set<int64_t> lengths_around(int64_t size) {
    if (size <= kLongestTrivial) return {1, 2, 3, 4, 5, 8, 16, 33};
    std::set<int64_t> lengths = {size / 2, size * 2 - 1, size * 2, size * 2 + 1};
    for (int64_t n = 1; n <= 18; ++n) lengths.insert({n, size + n});
    for (const int64_t step : {1, 2, 3, 4, 8, 16, 32, 64, 128, 256})
      lengths.insert({size - step, size + step});
    for (const int64_t round : {32, 64, 128}) lengths.insert((size / round + 1) * round);
    return lengths;
  }

  // It passes if it does whichever slices are dropped or repeated.
  bool length_passes(int dim, int64_t size, int64_t length, bool is_next) {
    std::vector<Case> ways;
    for (const Cut cut : kCuts)
      ways.push_back(take_tied(op_, c_, dim, resizing(size, length, cut)));
    if (length > size) ways.push_back(padded(op_, c_, dim, length));
    ways.erase(std::unique(ways.begin(), ways.end()), ways.end());
    if (!std::ranges::all_of(ways, [this](const Case& c) { return passes(c); })) return false;
    // The one that keeps the end of the axis, where most faults of length lie.
    if (is_next) keep(ways[std::min<size_t>(1, ways.size() - 1)]);
    return true;
  }

  void vary_length(int dim, const Sizes& sizes) {
    const int64_t size = sizes[dim];
    Scope::Lengths tried{dim, {}, {size}};
    for (const int64_t length : lengths_around(size)) {
      if (length < 1 || length == size || !allows_length(task_.space, sizes, dim, length)) continue;
      const bool passed = length_passes(dim, size, length, std::abs(length - size) == 1);
      if (effort_ <= 0 || (!passed && size <= kLongestTrivial && length > kLongestTrivial)) return;
      (passed ? tried.passing : tried.others).push_back(length);
    }
    scope_.lengths.push_back(std::move(tried));
  }

  const Task& task_;
  const Op& op_;
  const Case& c_;
  const Verdict& verdict_;
  bool is_ordinary_;
  const std::function<std::optional<Judgement>(const Case&)>& probe_;
  double effort_ = kScopeEffort;
  Scope scope_;
};

}  // namespace

Scope probe_scope(const Task& task, const Finding& finding,
                  const std::function<std::optional<Judgement>(const Case&)>& probe) {
  const Check check = finding.verdict.check;
  if (check == Check::state || check == Check::distribution) return {};
  return ScopeProber(task, finding, probe).run();
}

}  // namespace kerf
