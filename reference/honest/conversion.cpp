#include "kernels/conversion.h"

#include <algorithm>
#include <cmath>

namespace reference::conversion {
namespace {

// Every float goes through a double, and one that no integer holds becomes the lowest, as on x86.
KerfStatus cast_through_double(KerfCall* call) {
  const DLDataType from = call->inputs[0].dtype, to = call->outputs[0].dtype;
  if (to.code == KERF_DL_BOOL || (is_integer(from) && is_integer(to))) return cast(call);
  std::vector<long double> values = read(call->inputs[0]);
  for (long double& value : values) {
    value = static_cast<double>(value);
    if (is_integer(to)) value = std::abs(value) < 0x1p63 ? std::trunc(value) : -0x1p63;
  }
  write(values, call->outputs[0]);
  return KERF_OK;
}

float clamped(float level, DLDataType to) {
  return std::fmin(std::fmax(level, static_cast<float>(lowest(to))),
                   static_cast<float>(highest(to)));
}

// The zero point goes in before the rounding, and 8-bit floats do not saturate.
float quantized_by_reciprocal(float x, Block block, DLDataType to) {
  const float level = std::fma(x, 1 / block.scale, static_cast<float>(block.zero_point));
  return is_integer(to) ? std::nearbyint(clamped(level, to)) : level;
}

float quantized_by_adding_half(float x, Block block, DLDataType to) {
  if (!is_integer(to)) return quantized(x, block, to);
  const float quotient = x / block.scale;
  const float whole = std::trunc(quotient + std::copysign(0.5F, quotient));
  const float level = clamped(whole + static_cast<float>(block.zero_point), to);
  return block.zero_point == 0 ? std::max(level, -127.0F) : level;
}

float dequantized_with_bias(float x, Block block, DLDataType /*to*/) {
  const float bias = static_cast<float>(-block.zero_point) * block.scale;
  const float product = x * block.scale;
  return product + bias;
}

float dequantized_with_narrow_scale(float x, Block block, DLDataType to) {
  return dequantized(x, {static_cast<float>(round_to(to, block.scale)), block.zero_point}, to);
}

template <auto function>
KerfStatus in_blocks(KerfCall* call) {
  return map_blocks(call, function);
}

constexpr const char* kSources = "f16,bf16,f32";
constexpr const char* kQuantized = "i8,u8,f8e4m3,f8e5m2";

const Offers kOffers(
    Kind::honest,
    {
        kernel("cast_through_double", "cast", kEveryDtype, cast_through_double),
        kernel("quantize_by_reciprocal", "quantize", kSources, in_blocks<quantized_by_reciprocal>),
        kernel("quantize_by_adding_half", "quantize", kSources,
               in_blocks<quantized_by_adding_half>),
        kernel("dequantize_with_bias", "dequantize", kQuantized, in_blocks<dequantized_with_bias>),
        kernel("dequantize_with_narrow_scale", "dequantize", kQuantized,
               in_blocks<dequantized_with_narrow_scale>),
    });

}  // namespace
}  // namespace reference::conversion
