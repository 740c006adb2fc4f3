#include "judge/blind_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "generate/rng.h"
#include "judge/lax_models.h"
#include "judge/wrong_number.h"
#include "signature/reshaping.h"
#include "signature/structure.h"
#include "traced/traced_op.h"

namespace kerf {
namespace {

// A result is well-conditioned if it magnifies a change of its inputs by no more than this.
constexpr double kWellConditioned = 256;
constexpr double kJitter = 0x1p-20;
// The two screens' allowances are 2^-7 apart.
constexpr double kLeastGrowth = 0x1p-10;
// Past two vectors of 16, with a tail.
constexpr int64_t kCopies = 35;
// Where each shape is compiled, the copies of each length cost a compilation.
constexpr double kLargestCopied = 256, kLargestCompiledCopy = 8;
constexpr int64_t kMostSlicesAsked = 16;

bool is_due(const CheckContext& context) {
  return context.experience == nullptr || context.experience->looks_at_blind_results(context.c);
}

const Recycled<ExpectedTensor>& of_pass(const Expectation& expected, Pass pass) {
  return pass == Pass::forward ? expected.outputs : expected.gradients;
}

// In f64, with each number moved by its own share of `jitter`.
Case jittered(const Op& op, Case c, double jitter, uint64_t seed) {
  Rng rng(seed);
  const auto move = [&](Tensor& x) {
    if (!is_float(x.dtype())) return;
    Tensor moved(DType::f64, x.shape());
    for (int64_t k = 0; k < moved.size(); ++k)
      moved.set_real(k, x.real(k) * (1 + jitter * (2 * rng.unit() - 1)));
    x = std::move(moved);
  };
  for (size_t i = 0; i < c.operands.size(); ++i) {
    if (op.operand(i).role == Role::value) move(c.operands[i]);
  }
  for (Tensor& upstream : c.output_grads) move(upstream);
  c.dtype = DType::f64;
  return c;
}

Expectation expect_in_f64(const CheckContext& context, Pass pass, double jitter, uint64_t seed,
                          Enclosure enclosure) {
  const Op& op = *context.kernel.op;
  const Case moved = jittered(op, context.c, jitter, seed);
  // A replay cannot trace the reference again, and a reference need not run in f64.
  const auto graph = op.for_case ? traced::graph_in_f64(op, context.c, moved) : nullptr;
  return expect(graph ? *graph : op, moved, Model{.storage = DType::f64},
                context.kernel.choices.front(), enclosure, pass == Pass::backward);
}

// A wide bound may be a choice of answers, as for copysign(1, NaN) or the slope at a kink. Unlike
// rounding, that keeps its width in f64, and when the allowances grow.
void keep_roundings(const CheckContext& context, Pass pass, std::vector<Miss>& elements) {
  if (elements.empty()) return;
  const Expectation inner = expect_in_f64(context, pass, 0, 0, Enclosure::inner);
  const Expectation outer = expect_in_f64(context, pass, 0, 0, Enclosure::outer);
  std::erase_if(elements, [&](const Miss& at) {
    const Allowed& narrow = of_pass(inner, pass)[at.tensor].floats[at.element];
    const Allowed& wide = of_pass(outer, pass)[at.tensor].floats[at.element];
    return !narrow.is_sharp(kDouble) &&
           !(wide.high - wide.low > (narrow.high - narrow.low) * (1 + kLeastGrowth));
  });
}

// Moves come in opposite pairs, so that a jump nearby is crossed.
void keep_well_conditioned(const CheckContext& context, Pass pass, const Comparison& by_default,
                           std::vector<Miss>& elements) {
  for (uint64_t move = 0; move < 4 && !elements.empty(); ++move) {
    const Expectation moved = expect_in_f64(context, pass, move % 2 == 0 ? kJitter : -kJitter,
                                            move / 2, Enclosure::inner);
    std::erase_if(elements, [&](const Miss& at) {
      const double ideal = by_default.closest()[at.tensor].floats[at.element].ideal;
      const double change = of_pass(moved, pass)[at.tensor].floats[at.element].ideal - ideal;
      return !(std::abs(change) <= kWellConditioned * kJitter * std::abs(ideal));
    });
  }
}

// What a kernel declares, it need not be warned of.
bool declares_a_loss(const Model& model) {
  return model.approximate || model.winograd || model.factor_error > 0 || model.claimed_ulps > 0 ||
         model.tolerance.is_given() || model.truncating_accumulator ||
         (model.is_16_bit() &&
          (model.rounding != Rounding::once || model.native_accumulator || model.narrow_factors));
}

// Those that pass, though they are off by half their value.
std::vector<Miss> lost_elements(const CheckContext& context, Pass pass,
                                const Comparison& by_default) {
  const Kernel& kernel = context.kernel;
  std::vector<Miss> lost;
  for (size_t t = 0; t < context.results(pass).size(); ++t) {
    const Tensor& got = context.results(pass)[t];
    const ExpectedTensor& expected = by_default.closest()[t];
    const bool is_own_float =
        pass == Pass::backward
            ? got.dtype() == kernel.dtype()
            : got.dtype() == kernel.op->outputs[t].gradient_dtype(kernel.dtype()) &&
                  !kernel.op->outputs[t].storage.format;
    for (int64_t i = 0; is_own_float && i < got.size(); ++i) {
      const Allowed& y = expected.floats[i];
      const double size = std::abs(y.ideal), value = got.real(i);
      // Within four of the smallest normal, a declared flush may take it all.
      if (std::abs(value - y.ideal) >= size / 2 &&
          size >= 4 * format_of(got.dtype()).min_normal() && std::isfinite(y.high - y.low) &&
          !y.may_nan && y.admits(value) && !expected.is_sharp(i))
        lost.push_back({t, i});
    }
  }
  return lost;
}

std::optional<Verdict> check_lost_digits(const CheckContext& context, Pass pass,
                                         const Comparison& by_default) {
  const Kernel& kernel = context.kernel;
  if (!is_float(kernel.dtype()) || !kernel.op->has_dtype(DType::f64) ||
      declares_a_loss(kernel.model))
    return std::nullopt;
  // The gradient of a row cancels in every library, as softmax's does at its largest entry.
  if (pass == Pass::backward && (kernel.op->is_composite || !kernel.op->is_elementwise()))
    return std::nullopt;
  std::vector<Miss> lost = lost_elements(context, pass, by_default);
  if (lost.empty() || !is_due(context)) return std::nullopt;
  keep_well_conditioned(context, pass, by_default, lost);
  keep_roundings(context, pass, lost);
  if (lost.empty()) return std::nullopt;
  const auto [t, i] = lost.front();
  Verdict verdict = wrong_number(context, pass, by_default, lost.front());
  const Tensor& got = context.results(pass)[t];
  verdict.message =
      fmt::format("{} = {}, expected {}", context.name_of(pass, t, i), element_text(got, i),
                  element_text(Tensor(got.dtype(), {}, {verdict.ideal}), 0));
  verdict.ratio = 0;
  tolerate(verdict, pass, Check::tail,
           "the usual formula's bound admits this, but the result is well-conditioned and has "
           "lost every digit");
  return verdict;
}

bool can_be_copied(const CheckContext& context) {
  const Op& op = *context.kernel.op;
  return op.batch >= 0 && !op.samples && !op.outputs_depend_on_data() &&
         form_of(op, context.c).is_plain();
}

// How much of an answer is left to the kernel.
enum class Freedom : uint8_t { none, nan_or_number, any };

// Orders of a sum may differ from row to row, so last digits do not count.
bool differ(const Tensor& y, int64_t i, int64_t j, Freedom freedom) {
  if (freedom == Freedom::none || y.bits(i) == y.bits(j)) return false;
  if (!is_float(y.dtype())) return true;
  const double a = y.real(i), b = y.real(j);
  if (freedom == Freedom::nan_or_number) return std::isnan(a) != std::isnan(b);
  if (!std::isfinite(a) || !std::isfinite(b)) return !(std::isnan(a) && std::isnan(b));
  return std::abs(a - b) > std::max(std::abs(a), std::abs(b)) / 8;
}

const std::vector<int>& axes_of_result(const Op& op, Pass pass, size_t result) {
  return pass == Pass::forward ? op.outputs[result].axes : op.inputs[result].axes;
}

// Nothing if the kernel may not be sent so many.
std::optional<Case> copies_of(const CheckContext& context, Pass pass, int64_t slice) {
  const Op& op = *context.kernel.op;
  Sizes sizes = sizes_of(op, context.c);
  sizes[op.batch] = 1;
  const bool compiles = context.kernel.info.compiles_per_shape;
  if (footprint(op, sizes) > (compiles ? kLargestCompiledCopy : kLargestCopied))
    return std::nullopt;
  sizes[op.batch] = kCopies;
  while (sizes[op.batch] <= 4 * kCopies &&
         first_broken(context.kernel.requirements, sizes) != nullptr)
    ++sizes[op.batch];
  if (sizes[op.batch] > 4 * kCopies) return std::nullopt;
  Case c = take(op, context.c, op.batch, std::vector<int64_t>(sizes[op.batch], slice));
  if (pass == Pass::forward) c.output_grads.clear();
  if (!context.kernel.takes(c)) return std::nullopt;
  return c;
}

// `freedom(result, place, length)` is that of an element of the slice.
template <class FreedomAt>
std::optional<Verdict> check_copies(const CheckContext& context, Pass pass, int64_t slice,
                                    FreedomAt freedom) {
  const Op& op = *context.kernel.op;
  const std::optional<Case> c = copies_of(context, pass, slice);
  if (!c) return std::nullopt;
  const Sizes sizes = sizes_of(op, *c);
  const int64_t copies = sizes[op.batch];
  const Outcome outcome = context.caller.call(*c, {});
  const Tensors& results = pass == Pass::forward ? outcome.outputs : outcome.input_grads;
  for (size_t t = 0; t < results.size(); ++t) {
    const Tensor& y = results[t];
    const int64_t length = y.size() / copies;
    const Shape shape = pass == Pass::forward ? op.output_shape(t, sizes) : c->operands[t].shape();
    if (!op.has_batch(axes_of_result(op, pass, t)) || y.shape() != shape) continue;
    for (int64_t i = length; i < y.size(); ++i) {
      if (!differ(y, i % length, i, freedom(t, i % length, length))) continue;
      const auto text = [&](int64_t at) {
        return fmt::format("{} = {}", element_name(context.result_name(pass, t), y.shape(), at),
                           element_text(y, at));
      };
      return Verdict{Check::consistency, Severity::warning, kInOpenAnswer,
                     fmt::format("on {} copies of this input's slice {}, {} and {}", copies, slice,
                                 text(i % length), text(i)),
                     "either answer passes here, but equal inputs should get equal answers"};
    }
  }
  return std::nullopt;
}

// The slopes on its two sides differ by more than any rounding of a slope below 1.
bool is_kink(const CheckContext& context, const ExpectedTensor& gradient, int64_t i) {
  const Op& op = *context.kernel.op;
  const Tensor& upstream = context.c.output_grads[0];
  if (op.is_composite || !op.is_elementwise() || upstream.shape() != gradient.shape) return false;
  const double size = std::abs(upstream.real(i));
  return size >= format_of(gradient.dtype).min_normal() &&
         gradient.floats[i].high - gradient.floats[i].low > size / 4;
}

Freedom freedom_of(const CheckContext& context, Pass pass, const ExpectedTensor& expected,
                   int64_t i) {
  if (!is_float(expected.dtype)) {
    const bool is_open = expected.one_of.empty() &&
                         expected.integers[i].low == lowest_integer(expected.dtype) &&
                         expected.integers[i].high == highest_integer(expected.dtype);
    return is_open ? Freedom::any : Freedom::none;
  }
  const Allowed& y = expected.floats[i];
  if (y.is_open()) return Freedom::any;
  if (pass == Pass::backward && !expected.is_sharp(i) && is_kink(context, expected, i))
    return Freedom::any;
  return y.may_nan && y.low <= y.high ? Freedom::nan_or_number : Freedom::none;
}

std::optional<Verdict> check_open_results(const CheckContext& context, Pass pass,
                                          const Recycled<ExpectedTensor>& expected) {
  const Op& op = *context.kernel.op;
  for (size_t t = 0; t < expected.size(); ++t) {
    const bool is_sliced = op.has_batch(axes_of_result(op, pass, t));
    const int64_t size = is_sliced ? expected[t].shape.elements() : 0;
    for (int64_t i = 0; i < size; ++i) {
      if (freedom_of(context, pass, expected[t], i) == Freedom::none) continue;
      if (!can_be_copied(context) || !is_due(context)) return std::nullopt;
      const int64_t slice = i / (size / sizes_of(op, context.c)[op.batch]);
      return check_copies(context, pass, slice, [&](size_t result, int64_t place, int64_t length) {
        return freedom_of(context, pass, expected[result], slice * length + place);
      });
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Verdict> check_blind_results(const CheckContext& context, Pass pass,
                                           const Comparison& by_default) {
  if (context.kernel.op->samples) return std::nullopt;
  std::optional<Verdict> verdict = check_lost_digits(context, pass, by_default);
  return verdict ? verdict : check_open_results(context, pass, by_default.closest());
}

std::optional<Verdict> check_unspecified_results(const CheckContext& context) {
  const Op& op = *context.kernel.op;
  if (!can_be_copied(context) || !is_due(context)) return std::nullopt;
  const int64_t slices = std::min(sizes_of(op, context.c)[op.batch], kMostSlicesAsked);
  for (int64_t slice = 0; slice < slices; ++slice) {
    const Case alone = take(op, context.c, op.batch, {&slice, 1});
    if (validity_of(op, alone, context.kernel.choices.front()).demand == Demand::nothing)
      return check_copies(context, Pass::forward, slice,
                          [](size_t, int64_t, int64_t) { return Freedom::any; });
  }
  return std::nullopt;
}

}  // namespace kerf
