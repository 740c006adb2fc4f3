#pragma once

#include <string>

#include "store/json_text.h"
#include "tensor/layout.h"

namespace kerf {

// A number, or "inf", "-inf" or "nan".
Json number_json(double value);
// Keeps every bit: an unusual NaN is written as "nan:0x" and its bits.
Json element_json(const Tensor& tensor, int64_t i);
// {"dtype", "shape", "strides", "data"}, with the data flat.
Json tensor_json(const Tensor& tensor, Layout layout = Layout::contiguous);

// That form, or nested lists, or one number. Throws Error, which calls the tensor `name`.
Tensor parse_tensor(const Json& value, DType dtype, const std::string& name,
                    Layout layout = Layout::contiguous);

}  // namespace kerf
