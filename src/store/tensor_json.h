#pragma once

#include <string>

#include "store/json_text.h"
#include "tensor/tensor.h"

namespace kerf {

// A number, or "inf", "-inf" or "nan".
Json number_json(double value);
// Keeps every bit: an unusual NaN is written as "nan:0x" and its bits.
Json element_json(const Tensor& tensor, int64_t i);
// {"dtype", "shape", "strides", "data"}, with the data flat.
Json tensor_json(const Tensor& tensor);

// That form, or nested lists, or one number. Throws Error, which calls the tensor `name`.
Tensor parse_tensor(const Json& value, DType dtype, const std::string& name);

}  // namespace kerf
