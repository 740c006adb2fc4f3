#include "triage/shrink.h"

#include <bit>
#include <set>
#include <unordered_set>

#include "generate/edge_values.h"
#include "generate/patterns.h"
#include "run/process.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
#include "tensor/wire.h"
#include "triage/neighbour.h"
#include "triage/simpler_values.h"

namespace kerf {
namespace {

// Beyond these, only runs and groups of elements are changed.
constexpr int64_t kMostPieces = 16;
constexpr int64_t kMostSingleElements = 48;
// Up to this length, every run of slices is tried anyway.
constexpr int64_t kShortAxis = 16;
// Other values are tried for a shorter case only while the effort has room for this many probes.
constexpr double kProbesForOtherValues = 400;

bool is_flat(const Tensor& tensor, int64_t from, int64_t to, double plain) {
  for (int64_t i = from; i < to; ++i) {
    if (tensor.bits(i) != 0 && (plain == 0 || tensor.real(i) != plain)) return false;
  }
  return true;
}

// Changes the ordinary elements of the inputs, to change(tensor)'s.
template <class Change>
Case with_ordinary_values(const Op& op, Case c, Change change) {
  for (size_t input = 0; input < op.inputs.size(); ++input) {
    if (op.inputs[input].role != Role::value) continue;
    Tensor& tensor = c.operands[input];
    Tensor changed = tensor;
    change(changed);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (classify_element(tensor, i) == 0 && classify_element(changed, i) == 0)
        tensor.set_bits(i, changed.bits(i));
    }
  }
  return c;
}

// For a shorter case that has lost the entry that showed the fault, or a lucky rounding, or what
// made it valid.
std::vector<Case> with_other_values(const Op& op, const Case& c) {
  std::vector<Case> variants = {c};
  Rng rng(0);
  for (const Pattern pattern : {Pattern::rising, Pattern::ordinary}) {
    variants.push_back(with_ordinary_values(op, c, [&](Tensor& tensor) {
      fill_tensor(tensor, tensor.shape().rank() - 1, {pattern}, rng);
    }));
  }
  for (const double factor : {3.0, 5.0, 7.0, 11.0, 13.0, 0.1}) {
    variants.push_back(with_ordinary_values(op, c, [&](Tensor& tensor) {
      for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, tensor.real(i) * factor);
    }));
  }
  return variants;
}

class Shrinker {
 public:
  Shrinker(const Space& space, Calls calls, const StillFails& still_fails, double effort,
           double deadline)
      : space_(space),
        op_(space.op),
        best_(std::move(calls)),
        still_fails_(still_fails),
        effort_(effort),
        deadline_(deadline) {}

  Calls run() {
    drop_earlier_calls();
    for (Calls before; before != best_ && effort_ > 0;) {
      before = best_;
      for (size_t call = best_.size(); call-- > 0;) {
        drop_extras(call);
        simplify_form(call);
        for (const int dim : free_extents(op_, best_[call])) shorten(call, dim);
      }
      for (size_t call = best_.size(); call-- > 0;) simplify_numbers(call);
      while (best_.size() == 1 && shorten_with_other_values()) {
      }
    }
    return best_;
  }

 private:
  // One of a call's operands, or after those one of its upstream gradients.
  struct Site {
    size_t call, index;

    Tensor& in(Calls& calls) const {
      Case& c = calls[call];
      return index < c.operands.size() ? c.operands[index]
                                       : c.output_grads[index - c.operands.size()];
    }
  };

