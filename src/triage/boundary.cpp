#include "triage/boundary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "judge/judge.h"
#include "run/process.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
#include "targets/adapters.h"
#include "targets/stride_parameters.h"
#include "triage/failing_range.h"
#include "triage/identity.h"
#include "triage/neighbour.h"

namespace kerf {
namespace {

// In probes of a small case. Some cost more: a new process, and above all a new interpreter, a
// compilation or a wait.
constexpr double kBoundaryEffort = 1000;
constexpr double kProcessCost = 4;
constexpr double kDearCost = 300;

constexpr size_t kMostLines = 2;
constexpr int kMostElementsTried = 8;
// Enough lengths to pass the next multiple of 16, and enough runs of them to show a period.
constexpr int kMostLengths = 17;
constexpr size_t kMostRuns = 3;
constexpr size_t kMostRunsShown = 6;
// How far to look for a length that the requirements allow.
constexpr int64_t kFurthestStep = 4096;

using Trials = std::map<int64_t, Trial>;

// "9..15", "17", "18", of the lengths with that result.
std::vector<std::string> runs_of(const Trials& trials, Trial result) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (const auto& [length, trial] : trials) {
    if (trial != result) continue;
    if (runs.empty() || runs.back().second + 1 != length) runs.emplace_back(length, length);
    runs.back().second = length;
  }
  runs.resize(std::min(runs.size(), kMostRunsShown));
  std::vector<std::string> texts;
  texts.reserve(runs.size());
  for (const auto& [first, last] : runs) {
    texts.push_back(first == last
                        ? fmt::format("{}", first)
                        : fmt::format("{}{}{}", first, last == first + 1 ? ", " : "..", last));
  }
  return texts;
}

double blind_share_of(const Judgement& judgement) {
  return static_cast<double>(judgement.elements - judgement.sharp_elements) /
         static_cast<double>(std::max<int64_t>(judgement.elements, 1));
}

class BoundaryProber {
 public:
  BoundaryProber(const Task& task, const Case& c, const Verdict& verdict, double blind_share,
                 Caller& caller, double deadline)
      : task_(task),
        space_(task.space),
        op_(task.space.op),
        c_(c),
        sizes_(sizes_of(op_, c)),
        kind_(validity_of(op_, c, space_.choices).kind),
        verdict_(verdict),
        blind_share_(blind_share),
        caller_(caller),
        deadline_(deadline) {}

  // The likeliest causes first: what shrinking could not make plain.
  Boundary run() {
    if (c_.threads > 1) {
      Case alone = c_;
      alone.threads = 1;
      if (trial(alone) == Trial::passes)
        add_change("one thread", fmt::format("fails with {} threads; passes with one", c_.threads));
    }
    if (is_large(op_, c_) && find_thresholds()) return boundary_;
    if (verdict_.check == Check::aliasing) {
      add_change(fmt::format("{} in memory of its own", op_.outputs[0].name));
      return boundary_;
    }
    Case contiguous = c_;
    contiguous.layouts.clear();
    if (!c_.layouts.empty() && trial(contiguous) == Trial::passes) {
      add_change("contiguous tensors");
      return boundary_;
    }
    Case allocating = c_;
    allocating.out = {};
    if (c_.out.is_given && trial(allocating) == Trial::passes) {
      add_change("no out");
      return boundary_;
    }
    Case aligned = c_;
    aligned.set_guard(Guard::before);
    if (c_.guard == Guard::neither && trial(aligned) == Trial::passes) {
      add_change("aligned tensors",
                 "passes with aligned tensors; --align declares a need for them");
      return boundary_;
    }
    // That guard also closes the gaps, but it moves the page that a stray access meets.
    if (has_gaps(task_.kernel.info.calling) && c_.guard == Guard::after &&
        verdict_.check != Check::memory && verdict_.check != Check::crash &&
        trial(aligned) == Trial::passes) {
      add_change("no gaps", "passes when the strides leave no gaps; a gap holds NaN");
    }
    const bool exotic = vary_elements(true);
    const bool sized = vary_sizes(true);
    vary_attributes(true);
    if (!exotic && !sized) vary_elements(false);
    if (!sized) vary_sizes(false);
    if (boundary_.lines.empty()) vary_attributes(false);
    if (boundary_.lines.empty() && !with_a_zero_.empty()) add_change(with_a_zero_);
    return boundary_;
  }

  std::optional<Failure> worst;

 private:
  bool is_done() const { return boundary_.lines.size() >= kMostLines || effort_ <= 0; }

