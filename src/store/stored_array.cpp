#include "store/stored_array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "numeric/error.h"
#include "tensor/layout.h"

namespace kerf {
namespace {

constexpr size_t kMostKeysListed = 8;

size_t element_size(const StoredArray& stored) {
  return stored.narrow_size > 0 ? stored.narrow_size : size_of(stored.dtype);
}

// The stored elements lie packed at the front, so the last goes first.
void widen(const StoredArray& stored, Tensor& tensor) {
  const size_t size = stored.narrow_size, spare = 64 - 8 * size;
  for (int64_t i = tensor.size(); i-- > 0;) {
    uint64_t bits = 0;
    std::memcpy(&bits, &tensor.bytes()[i * size], size);
    const int64_t value = stored.is_unsigned ? static_cast<int64_t>(bits)
                                             : static_cast<int64_t>(bits << spare) >> spare;
    if (stored.is_unsigned && value < 0)
      throw Error(fmt::format("it holds {}, and kerf's integers end at 2^63 - 1", bits));
    tensor.set_integer(i, value);
  }
}

Tensor in_row_major_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  const Placement placement = place(Layout::transposed, shape);
  Tensor tensor(stored.dtype(), shape);
  std::array<int64_t, kMaxRank> at{};
  for (int64_t i = 0, from = 0, size = tensor.size(); i < size; ++i) {
    tensor.set_bits(i, stored.bits(from));
    for (int axis = shape.rank(); axis-- > 0; at[axis] = 0) {
      from += placement.strides[axis];
      if (++at[axis] < shape[axis]) break;
      from -= shape[axis] * placement.strides[axis];
    }
  }
  return tensor;
}

}  // namespace

void ByteSource::read(std::span<std::byte> into) {
  if (into.size() > size) throw Error("it is cut short; save it again");
  size -= into.size();
  if (!into.empty()) read_next(into);
}

ByteSource source_of(std::string_view bytes) {
  return {bytes.size(), [rest = bytes](std::span<std::byte> into) mutable {
            rest.remove_prefix(rest.copy(reinterpret_cast<char*>(into.data()), into.size()));
          }};
}

void StoredArray::hold_integers(size_t size, bool is_signed) {
  is_unsigned = !is_signed;
  if (size == 1) {
    dtype = is_signed ? DType::i8 : DType::u8;
    return;
  }
  dtype = size == 2 || (size == 4 && is_signed) ? DType::i32 : DType::i64;
  narrow_size = size == 2 || is_unsigned ? size : 0;
}

uint64_t StoredArray::bytes() const {
  if (sizes.size() > kMaxRank)
    throw Error(fmt::format("it has {} axes, and kerf's limit is {}", sizes.size(), kMaxRank));
  // An empty tensor's other sizes count too, since they are looped over.
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (size < 0 || size > kMaxDumpedElements / product) {
      throw Error(fmt::format("its shape [{}] is beyond kerf's limit of {} elements; dump a slice",
                              fmt::join(sizes, ", "), kMaxDumpedElements));
    }
    product *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : product * element_size(*this);
}

Tensor read_array(const StoredArray& stored, ByteSource& source) {
  const uint64_t bytes = stored.bytes();
  if (bytes != source.size) {
    throw Error(fmt::format("its shape [{}] needs {} bytes, and it holds {}; save it again",
                            fmt::join(stored.sizes, ", "), bytes, source.size));
  }
  Shape shape;
  for (const int64_t size : stored.sizes) shape.push_back(size);
  Tensor tensor(stored.dtype, shape);
  const std::span<std::byte> packed = tensor.bytes().first(bytes);
  source.read(packed);
  const size_t size = element_size(stored);
  for (size_t at = 0; stored.big_endian && at < bytes; at += size)
    std::ranges::reverse(packed.subspan(at, size));
  if (stored.narrow_size > 0) widen(stored, tensor);
  if (stored.dtype == DType::boolean) {
    for (std::byte& flag : packed) flag = flag == std::byte{0} ? flag : std::byte{1};
  }
  if (stored.column_major && shape.rank() > 1) return in_row_major_order(tensor);
  return tensor;
}

std::string choose_key(const std::vector<std::string>& names, const std::optional<std::string>& key,
                       const std::string& fallback) {
  if (names.empty()) throw Error("it holds no tensor");
  if (!key && names.size() == 1) return names.front();
  const std::string wanted = key.value_or(fallback);
  if (std::ranges::count(names, wanted) > 0) return wanted;
  std::vector<std::string> listed;
  for (size_t i = 0; i < std::min(names.size(), kMostKeysListed); ++i)
    listed.push_back(printable(names[i].substr(0, 200)));
  throw Error(fmt::format("it has no tensor '{}'; write FILE:KEY with one of its {}: {}{}",
                          printable(wanted), names.size(), fmt::join(listed, ", "),
                          names.size() > listed.size() ? ", ..." : ""));
}

}  // namespace kerf
