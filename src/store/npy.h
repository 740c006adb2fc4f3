#pragma once

#include "store/stored_array.h"

// NumPy's .npy format, versions 1 to 3.
namespace kerf {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// NumPy saves ml_dtypes' floats as bare bytes. Two of them are bf16; which 8-bit float one of them
// is, only `hint` can say. Throws Error.
Tensor parse_npy(ByteSource source, std::optional<DType> hint);

// The floats that NumPy lacks become float32, which holds them exactly.
std::string npy_bytes(const Tensor& tensor);
// A scalar string, of ASCII.
std::string npy_bytes(std::string_view text);

}  // namespace kerf