  // `change` makes the case pass. It is all that there is to say if there is no `line`.
  void add_change(const std::string& change, const std::optional<std::string>& line = {}) {
    if (boundary_.passes_with.empty()) boundary_.passes_with = change;
    boundary_.lines.push_back(line.value_or("passes with " + change));
  }

  void add_lists(const std::string& name, const std::string& nearest,
                 const std::vector<std::string>& fails, const std::vector<std::string>& passes) {
    add_change(fmt::format("{} = {}", name, nearest),
               fmt::format("fails for {} = {}; passes for {}", name, fmt::join(fails, ", "),
                           fmt::join(passes, ", ")));
  }

  void charge_for(const Verdict& verdict) {
    const bool died = is_damage(verdict.check);
    if (verdict.timed_out || (died && is_adapter(task_.kernel.target.name))) {
      effort_ -= kDearCost;
    } else if (died) {
      effort_ -= kProcessCost;
    }
  }

  // A pass may have this share of elements whose bounds are blind.
  Trial trial(const Case& c, double blind_share = 0) {
    if (now_seconds() >= deadline_) effort_ = 0;
    if (effort_ <= 0) return Trial::not_tried;
    if (!space_.sendable(c)) return Trial::unclear;
    effort_ -= probe_cost(op_, c);
    const Judgement judgement = judge(task_.kernel, c, caller_, Scrutiny::screen);
    if (const std::optional<Verdict>& now = judgement.verdict) {
      charge_for(*now);
      // Only the whole timeout convicts a call of hanging, and a probe does not get that.
      const bool same = now->check == verdict_.check && now->severity == verdict_.severity &&
                        now->blame == verdict_.blame && !now->timed_out &&
                        is_within(validity_of(op_, c, space_.choices).kind, kind_);
      if (same && now->wrongness > (worst ? worst->verdict : verdict_).wrongness) worst = {c, *now};
      return same ? Trial::fails : Trial::unclear;
    }
    const bool numeric = judges_numbers(verdict_.check) || verdict_.check == Check::gradient;
    const bool blind = judgement.sharp_elements == 0 || blind_share_of(judgement) > blind_share;
    return judgement.fate == Fate::compared && !(numeric && blind) ? Trial::passes : Trial::unclear;
  }

  // The first element, exotic or ordinary, that a nearby value cures.
  bool vary_elements(bool exotic) {
    int tried = 0;
    for (const int operand : space_.value_operands()) {
      const Tensor& tensor = c_.operands[operand];
      for (int64_t i = tensor.size(); i-- > 0 && !space_.pinned[operand];) {
        if ((classify_element(tensor, i) != 0) != exotic) continue;
        if (++tried > kMostElementsTried || is_done()) return false;
        if (vary_element(operand, i, exotic)) return true;
      }
    }
    return false;
  }

  bool vary_element(int operand, int64_t i, bool exotic) {
    const Tensor& tensor = c_.operands[operand];
    const std::string& whole = op_.operand(operand).name;
    const std::string name = element_name(whole, tensor.shape(), i);
    Case changed = c_;
    for (const double value : nearby_values(tensor.real(i), tensor.dtype())) {
      changed.operands[operand].set_real(i, value);
      if (changed == c_ || trial(changed) != Trial::passes) continue;
      const std::string change =
          fmt::format("{} = {}", name, element_text(changed.operands[operand], i));
      // Nearly every fault is hidden by a zero in the right place.
      if (changed.operands[operand].real(i) == 0 && tensor.real(i) != 0 && !exotic) {
        if (with_a_zero_.empty()) with_a_zero_ = change;
        continue;
      }
      add_change(change,
                 failing_range(tensor.size() == 1 ? whole : name, tensor, i, [&](uint64_t bits) {
                   changed.operands[operand].set_bits(i, bits);
                   return trial(changed);
                 }));
      return true;
    }
    return false;
  }

  // A mode or an option that has a passing value among those that the op lists.
  void vary_attributes(bool unusual) {
    for (size_t i = op_.inputs.size(); i < op_.num_operands() && !is_done(); ++i) {
      const Operand& operand = op_.operand(i);
      const bool listed = operand.role == Role::mode || operand.role == Role::option;
      if (!listed || space_.pinned[i] || op_.sets_form(i) || c_.operands[i].size() != 1) continue;
      if ((c_.operands[i].real(0) != operand.values.front()) != unusual) continue;
      if (vary_attribute(i)) return;
    }
  }

