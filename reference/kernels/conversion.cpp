#include "kernels/conversion.h"

#include <algorithm>
#include <cmath>

namespace reference::conversion {
namespace {

template <class T>
std::vector<long double> read_as(const DLTensor& tensor) {
  const Input<T> x(tensor);
  return {x.all().begin(), x.all().end()};
}

template <class T>
void write_as(const std::vector<long double>& values, const DLTensor& tensor) {
  const Output<T> y(tensor);
  for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<T>(values[i]);
}

long double saturated(long double whole, DLDataType to) {
  return std::isnan(whole) ? 0 : std::clamp(whole, lowest(to), highest(to));
}

KerfStatus quantize(KerfCall* call) { return map_blocks(call, quantized); }
KerfStatus dequantize(KerfCall* call) { return map_blocks(call, dequantized); }

const Offers kConversionOffers(
    Kind::correct, {
                       offer("cast", "0:0", kEveryDtype, cast, nullptr,
                             "cast.fp8_overflow=nonfinite cast.out_of_range=saturate"),
                       offer("quantize", nullptr, "f16,bf16,f32", quantize, nullptr,
                             "cast.fp8_overflow=saturate quantize.ties=even quantize.range=full"),
                       offer("dequantize", nullptr, "i8,u8,f8e4m3,f8e5m2", dequantize),
                   });

}  // namespace

long double lowest(DLDataType dtype) {
  return dtype.code == kDLInt ? -std::ldexp(1.0L, dtype.bits - 1) : 0;
}

long double highest(DLDataType dtype) { return lowest(dtype) + (std::ldexp(1.0L, dtype.bits) - 1); }

std::vector<long double> read(const DLTensor& tensor) {
  if (is_integer(tensor.dtype)) return read_as<int64_t>(tensor);
  return tensor.dtype.bits == 64 ? read_as<double>(tensor) : read_as<float>(tensor);
}

void write(const std::vector<long double>& values, const DLTensor& tensor) {
  if (is_integer(tensor.dtype)) {
    write_as<int64_t>(values, tensor);
  } else if (tensor.dtype.bits == 64) {
    write_as<double>(values, tensor);
  } else {
    write_as<float>(values, tensor);
  }
}

KerfStatus cast(KerfCall* call) {
  const DLDataType from = call->inputs[0].dtype, to = call->outputs[0].dtype;
  std::vector<long double> values = read(call->inputs[0]);
  for (long double& value : values) {
    if (to.code == KERF_DL_BOOL) {
      value = value == 0 ? 0 : 1;
    } else if (is_integer(to) && !is_integer(from)) {
      value = saturated(std::trunc(value), to);
    }
  }
  write(values, call->outputs[0]);
  return KERF_OK;
}

std::vector<Block> blocks_of(const KerfCall* call) {
  const std::span<const float> scales = elements<const float>(call->inputs[1]);
  const std::span<const int32_t> zero_points = elements<const int32_t>(call->inputs[2]);
  const auto height = static_cast<size_t>(kerf_attr(call, "block_rows")->integer);
  const auto width = static_cast<size_t>(kerf_attr(call, "block_cols")->integer);
  std::vector<Block> blocks;
  for (size_t i = 0; i < extent(call->inputs[0], 0); ++i) {
    for (size_t j = 0; j < extent(call->inputs[0], 1); ++j) {
      const size_t row = height == 0 ? 0 : i / height, col = width == 0 ? 0 : j / width;
      const size_t block = row * extent(call->inputs[1], 1) + col;
      blocks.push_back({scales[block], zero_points[block]});
    }
  }
  return blocks;
}

KerfStatus map_blocks(KerfCall* call, float (*function)(float, Block, DLDataType)) {
  std::vector<long double> values = read(call->inputs[0]);
  const std::vector<Block> blocks = blocks_of(call);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = function(static_cast<float>(values[i]), blocks[i], call->outputs[0].dtype);
  }
  write(values, call->outputs[0]);
  return KERF_OK;
}

float quantized(float x, Block block, DLDataType to) {
  const float quotient = x / block.scale;
  if (is_integer(to)) {
    const float level = std::nearbyint(quotient) + static_cast<float>(block.zero_point);
    return static_cast<float>(saturated(level, to));
  }
  const float largest = to.code == KERF_DL_FLOAT8_E4M3 ? 448 : 57344;
  return std::clamp(quotient, -largest, largest);
}

float dequantized(float x, Block block, DLDataType /*to*/) {
  return (x - static_cast<float>(block.zero_point)) * block.scale;
}

}  // namespace reference::conversion
