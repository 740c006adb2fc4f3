#include "store/npy.h"

#include <fmt/format.h>

#include <bit>
#include <map>

#include "numeric/error.h"
#include "numeric/number_text.h"

namespace kerf {
namespace {

// NumPy itself reads none longer than 10,000 bytes unless it is told to.
constexpr uint32_t kLongestHeader = 1U << 16U;
constexpr size_t kHeaderAlignment = 64;

const std::map<std::string_view, DType>& type_codes() {
  static const std::map<std::string_view, DType> codes = {
      {"f2", DType::f16}, {"f4", DType::f32}, {"f8", DType::f64}, {"i1", DType::i8},
      {"u1", DType::u8},  {"i4", DType::i32}, {"i8", DType::i64}, {"b1", DType::boolean}};
  return codes;
}

std::string take_text(ByteSource& source, size_t size) {
  std::string text(size, '\0');
  source.read(std::as_writable_bytes(std::span(text)));
  return text;
}

Error malformed(std::string_view key) {
  return Error{fmt::format("its header has no proper '{}'; save it again with numpy.save", key)};
}

std::string_view without_padding(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// The header is a Python dict with three keys. This is all that follows one of them.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t at =
      std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  const std::string_view rest =
      at == std::string_view::npos ? "" : without_padding(header.substr(at + key.size() + 2));
  if (!rest.starts_with(':')) throw malformed(key);
  return without_padding(rest.substr(1));
}

std::vector<int64_t> parse_sizes(std::string_view text) {
  const size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) throw malformed("shape");
  std::vector<int64_t> sizes;
  for (text = without_padding(text.substr(1, end - 1)); !text.empty();) {
    const size_t comma = std::min(text.find(','), text.size());
    std::string_view digits = without_padding(text.substr(0, comma));
    if (digits.ends_with('L')) digits.remove_suffix(1);  // from Python 2
    const std::optional<int64_t> size = parse_integer(digits);
    if (!size || *size < 0) throw malformed("shape");
    sizes.push_back(*size);
    text = without_padding(text.substr(std::min(comma + 1, text.size())));
  }
  return sizes;
}

void parse_type(std::string_view text, std::optional<DType> hint, StoredArray& stored) {
  if (text.starts_with('[')) throw Error("it is an array of records; save one field of it");
  const size_t end = text.empty() ? std::string_view::npos : text.find(text[0], 1);
  if (end == std::string_view::npos || text.find_first_of("'\"") != 0) throw malformed("descr");
  std::string_view code = text.substr(1, end - 1);
  stored.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (type_codes().contains(code)) {
    stored.dtype = type_codes().at(code);
  } else if (code == "i2" || code == "u2" || code == "u4" || code == "u8") {
    stored.hold_integers(code[1] - '0', code[0] == 'i');
  } else if (code == "V2" || code == "f1") {
    stored.dtype = code == "V2" ? DType::bf16 : DType::f8e5m2;
  } else if (code == "V1" && hint && is_float8(*hint)) {
    stored.dtype = *hint;
  } else if (code == "V1") {
    throw Error("it does not say which 8-bit float it holds; give --dtype f8e4m3 or f8e5m2");
  } else {
    throw Error(
        fmt::format("its dtype is '{}'; save real floats of up to 64 bits, integers or bools",
                    printable(code.substr(0, 20))));
  }
}

std::string with_header(std::string_view code, const Shape& shape,
                        std::span<const std::byte> data) {
  std::string sizes;
  for (const int64_t size : shape) sizes += fmt::format("{},", size);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", code, sizes);
  const size_t before = kNpyMagic.size() + 4;
  header.append(kHeaderAlignment - 1 - (before + header.size()) % kHeaderAlignment, ' ') += '\n';
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xffU), static_cast<char>(header.size() >> 8U)};
  bytes += header;
  if (!data.empty()) bytes.append(reinterpret_cast<const char*>(data.data()), data.size());
  return bytes;
}

}  // namespace

Tensor parse_npy(ByteSource source, std::optional<DType> hint) {
  const std::string start = take_text(source, kNpyMagic.size() + 2);
  if (!start.starts_with(kNpyMagic)) throw Error("it is no .npy array");
  const auto version = static_cast<uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    throw Error(fmt::format("it has .npy version {}, and kerf reads 1 to 3", version));
  static_assert(std::endian::native == std::endian::little);
  uint32_t length = 0;
  source.read(std::as_writable_bytes(std::span(&length, 1)).first(version == 1 ? 2 : 4));
  if (length > kLongestHeader)
    throw Error(fmt::format("its header is longer than kerf's limit of {} bytes", kLongestHeader));
  const std::string header = take_text(source, length);

  StoredArray stored{.sizes = parse_sizes(after_key(header, "shape"))};
  parse_type(after_key(header, "descr"), hint, stored);
  const std::string_view order = after_key(header, "fortran_order");
  stored.column_major = order.starts_with("True");
  if (!stored.column_major && !order.starts_with("False")) throw malformed("fortran_order");
  return read_array(stored, source);
}

std::string npy_bytes(const Tensor& tensor) {
  for (const auto& [code, dtype] : type_codes()) {
    if (dtype == tensor.dtype()) return with_header(code, tensor.shape(), tensor.bytes());
  }
  Tensor wide(DType::f32, tensor.shape());
  for (int64_t i = 0; i < wide.size(); ++i) wide.set_real(i, tensor.real(i));
  return npy_bytes(wide);
}

std::string npy_bytes(std::string_view text) {
  std::u32string letters(text.begin(), text.end());
  if (letters.empty()) letters += U'\0';
  return with_header(fmt::format("U{}", letters.size()), {}, std::as_bytes(std::span(letters)));
}

}  // namespace kerf