  bool vary_attribute(size_t i) {
    const Operand& operand = op_.operand(i);
    std::vector<double> values = operand.values;
    values.push_back(c_.operands[i].real(0));
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    std::vector<std::string> fails, passes;
    for (const double value : values) {
      Case changed = c_;
      changed.operands[i].set_real(0, value);
      if (changed != c_) charge_for_compiling();
      const Trial result = changed == c_ ? Trial::fails : trial(changed);
      if (result == Trial::fails) fails.push_back(operand.text(changed.operands[i]));
      if (result == Trial::passes) passes.push_back(operand.text(changed.operands[i]));
    }
    if (!passes.empty()) add_lists(operand.name, passes.front(), fails, passes);
    return !passes.empty();
  }

  void charge_for_compiling() {
    if (task_.kernel.info.compiles_per_shape) effort_ -= kDearCost;
  }

  // With its start or with its end, whichever fails.
  Trial try_cut(int dim, int64_t length) {
    const Trial first =
        trial(take_tied(op_, c_, dim, resizing(sizes_[dim], length, Cut::end)), blind_share_);
    if (first != Trial::passes) return first;
    return trial(take_tied(op_, c_, dim, resizing(sizes_[dim], length, Cut::before_last)),
                 blind_share_);
  }

  // The longest length that passes and the shortest that fails, if longer ones fail too. An error
  // that fades towards its threshold has been shrunk only as far as it keeps its grade.
  std::optional<std::pair<int64_t, int64_t>> threshold_of(int dim) {
    int64_t failing = sizes_[dim];
    for (const int64_t start : {failing, failing + failing / 2}) {
      const std::optional<int64_t> longer = next_length(dim, start, 1);
      if (longer ? try_cut(dim, *longer) != Trial::fails : start == failing) return std::nullopt;
    }
    int64_t passing = 0;
    for (int64_t step = 1;; step *= 16) {
      const int64_t wanted = std::max(failing - step, (passing + failing) / 2);
      const std::optional<int64_t> length = next_length(dim, wanted + 1, -1);
      if (!length || *length <= passing) break;
      const Trial result = try_cut(dim, *length);
      if (result != Trial::fails && result != Trial::passes) return std::nullopt;
      (result == Trial::fails ? failing : passing) = *length;
      step = std::min(step, failing);
    }
    return passing > 0 ? std::optional(std::pair(passing, failing)) : std::nullopt;
  }

  // A few probes for each length, which a large case gets whatever they cost.
  bool find_thresholds() {
    const double effort = std::exchange(effort_, kInfinity);
    std::vector<std::string> conditions;
    std::string change;
    for (const int dim : free_extents(op_, c_)) {
      if (dim >= std::ssize(sizes_) || sizes_[dim] <= kLongestTrivial) continue;
      const std::optional<std::pair<int64_t, int64_t>> threshold = threshold_of(dim);
      if (!threshold) continue;
      conditions.push_back(fmt::format("{} >= {}", op_.dims[dim].name, threshold->second));
      if (change.empty()) change = fmt::format("{} = {}", op_.dims[dim].name, threshold->first);
    }
    effort_ = std::min(effort_, effort);
    if (conditions.empty()) return false;
    add_change(change, fmt::format("fails for {}", fmt::join(conditions, " and ")));
    return true;
  }

  // The longest size, among the long or the short ones, that passes at another length.
  bool vary_sizes(bool long_ones) {
    std::vector<int> dims = free_extents(op_, c_);
    std::erase_if(dims, [&](int dim) {
      return dim >= std::ssize(sizes_) || (sizes_[dim] > kLongestTrivial) != long_ones;
    });
    std::sort(dims.begin(), dims.end(),
              [&](int a, int b) { return std::pair(-sizes_[a], a) < std::pair(-sizes_[b], b); });
    return std::any_of(dims.begin(), dims.end(),
                       [&](int dim) { return !is_done() && vary_size(dim); });
  }

  bool vary_size(int dim) {
    const int64_t size = sizes_[dim];
    Trials trials = {{size, Trial::fails}};
    try_shorter(dim, trials);
    const bool passes_shorter = trials.begin()->second == Trial::passes;
    if (passes_shorter || !task_.kernel.info.compiles_per_shape) try_longer(dim, trials);
    const auto nearest = std::find_if(trials.begin(), trials.end(), [](const auto& entry) {
      return entry.second == Trial::passes;
    });
    if (nearest == trials.end()) return false;
    add_lists(op_.dims[dim].name, std::to_string(nearest->first), runs_of(trials, Trial::fails),
              runs_of(trials, Trial::passes));
    return true;
  }

