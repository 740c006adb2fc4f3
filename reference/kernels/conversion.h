#pragma once

#include "kernels/calls.h"

namespace reference::conversion {

inline constexpr const char* kEveryDtype = "f16,bf16,f32,f64,i8,u8,i32,i64,bool,f8e4m3,f8e5m2";

inline bool is_integer(DLDataType dtype) {
  return dtype.code == kDLInt || dtype.code == kDLUInt || dtype.code == KERF_DL_BOOL;
}

// The range of an integer dtype.
long double lowest(DLDataType dtype);
long double highest(DLDataType dtype);

// A tensor of any dtype as long doubles, which hold them all.
std::vector<long double> read(const DLTensor& tensor);
// Floats of under 32 bits go through f32. Integers must be whole and fit i64, and wrap.
void write(const std::vector<long double>& values, const DLTensor& tensor);

KerfStatus cast(KerfCall* call);

struct Block {
  float scale;
  int32_t zero_point;
};

// The scale and zero point of each element of a quantize or dequantize call.
std::vector<Block> blocks_of(const KerfCall* call);

// y = function(x, its block, y's dtype)
KerfStatus map_blocks(KerfCall* call, float (*function)(float, Block, DLDataType));

float quantized(float x, Block block, DLDataType to);
float dequantized(float x, Block block, DLDataType to);

}  // namespace reference::conversion
