#include "store/safetensors.h"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "numeric/error.h"

namespace kerf {
namespace {

using Header = nlohmann::json;

// The format's own limit.
constexpr uint64_t kLongestJsonHeader = 100'000'000;
constexpr int kDeepestHeader = 4;

Error not_safetensors(std::string_view what) {
  return Error{fmt::format("its safetensors header {}; save it again", what)};
}

std::vector<int64_t> whole_numbers(const Header& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array())
    throw not_safetensors(fmt::format("lacks a {}", key));
  std::vector<int64_t> numbers;
  for (const Header& item : *list) {
    if (!item.is_number_unsigned() || item.get<uint64_t>() > INT64_MAX)
      throw not_safetensors(fmt::format("has an impossible {}", key));
    numbers.push_back(item.get<int64_t>());
  }
  return numbers;
}

void parse_type(const std::string& name, StoredArray& stored) {
  const std::map<std::string, DType> plain = {
      {"F16", DType::f16},     {"BF16", DType::bf16},      {"F32", DType::f32},
      {"F64", DType::f64},     {"F8_E4M3", DType::f8e4m3}, {"F8_E5M2", DType::f8e5m2},
      {"BOOL", DType::boolean}};
  if (plain.contains(name)) {
    stored.dtype = plain.at(name);
    return;
  }
  for (const size_t size : {1, 2, 4, 8}) {
    if (name != fmt::format("I{}", 8 * size) && name != fmt::format("U{}", 8 * size)) continue;
    stored.hold_integers(size, name[0] == 'I');
    return;
  }
  throw Error(fmt::format("its dtype is '{}', which kerf does not have; save it as F32",
                          printable(name.substr(0, 20))));
}

}  // namespace

bool looks_like_safetensors(std::string_view bytes) {
  // No header is as long as 2^32.
  return bytes.size() > sizeof(uint64_t) && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Tensor parse_safetensors(std::string_view bytes, const std::optional<std::string>& key,
                         const std::string& fallback) {
  uint64_t length = 0;
  source_of(bytes).read(std::as_writable_bytes(std::span(&length, 1)));
  bytes.remove_prefix(sizeof length);
  if (length > std::min<uint64_t>(bytes.size(), kLongestJsonHeader))
    throw not_safetensors("is cut short");
  const auto shallow = [](int depth, Header::parse_event_t /*event*/, const Header& /*parsed*/) {
    if (depth > kDeepestHeader) throw not_safetensors("is nested too deeply");
    return true;
  };
  const Header header = Header::parse(bytes.substr(0, length), shallow, false);
  if (!header.is_object()) throw not_safetensors("is no JSON object");
  std::vector<std::string> names;
  for (const auto& item : header.items()) {
    if (item.key() != "__metadata__") names.push_back(item.key());
  }

  const Header& entry = header[choose_key(names, key, fallback)];
  StoredArray stored{.sizes = whole_numbers(entry, "shape")};
  if (!entry.contains("dtype") || !entry["dtype"].is_string())
    throw not_safetensors("lacks a dtype");
  parse_type(entry["dtype"].get<std::string>(), stored);
  const std::vector<int64_t> ends = whole_numbers(entry, "data_offsets");
  const std::string_view data = bytes.substr(length);
  if (ends.size() != 2 || ends[0] > ends[1])
    throw not_safetensors("has an impossible data_offsets");
  if (ends[1] > std::ssize(data)) throw Error("it is cut short; save it again");
  ByteSource source = source_of(data.substr(ends[0], ends[1] - ends[0]));
  return read_array(stored, source);
}

}  // namespace kerf