  bool attempt(Calls candidate) {
    if (now_seconds() >= deadline_) effort_ = 0;
    if (effort_ <= 0 || candidate == best_) return false;
    // Each round meets many candidates of the last, and so do the steps of a bisection.
    if (!tried_.insert(std::hash<std::string>()(to_wire(candidate))).second) return false;
    for (const Case& c : candidate) {
      effort_ -= probe_cost(op_, c);
      if (!space_.sendable(c) || (!space_.keeps_pins(c) && space_.keeps_pins(best_.back())))
        return false;
    }
    if (!still_fails_(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  template <class Edit>
  bool attempt_edit(const Site& site, Edit edit) {
    Calls candidate = best_;
    edit(site.in(candidate));
    return attempt(std::move(candidate));
  }

  void drop_earlier_calls() {
    for (size_t run = best_.size() / 2; run > 0; run /= 2) {
      for (size_t from = 0; from + run < best_.size();) {
        Calls candidate = best_;
        const auto first = candidate.begin() + static_cast<ptrdiff_t>(from);
        candidate.erase(first, first + static_cast<ptrdiff_t>(run));
        if (!attempt(std::move(candidate))) from += run;
      }
    }
  }

  void drop_extras(size_t call) {
    Calls candidate = best_;
    candidate[call].output_grads.clear();
    attempt(candidate);
    candidate = best_;
    candidate[call].guard = Guard::after;
    attempt(candidate);
  }

  template <class Change>
  bool attempt_change(size_t call, Change change) {
    Calls candidate = best_;
    change(candidate[call]);
    return attempt(std::move(candidate));
  }

  void simplify_form(size_t call) {
    attempt_change(call, [](Case& c) { c.layouts.clear(); });
    for (size_t i = 0; i < best_[call].layouts.size(); ++i) {
      attempt_change(call, [i](Case& c) { c.layouts[i] = Layout::contiguous; });
    }
    attempt_change(call, [this](Case& c) { c = in_plain_form(op_, c); });
    for (int axis = form_of(op_, best_[call]).frame.rank(); axis-- > 0;) {
      const Shape frame = form_of(op_, best_[call]).frame;
      if (frame.rank() < 2 || frame[axis] != 1) continue;
      attempt_change(call, [&](Case& c) { c = squeeze(op_, c, axis); });
    }
  }

  bool is_declared(int dim) const { return dim < std::ssize(op_.dims); }

  // -1 if the call has no such extent that can be changed.
  int64_t size_of_dim(size_t call, int dim) const {
    const std::vector<int> free = free_extents(op_, best_[call]);
    return std::count(free.begin(), free.end(), dim) == 0 ? -1 : extents_of(op_, best_[call])[dim];
  }

  // The nearest length that the requirements allow.
  int64_t allowed_length(size_t call, int dim, int64_t length) const {
    if (!is_declared(dim)) return length;
    Sizes sizes = sizes_of(op_, best_[call]);
    sizes[dim] = length;
    return space_.constrained(sizes, dim)[dim];
  }

  // Sizes that a requirement ties to this one are cut with it.
  Case cut(const Case& whole, int dim, const Positions& positions) const {
    Case c = take_tied(op_, whole, dim, positions);
    const Sizes sizes = sizes_of(op_, c), required = space_.constrained(sizes, dim);
    for (const int tied : free_extents(op_, c)) {
      if (!is_declared(tied) || required[tied] >= sizes[tied]) continue;
      c = take(op_, c, tied, all_but(sizes[tied], required[tied], sizes[tied]));
    }
    space_.ranges.confine(c);
    return c;
  }

  // The edge lengths, each moved to the nearest that the requirements allow.
  std::set<int64_t> allowed_lengths(size_t call, int dim) const {
    std::set<int64_t> lengths;
    const int64_t size = size_of_dim(call, dim);
    for (const int64_t length : edge_lengths()) {
      if (length >= size) break;
      lengths.insert(allowed_length(call, dim, length));
    }
    return lengths;
  }

  // Stale state often depends on calls having one shape, so those that do are cut together first.
  bool attempt_take(size_t call, int dim, const Positions& positions) {
    if (effort_ <= 0) return false;
    const int64_t old_size = size_of_dim(call, dim);
    if (allowed_length(call, dim, std::ssize(positions)) != std::ssize(positions)) return false;
    Calls together = best_, alone = best_;
    for (size_t other = 0; other < best_.size(); ++other) {
      if (size_of_dim(other, dim) == old_size) together[other] = cut(best_[other], dim, positions);
    }
    alone[call] = together[call];
    const bool differ = alone != together;
    return attempt(std::move(together)) || (differ && attempt(std::move(alone)));
  }

  bool attempt_length(size_t call, int dim, int64_t length, Cut where) {
    const int64_t size = size_of_dim(call, dim);
    return length < size && attempt_take(call, dim, resizing(size, length, where));
  }

  double probes_left(size_t call) const { return effort_ / probe_cost(op_, best_[call]); }

  // Whether a length fails need not be monotonic, so the short ones are tried in turn. Returns the
  // longest that passed.
  int64_t try_edge_lengths(size_t call, int dim) {
    int64_t passed = 0;
    for (const int64_t length : allowed_lengths(call, dim)) {
      for (const Cut where : kCuts) {
        if (where != Cut::middle && attempt_length(call, dim, length, where)) return passed;
      }
      passed = length;
    }
    return passed;
  }

  // For a threshold between two edge lengths. The cut is the first that keeps the fault in place.
  void bisect_length(size_t call, int dim, int64_t passed) {
    for (const Cut where : kCuts) {
      const int64_t size = size_of_dim(call, dim);
      if (size <= kShortAxis || size - passed <= 2) return;
      if (!attempt_length(call, dim, allowed_length(call, dim, size - 2), where)) continue;
      while (size_of_dim(call, dim) - passed > 1 && effort_ > 0) {
        const int64_t middle = (passed + size_of_dim(call, dim)) / 2;
        if (!attempt_length(call, dim, allowed_length(call, dim, middle), where)) passed = middle;
      }
      return;
    }
  }

  // Powers of two keep the other slices' places in a vector or a tile.
  void drop_runs(size_t call, int dim) {
    // On a large case, the values must get their share of the effort.
    double misses_left = std::max(probes_left(call) / 8, 4.0);
    const auto half = static_cast<uint64_t>(std::max<int64_t>(size_of_dim(call, dim), 0) / 2);
    for (auto run = static_cast<int64_t>(std::bit_floor(half)); run > 0; run /= 2) {
      for (int64_t from = 0; from + run <= size_of_dim(call, dim) && misses_left > 0;) {
        const int64_t size = size_of_dim(call, dim);
        if (attempt_take(call, dim, all_but(size, from, from + run))) continue;
        from += std::max(run, size / kMostPieces);
        --misses_left;
      }
    }
  }

  void shorten(size_t call, int dim) {
    bisect_length(call, dim, try_edge_lengths(call, dim));
    drop_runs(call, dim);
  }

  // Made valid again, and with no new class of value, which would make it another finding.
  bool attempt_revalued(Case c) {
    if (op_.conform != nullptr && form_of(op_, c).is_plain()) op_.conform(c);
    return (value_classes(op_, c) & ~value_classes(op_, best_[0])) == 0 && attempt({c});
  }

  bool attempt_with_other_values(int dim, int64_t length, Cut where) {
    const int64_t size = size_of_dim(0, dim);
    if (length < 1 || length >= size || probes_left(0) < kProbesForOtherValues) return false;
    const std::vector<Case> variants =
        with_other_values(op_, cut(best_[0], dim, resizing(size, length, where)));
    return std::any_of(variants.begin(), variants.end(),
                       [this](const Case& variant) { return attempt_revalued(variant); });
  }

  // For what depends on a total. Whichever slice is the culprit, one of the pairs spares it.
  bool attempt_merge(int dim) {
    const int64_t last = size_of_dim(0, dim) - 1;
    if (last < 1 || !is_declared(dim) || !form_of(op_, best_[0]).is_plain()) return false;
    if (allowed_length(0, dim, last) != last || probes_left(0) < kProbesForOtherValues)
      return false;
    return attempt_revalued(merged(op_, best_[0], dim, 0, 1)) ||
           attempt_revalued(merged(op_, best_[0], dim, 0, last)) ||
           attempt_revalued(merged(op_, best_[0], dim, last - 1, last));
  }

  // One slice less, and one more or less of a size attribute, such as the padding.
  bool attempt_trade(int dim) {
    const Sizes sizes = sizes_of(op_, best_[0]);
    if (!is_declared(dim) || sizes[dim] < 2) return false;
    for (const int other : free_extents(op_, best_[0])) {
      if (!is_declared(other) || op_.dims[other].is_length()) continue;
      for (const int64_t value : {sizes[other] + 1, sizes[other] - 1}) {
        if (probes_left(0) < kProbesForOtherValues || !allows_length(space_, sizes, other, value))
          continue;
        const Case c = take(op_, best_[0], other, resizing(sizes[other], value, Cut::end));
        if (!allows_length(space_, sizes_of(op_, c), dim, sizes[dim] - 1)) continue;
        const auto attempt_cut = [&](Cut where) {
          const Case shorter = take_tied(op_, c, dim, resizing(sizes[dim], sizes[dim] - 1, where));
          return input_elements(op_, shorter) < input_elements(op_, best_[0]) && attempt({shorter});
        };
        if (attempt_cut(Cut::start) || attempt_cut(Cut::end)) return true;
      }
    }
    return false;
  }

  bool shorten_with_other_values() {
    for (const int dim : free_extents(op_, best_[0])) {
      if (is_declared(dim) && !op_.dims[dim].is_length()) continue;
      if (attempt_merge(dim) || attempt_trade(dim)) return true;
      for (const int64_t wanted : {int64_t{1}, size_of_dim(0, dim) - 1}) {
        const int64_t length = allowed_length(0, dim, wanted);
        if (attempt_with_other_values(dim, length, Cut::end) ||
            attempt_with_other_values(dim, length, Cut::start))
          return true;
      }
    }
    return false;
  }

  void simplify_tensor(const Site& site, Role role) {
    flatten_runs(site, 0);
    if (role == Role::value || role == Role::mask) flatten_runs(site, 1);
    if (site.in(best_).size() <= kMostSingleElements && role == Role::value) transform({site});
    simplify_elements(site, true);
    if (site.in(best_).size() <= kMostSingleElements) simplify_elements(site, false);
  }

  void simplify_numbers(size_t call) {
    const size_t operands = op_.num_operands();
    for (size_t i = 0; i < operands; ++i) {
      const Operand& operand = op_.operand(i);
      if (operand.role == Role::size || space_.pinned[i] || op_.sets_form(i)) continue;
      if (operand.role != Role::option && operand.role != Role::mode) {
        simplify_tensor({call, i}, operand.role);
        continue;
      }
      attempt_edit({call, i}, [&](Tensor& option) {
        for (int64_t k = 0; k < option.size(); ++k) option.set_real(k, operand.values.front());
      });
    }
    for (size_t i = 0; i < best_[call].output_grads.size(); ++i)
      simplify_tensor({call, operands + i}, Role::value);
    std::vector<Site> values;
    for (const int i : space_.value_operands()) {
      if (!space_.pinned[i]) values.push_back({call, static_cast<size_t>(i)});
    }
    if (values.size() > 1 && input_elements(op_, best_[call]) <= kMostSingleElements)
      transform(values);
  }

  // Sets ever shorter runs to one plain value. Zeros stay.
  void flatten_runs(const Site& site, double plain) {
    const int64_t size = site.in(best_).size();
    for (int64_t run = size; run > 0 && effort_ > 0; run = run == 1 ? 0 : (run + 1) / 2) {
      double misses_left = std::max<double>(kMostPieces, probes_left(site.call) / kMostPieces);
      for (int64_t from = 0; from < size && misses_left > 0; from += run) {
        // Copying the case for each run that is already plain would take quadratic time.
        if (is_flat(site.in(best_), from, std::min(from + run, size), plain)) continue;
        Calls candidate = best_;
        Tensor& tensor = site.in(candidate);
        for (int64_t i = from; i < std::min(from + run, size); ++i) {
          if (tensor.bits(i) != 0) tensor.set_real(i, plain);
        }
        if (candidate != best_ && !attempt(std::move(candidate))) --misses_left;
      }
    }
  }

  // Changes all elements at once, for failures that depend on how they relate.
  void transform(const std::vector<Site>& sites) {
    const auto attempt_map = [&](auto map) {
      Calls candidate = best_;
      double gain = 0;
      for (const Site& site : sites) {
        Tensor& tensor = site.in(candidate);
        gain += complexity(tensor);
        for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, map(tensor.real(i)));
        gain -= complexity(tensor);
      }
      return gain > 0 && attempt(std::move(candidate));
    };
    const Tensor first = sites.front().in(best_);
    for (int64_t i = 0; i < std::min<int64_t>(first.size(), 2); ++i) {
      attempt_map([origin = first.real(i)](double x) { return x - origin; });
    }
    attempt_map([](double x) { return -x; });
    // Powers of two keep every relation but the scale.
    for (int exponent = 512; exponent > 1; exponent /= 2) {
      for (const double factor : {power_of_two(-exponent), power_of_two(exponent)}) {
        while (attempt_map([factor](double x) { return x * factor; })) {
        }
      }
    }
    attempt_map([](double x) { return std::round(x); });
  }

  // With `together`, equal elements change as one, which keeps ties and constant blocks.
  void simplify_elements(const Site& site, bool together) {
    std::vector<uint64_t> settled = {0};
    for (int64_t i = 0; i < site.in(best_).size() && effort_ > 0; ++i) {
      const bool done =
          std::find(settled.begin(), settled.end(), site.in(best_).bits(i)) != settled.end();
      if (done) continue;
      while (improve_element(site, i, together)) {
      }
      if (together) settled.push_back(site.in(best_).bits(i));
      if (static_cast<int64_t>(settled.size()) > kMostSingleElements) return;
    }
  }

  bool improve_element(const Site& site, int64_t i, bool together) {
    const uint64_t old_bits = site.in(best_).bits(i);
    for (const uint64_t bits : simpler_values(site.in(best_), i)) {
      const auto replace = [&](Tensor& tensor) {
        for (int64_t j = 0; j < tensor.size(); ++j) {
          if (together ? tensor.bits(j) == old_bits : j == i) tensor.set_bits(j, bits);
        }
      };
      if (attempt_edit(site, replace)) return true;
    }
    return false;
  }

  const Space& space_;
  const Op& op_;
  Calls best_;
  const StillFails& still_fails_;
  double effort_;
  double deadline_;
  std::unordered_set<size_t> tried_;
};

}  // namespace

Calls shrink(const Space& space, Calls calls, const StillFails& still_fails, double effort,
             double deadline) {
  return Shrinker(space, std::move(calls), still_fails, effort, deadline).run();
}

}  // namespace kerf