  std::optional<int64_t> next_length(int dim, int64_t from, int64_t step) const {
    const int64_t least = op_.dims[dim].is_length() ? 1 : 0;
    for (int64_t length = from + step; length >= least && std::abs(length - from) < kFurthestStep;
         length += step) {
      if (allows_length(space_, sizes_, dim, length)) return length;
      // Only a requirement makes gaps.
      if (space_.solver.requirements().empty()) break;
    }
    return std::nullopt;
  }

  // A length fails if any way to get there does, which then replaces `from`. It passes if all do.
  Trial try_length(Case& from, int dim, int64_t length) {
    const int64_t size = sizes_of(op_, from)[dim];
    charge_for_compiling();
    std::vector<Case> tried;
    Trial result = Trial::passes;
    for (size_t way = 0; way < std::size(kCuts) + (length > size ? 1 : 0) && effort_ > 0; ++way) {
      // Copies of a slice can cure a fault that needs it to be the only one of its kind.
      Case resized = way < std::size(kCuts)
                         ? take_tied(op_, from, dim, resizing(size, length, kCuts[way]))
                         : padded(op_, from, dim, length);
      if (std::find(tried.begin(), tried.end(), resized) != tried.end()) continue;
      const Trial now = trial(tried.emplace_back(std::move(resized)), blind_share_);
      if (now == Trial::fails) {
        from = std::move(tried.back());
        return now;
      }
      if (now != Trial::passes) result = now;
    }
    return effort_ > 0 ? result : Trial::not_tried;
  }

  // Step by step, since a shorter case that has lost the failing values proves nothing.
  void try_shorter(int dim, Trials& trials) {
    Case failing = c_;
    for (int step = 0; step < kMostLengths && trials.begin()->second == Trial::fails; ++step) {
      const int64_t size = trials.begin()->first;
      const std::optional<int64_t> length = next_length(dim, size, -1);
      // Between them, the start and the end have to hold every slice.
      if (!length || (2 * *length < size && op_.dims[dim].is_length())) return;
      trials[*length] = try_length(failing, dim, *length);
    }
  }

  void try_longer(int dim, Trials& trials) {
    const int64_t size = sizes_[dim];
    const auto add = [&](int64_t length) {
      Case longer = c_;
      Trial result = try_length(longer, dim, length);
      // Bounds widen with the length, until they hide a small error.
      const double growth = static_cast<double>(length) / static_cast<double>(size);
      const bool hidden = verdict_.ratio > 0 && verdict_.ratio < 4 * kConvincingRatio * growth;
      trials[length] = result == Trial::passes && hidden ? Trial::unclear : result;
    };
    const auto has_period = [&] {
      return runs_of(trials, Trial::fails).size() >= kMostRuns &&
             trials.rbegin()->second == Trial::passes;
    };
    for (int step = 0; step < kMostLengths; ++step) {
      const std::optional<int64_t> length = next_length(dim, trials.rbegin()->first, 1);
      if (!length || effort_ <= 0) return;
      add(*length);
      if (has_period()) return;
    }
    // Wider blocks end at powers of two.
    const auto round = static_cast<int64_t>(std::bit_ceil<uint64_t>(trials.rbegin()->first + 1));
    if (effort_ > 0 && allows_length(space_, sizes_, dim, round)) add(round);
  }

  const Task& task_;
  const Space& space_;
  const Op& op_;
  const Case& c_;
  Sizes sizes_;
  std::string_view kind_;
  const Verdict& verdict_;
  double blind_share_;  // in the failing case
  Caller& caller_;
  double deadline_;
  double effort_ = kBoundaryEffort;
  Boundary boundary_;
  std::string with_a_zero_;
};

}  // namespace

Boundary find_boundary(const Task& task, const Case& c, const Judgement& judgement, Caller& caller,
                       double deadline, std::optional<Failure>* worst) {
  if (!judgement.verdict) return {};
  const Verdict& verdict = *judgement.verdict;
  // The cause of stale state is not in the last call, and samples that pass a test prove nothing.
  if (verdict.check == Check::state || verdict.check == Check::distribution) return {};
  BoundaryProber prober(task, c, verdict, blind_share_of(judgement), caller, deadline);
  Boundary boundary = prober.run();
  if (worst != nullptr) *worst = std::move(prober.worst);
  return boundary;
}

}  // namespace kerf
