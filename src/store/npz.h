#pragma once

#include <map>

#include "store/stored_array.h"

// NumPy's .npz format: a zip archive of .npy files. These throw Error.
namespace kerf {

// `key` and `fallback` are as for choose_key, and `hint` as for parse_npy.
Tensor parse_npz(std::string_view bytes, const std::optional<std::string>& key,
                 const std::string& fallback, std::optional<DType> hint);

// From the bytes of each .npy file, by its key. The same arrays give the same archive.
std::string npz_bytes(const std::map<std::string, std::string>& arrays);

}  // namespace kerf
