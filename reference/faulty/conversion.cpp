#include "kernels/conversion.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace reference::conversion {
namespace {

// Adds half a unit to the bits and drops the low ones, so ties go away from zero.
KerfStatus cast_bf16_ties_away(KerfCall* call) {
  const std::span<const float> x = elements<const float>(call->inputs[0]);
  const std::span<uint16_t> y = elements<uint16_t>(call->outputs[0]);
  for (size_t i = 0; i < x.size(); ++i) {
    const uint32_t bits = std::bit_cast<uint32_t>(x[i]) + (std::isnan(x[i]) ? 0 : 0x8000);
    y[i] = static_cast<uint16_t>(bits >> 16U);
  }
  return KERF_OK;
}

// E5M2 is the top byte of an f16, so this saturates, goes through one, and rounds twice.
KerfStatus cast_e5m2_through_f16(KerfCall* call) {
  std::vector<long double> values = read(call->inputs[0]);
  for (long double& value : values) {
    value = round_to({kDLFloat, 16, 1}, std::clamp(static_cast<double>(value), -57344.0, 57344.0));
  }
  write(values, call->outputs[0]);
  return KERF_OK;
}

// One generic path through float, which has too few bits for an i32.
KerfStatus cast_through_float(KerfCall* call) {
  std::vector<long double> values = read(call->inputs[0]);
  for (long double& value : values) value = static_cast<float>(value);
  write(values, call->outputs[0]);
  return KERF_OK;
}

// Converts to int32 before it clamps, and what does not fit that becomes its lowest number.
float quantized_clamped_late(float x, Block block, DLDataType to) {
  const bool wraps = is_integer(to) && std::isfinite(x) && x / block.scale >= 0x1p31F;
  return wraps ? static_cast<float>(lowest(to)) : quantized(x, block, to);
}

// Clamps to the integer's range before the zero point is added.
float quantized_clamped_early(float x, Block block, DLDataType to) {
  if (!is_integer(to)) return quantized(x, block, to);
  return quantized(x, {block.scale, 0}, to) + static_cast<float>(block.zero_point);
}

// The difference stays in eight bits.
float dequantized_narrow_difference(float x, Block block, DLDataType /*to*/) {
  const auto difference = static_cast<int8_t>(static_cast<int>(x) - block.zero_point);
  return static_cast<float>(difference) * block.scale;
}

// Counts only whole blocks, so a row's last, partial one takes the scale before it.
KerfStatus dequantize_partial_block(KerfCall* call) {
  std::vector<long double> values = read(call->inputs[0]);
  const std::vector<Block> blocks = blocks_of(call);
  const size_t cols = extent(call->inputs[0], 1);
  const auto width = static_cast<size_t>(kerf_attr(call, "block_cols")->integer);
  const size_t covered = width == 0 || width > cols ? cols : cols / width * width;
  for (size_t i = 0; i < values.size(); ++i) {
    const Block block = blocks[i - i % cols + std::min(i % cols, covered - 1)];
    values[i] = dequantized(static_cast<float>(values[i]), block, call->outputs[0].dtype);
  }
  write(values, call->outputs[0]);
  return KERF_OK;
}

template <auto function>
KerfStatus in_blocks(KerfCall* call) {
  return map_blocks(call, function);
}

KerfKernel with_fixed(const char* attributes, KerfKernel faulty) {
  faulty.fixed_attrs = attributes;
  return faulty;
}

const Offers kConversionOffers(
    Kind::faulty,
    {
        with_fixed("to=bf16", kernel("cast_bf16_ties_away", "cast", "f32", cast_bf16_ties_away)),
        with_fixed("to=f8e5m2",
                   kernel("cast_e5m2_through_f16", "cast", "f32", cast_e5m2_through_f16)),
        with_fixed("to=f64", kernel("cast_through_float", "cast", "i32", cast_through_float)),
        kernel("quantize_clamped_late", "quantize", "f32", in_blocks<quantized_clamped_late>),
        kernel("quantize_clamped_early", "quantize", "f16", in_blocks<quantized_clamped_early>),
        kernel("dequantize_narrow_difference", "dequantize", "i8",
               in_blocks<dequantized_narrow_difference>),
        kernel("dequantize_partial_block", "dequantize", "u8", dequantize_partial_block),
    });

}  // namespace
}  // namespace reference::conversion
