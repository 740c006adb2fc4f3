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
      const Tensors& seconds = pass == Pass::forward ? again->outputs : again->input_grads;
      if (seconds.size() != results.size() || seconds[t].size() != first.size())
        return std::nullopt;
      const bool untouched = seconds[t].bits(i) == poison_bits(first.dtype(), 1);
      // Adding to the first poison, a NaN, keeps its bits.
      const bool added_to = is_float(first.dtype()) && !std::isnan(seconds[t].real(i));
      if (!untouched && !added_to) continue;
      const std::string name = context.result_name(pass, t);
      return Verdict{
          Check::unwritten, Severity::error, name,
          element_name(name, first.shape(), i) +
              (untouched ? " is never written" : " depends on what its buffer held before"),
          "an output buffer arrives with arbitrary contents"};
    }
  }
  return std::nullopt;
}

}  // namespace kerf
