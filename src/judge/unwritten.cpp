#include "judge/checks.h"

namespace kerf {
namespace {

Recycled<int64_t> elements_with(const Tensor& tensor, uint64_t bits) {
  Recycled<int64_t> found;
  if (!tensor.contains_bits(bits)) return found;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.bits(i) == bits) found.push_back(i);
  }
  return found;
}

// What a call does with the poison in one element.
enum class Trace : uint8_t { kept, number, other };

struct Place {
  Pass pass;
  size_t result;
  int64_t element;

  Trace trace_in(const CheckContext& context, const Outcome& outcome, uint8_t poison) const {
    const Tensors& firsts = context.results(pass);
    const Tensors& results = pass == Pass::forward ? outcome.outputs : outcome.input_grads;
    if (results.size() != firsts.size() || results[result].size() != firsts[result].size())
      return Trace::other;
    const Tensor& y = results[result];
    if (y.bits(element) == poison_bits(y.dtype(), poison)) return Trace::kept;
    return is_float(y.dtype()) && !std::isnan(y.real(element)) ? Trace::number : Trace::other;
  }

  bool always_has(const CheckContext& context, uint8_t poison, Trace trace) const {
    for (int i = context.repeats(); i > 0; --i) {
      if (trace_in(context, context.caller.call(context.c, {.poison = poison}), poison) != trace)
        return false;
    }
    return true;
  }
};

// For an element that has kept the first poison. Empty if that may be the kernel's own result.
std::string fate_of(const CheckContext& context, const Place& place, Trace second) {
  if (place.always_has(context, 0, Trace::kept) && place.always_has(context, 1, second)) {
    // Adding to the first poison, a NaN, keeps its bits.
    return second == Trace::kept ? "is never written" : "depends on what its buffer held before";
  }
  // In one byte, the first poison is the usual NaN.
  const bool has_payload = size_of(context.results(place.pass)[place.result].dtype()) > 1;
  return second == Trace::kept || has_payload ? "sometimes keeps what its buffer held before" : "";
}

// The gaps hold the same poison, and a NaN keeps its bits through arithmetic.
bool has_gaps_in_an_input(const CheckContext& context) {
  for (size_t i = 0; i < context.kernel.op->inputs.size(); ++i) {
    const Tensor& x = context.c.operands[i];
    if (place(context.c.layout(i), x.shape()).extent > x.size()) return true;
  }
  return false;
}

}  // namespace

std::optional<Verdict> check_written(const CheckContext& context, Pass pass) {
  // A kernel can give the poison's bits by right, so only a second call with another one tells.
  std::optional<Outcome> again;
  const Tensors& results = context.results(pass);
  for (size_t t = 0; t < results.size(); ++t) {
    const Tensor& first = results[t];
    const uint64_t poison = poison_bits(first.dtype(), 0);
    for (const int64_t i : elements_with(first, poison)) {
      if (!again) again = context.caller.call(context.c, {.poison = 1});
      const Place place{pass, t, i};
      const Trace second = place.trace_in(context, *again, 1);
      if (second == Trace::other) continue;
      std::string fate = fate_of(context, place, second);
      if (fate.empty()) return std::nullopt;
      if (has_gaps_in_an_input(context)) fate += ", or comes from a gap in an input";
      const std::string name = context.result_name(pass, t);
      return Verdict{Check::unwritten, Severity::error, name,
                     element_name(name, first.shape(), i) + " " + fate,
                     "an output buffer arrives with arbitrary contents"};
    }
  }
  return std::nullopt;
}

}  // namespace kerf
