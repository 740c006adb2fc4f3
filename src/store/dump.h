#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensor/tensor.h"

// Tensors that other programs have saved: .npy, .npz and safetensors. These throw Error.
namespace kerf {

// The contents tell the format. Of several tensors it gives the one that `key` names, or else the
// one called `name`. `hint` is as for parse_npy.
Tensor parse_dump(std::string_view bytes, const std::optional<std::string>& key,
                  const std::string& name, std::optional<DType> hint);

// From FILE or FILE:KEY. It reads no more of the file than that tensor.
Tensor read_dump(const std::string& source, const std::string& name, std::optional<DType> hint);

}  // namespace kerf
