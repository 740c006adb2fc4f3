#include <fmt/format.h>
#include <fmt/ranges.h>

#include "numeric/number_text.h"
#include "tensor/tensor.h"

namespace kerf {
namespace {

constexpr size_t kLongestRun = 9;
constexpr size_t kMostItems = 18;

// Writes a run of equal items as "0 (512 times)", and drops the middle of a long list.
std::string abridged(const std::vector<std::string>& items) {
  std::vector<std::string> shown;
  for (size_t start = 0, end = 0; start < items.size(); start = end) {
    while (end < items.size() && items[end] == items[start]) ++end;
    if (end - start > kLongestRun) {
      shown.push_back(fmt::format("{} ({} times)", items[start], end - start));
    } else {
      shown.insert(shown.end(), end - start, items[start]);
    }
  }
  if (shown.size() > kMostItems) {
    shown.erase(shown.begin() + kMostItems / 2, shown.end() - kMostItems / 4);
    shown[kMostItems / 2 - 1] = "...";
  }
  return fmt::format("[{}]", fmt::join(shown, ", "));
}

std::string nested_text(const Tensor& tensor, int axis, int64_t first) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) return element_text(tensor, first);
  std::vector<std::string> items;
  items.reserve(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i) {
    items.push_back(nested_text(tensor, axis + 1, first + i * shape.stride(axis)));
  }
  return abridged(items);
}

}  // namespace

std::string to_text(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

std::string element_text(const Tensor& tensor, int64_t i) {
  if (is_float(tensor.dtype())) return shortest_text(tensor.real(i), format_of(tensor.dtype()));
  return std::to_string(tensor.integer(i));
}

std::string element_name(std::string_view tensor_name, const Shape& shape, int64_t i) {
  if (shape.rank() == 0) return std::string(tensor_name);
  std::vector<int64_t> coordinates(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) coordinates[axis] = shape.coordinate(i, axis);
  return fmt::format("{}[{}]", tensor_name, fmt::join(coordinates, ","));
}

std::string to_text(const Tensor& tensor) {
  std::string text = nested_text(tensor, 0, 0);
  const bool shape_is_hidden =
      (tensor.size() == 0 && tensor.shape().rank() > 1) || text.find("...") != std::string::npos;
  if (shape_is_hidden) text += " of shape " + to_text(tensor.shape());
  return text;
}

}  // namespace kerf
