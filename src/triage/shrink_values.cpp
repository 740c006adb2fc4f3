#include <cmath>

#include "signature/structure.h"
#include "triage/shrink_passes.h"
#include "triage/simpler_values.h"

namespace kerf {
namespace {

// Beyond this, only groups of elements are changed.
constexpr int64_t kMostSingleElements = 48;

// One of a call's operands, or after those one of its upstream gradients.
struct Site {
  size_t call, index;

  auto& in(auto& calls) const {
    auto& c = calls[call];
    return index < c.operands.size() ? c.operands[index]
                                     : c.output_grads[index - c.operands.size()];
  }
};

bool is_flat(const Tensor& tensor, int64_t from, int64_t to, double plain) {
  for (int64_t i = from; i < to; ++i) {
    if (tensor.bits(i) != 0 && (plain == 0 || tensor.real(i) != plain)) return false;
  }
  return true;
}

template <class Edit>
bool attempt_edit(Shrinking& s, const Site& site, Edit edit) {
  Calls candidate = s.best();
  edit(site.in(candidate));
  return s.attempt(std::move(candidate));
}

// Sets ever shorter runs to one plain value. Zeros stay.
void flatten_runs(Shrinking& s, const Site& site, double plain) {
  const int64_t size = site.in(s.best()).size();
  for (int64_t run = size; run > 0 && s.has_effort(); run = run == 1 ? 0 : (run + 1) / 2) {
    double misses_left = std::max<double>(kMostPieces, s.probes_left(site.call) / kMostPieces);
    for (int64_t from = 0; from < size && misses_left > 0; from += run) {
      // Copying the case for each run that is already plain would take quadratic time.
      if (is_flat(site.in(s.best()), from, std::min(from + run, size), plain)) continue;
      Calls candidate = s.best();
      Tensor& tensor = site.in(candidate);
      for (int64_t i = from; i < std::min(from + run, size); ++i) {
        if (tensor.bits(i) != 0) tensor.set_real(i, plain);
      }
      if (candidate != s.best() && !s.attempt(std::move(candidate))) --misses_left;
    }
  }
}

// Changes all elements at once, for failures that depend on how they relate.
void transform(Shrinking& s, const std::vector<Site>& sites) {
  const auto attempt_map = [&](auto map) {
    Calls candidate = s.best();
    double gain = 0;
    for (const Site& site : sites) {
      Tensor& tensor = site.in(candidate);
      gain += complexity(tensor);
      for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_real(i, map(tensor.real(i)));
      gain -= complexity(tensor);
    }
    return gain > 0 && s.attempt(std::move(candidate));
  };
  const Tensor first = sites.front().in(s.best());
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

bool improve_element(Shrinking& s, const Site& site, int64_t i, bool together) {
  const uint64_t old_bits = site.in(s.best()).bits(i);
  for (const uint64_t bits : simpler_values(site.in(s.best()), i)) {
    const auto replace = [&](Tensor& tensor) {
      for (int64_t j = 0; j < tensor.size(); ++j) {
        if (together ? tensor.bits(j) == old_bits : j == i) tensor.set_bits(j, bits);
      }
    };
    if (attempt_edit(s, site, replace)) return true;
  }
  return false;
}

// With `together`, equal elements change as one, which keeps ties and constant blocks.
void simplify_elements(Shrinking& s, const Site& site, bool together) {
  std::vector<uint64_t> settled = {0};
  for (int64_t i = 0; i < site.in(s.best()).size() && s.has_effort(); ++i) {
    const bool done =
        std::find(settled.begin(), settled.end(), site.in(s.best()).bits(i)) != settled.end();
    if (done) continue;
    while (improve_element(s, site, i, together)) {
    }
    if (together) settled.push_back(site.in(s.best()).bits(i));
    if (static_cast<int64_t>(settled.size()) > kMostSingleElements) return;
  }
}

void simplify_tensor(Shrinking& s, const Site& site, Role role) {
  flatten_runs(s, site, 0);
  if (role == Role::value || role == Role::mask) flatten_runs(s, site, 1);
  if (site.in(s.best()).size() <= kMostSingleElements && role == Role::value) transform(s, {site});
  simplify_elements(s, site, true);
  if (site.in(s.best()).size() <= kMostSingleElements) simplify_elements(s, site, false);
}

// Makes all of a tensor one number, or else ever more of it, for as long as one half can go.
void flatten_halves(Shrinking& s, const Site& site) {
  const auto attempt_fill = [&](int64_t from, int64_t to) {
    return std::ranges::any_of(std::array{0.0, 1.0}, [&](double plain) {
      return attempt_edit(s, site, [&](Tensor& tensor) {
        for (int64_t i = from; i < to; ++i) tensor.set_real(i, plain);
      });
    });
  };
  int64_t from = 0, to = site.in(s.best()).size();
  if (attempt_fill(from, to)) return;
  while (to - from > kMostSingleElements && s.has_effort()) {
    const int64_t middle = (from + to) / 2;
    if (attempt_fill(from, middle)) {
      from = middle;
    } else if (attempt_fill(middle, to)) {
      to = middle;
    } else {
      return;
    }
  }
}

}  // namespace

void flatten_large_tensors(Shrinking& s) {
  for (size_t i = 0; i < s.op.inputs.size(); ++i) flatten_halves(s, {0, i});
  for (size_t i = 0; i < s.best()[0].output_grads.size(); ++i)
    flatten_halves(s, {0, s.op.num_operands() + i});
}

void simplify_operands(Shrinking& s, size_t call) {
  const size_t operands = s.op.num_operands();
  for (size_t i = 0; i < operands; ++i) {
    const Operand& operand = s.op.operand(i);
    if (operand.role == Role::size || s.space.pinned[i] || s.op.sets_form(i)) continue;
    if (operand.role != Role::option && operand.role != Role::mode) {
      simplify_tensor(s, {call, i}, operand.role);
      continue;
    }
    attempt_edit(s, {call, i}, [&](Tensor& option) {
      for (int64_t k = 0; k < option.size(); ++k) option.set_real(k, operand.values.front());
    });
  }
}

void simplify_output_grads(Shrinking& s, size_t call) {
  for (size_t i = 0; i < s.best()[call].output_grads.size(); ++i)
    simplify_tensor(s, {call, s.op.num_operands() + i}, Role::value);
}

void transform_inputs(Shrinking& s, size_t call) {
  std::vector<Site> values;
  for (const int i : s.space.value_operands()) {
    if (!s.space.pinned[i]) values.push_back({call, static_cast<size_t>(i)});
  }
  if (values.size() > 1 && input_elements(s.op, s.best()[call]) <= kMostSingleElements)
    transform(s, values);
}

}  // namespace kerf
