#include "ops/layers/windows.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

namespace kerf {
namespace {

struct AxisNames {
  const char *size, *kernel, *stride, *before, *after, *dilation, *out;
};

constexpr AxisNames kLine[] = {
    {"length", "kernel", "stride", "pad_left", "pad_right", "dilation", "out_length"}};
constexpr AxisNames kPlane[] = {
    {"height", "kernel_h", "stride_h", "pad_top", "pad_bottom", "dilation_h", "out_h"},
    {"width", "kernel_w", "stride_w", "pad_left", "pad_right", "dilation_w", "out_w"}};

// One past the widest patch that vision models embed.
constexpr int64_t kLongestKernelSide = 33;

// How far the window can move along the padded axis.
std::string room(const AxisNames& axis, WindowKind kind) {
  const std::string reach = kind.dilates
                                ? fmt::format("{} * ({} - 1) - 1", axis.dilation, axis.kernel)
                                : std::string(axis.kernel);
  return fmt::format("{} + {} + {} - {}", axis.size, axis.before, axis.after, reach);
}

std::string output_size(const AxisNames& axis, WindowKind kind) {
  if (!kind.pools) return fmt::format("({}) / {} + 1", room(axis, kind), axis.stride);
  const std::string steps =
      fmt::format("({0} + ceil_mode * ({1} - 1)) / {1}", room(axis, kind), axis.stride);
  // Rounding up adds no window that starts beyond the input.
  return fmt::format("{0} + ({0} * {1} < {2} + {3})", steps, axis.stride, axis.size, axis.before);
}

void add_axis(Signature& signature, const AxisNames& axis, WindowKind kind) {
  signature.inputs[0].dims.emplace_back(axis.size);
  signature.outputs[0].dims.emplace_back(axis.out);
  signature.dims.push_back({axis.size, 1});
  signature.dims.push_back({.name = axis.kernel,
                            .min = 1,
                            .longest = kind.axes > 1 ? kLongestKernelSide : kMaxElements});
  signature.constraints.push_back(room(axis, kind) + " >= 0");
  if (kind.pools) {
    signature.constraints.push_back(
        fmt::format("{0} < {2} && {1} < {2}", axis.before, axis.after, axis.kernel));
  } else {
    signature.inputs[1].dims.emplace_back(axis.kernel);
  }
  signature.work_dims.emplace_back(axis.kernel);
  signature.production_sizes.emplace_back(axis.size, kind.axes > 1 ? 56 : 3000);
  if (!kind.pools) signature.production_sizes.emplace_back(axis.kernel, 3);
}

struct Stretch {
  int64_t first, last, size;
};

// Row-major, as far as it lies in the plane.
std::vector<int64_t> positions_in(Stretch rows, Stretch cols) {
  std::vector<int64_t> positions;
  for (int64_t i = std::max<int64_t>(rows.first, 0); i <= std::min(rows.last, rows.size - 1); ++i) {
    for (int64_t j = std::max<int64_t>(cols.first, 0); j <= std::min(cols.last, cols.size - 1); ++j)
      positions.push_back(i * cols.size + j);
  }
  return positions;
}

}  // namespace

Signature with_windows(Signature signature, WindowKind kind) {
  const auto axes = kind.axes == 1 ? std::span<const AxisNames>(kLine) : kPlane;
  std::vector<Operand> attributes;
  const auto add_attributes = [&](const char* AxisNames::* name, int64_t least,
                                  const std::vector<double>& values) {
    for (const AxisNames& axis : axes) {
      attributes.push_back({.name = axis.*name, .role = Role::size, .values = values});
      if (signature.find_dim(axis.*name) < 0) signature.dims.push_back({axis.*name, least});
    }
  };
  for (const AxisNames& axis : axes) add_axis(signature, axis, kind);
  if (kind.pools) add_attributes(&AxisNames::kernel, 1, {2, 1, 3, 4, 5, 7});
  add_attributes(&AxisNames::stride, 1,
                 kind.pools ? std::vector<double>{2, 1, 3} : std::vector<double>{1, 2, 3, 4});
  add_attributes(&AxisNames::before, 0, {0, 1, 2, 3});
  add_attributes(&AxisNames::after, 0, {0, 1, 2, 3});
  if (kind.dilates) add_attributes(&AxisNames::dilation, 1, {1, 2, 3});
  if (kind.pools) {
    attributes.push_back({.name = "ceil_mode", .role = Role::size, .values = {0, 1}});
    signature.dims.push_back({"ceil_mode", 0, 1});
    signature.production_sizes.emplace_back("channels", 64);
    signature.contracted_dim = signature.work_dims.back();
    signature.work_dims.pop_back();
  }
  signature.attributes.insert(signature.attributes.begin(), attributes.begin(), attributes.end());
  for (const AxisNames& axis : axes) {
    signature.dims.push_back({.name = axis.out, .expression = output_size(axis, kind)});
  }
  signature.batch_dim = "batch";
  return signature;
}

Windows::Windows(const Signature& signature, const Sizes& sizes) {
  const auto read = [&](const AxisNames& names) {
    const auto size = [&](const char* name) {
      const int dim = signature.find_dim(name);
      return dim < 0 ? 1 : sizes[dim];
    };
    return Axis{size(names.size),  size(names.kernel),   size(names.stride), size(names.before),
                size(names.after), size(names.dilation), size(names.out)};
  };
  const bool plane = signature.find_dim(kPlane[0].size) >= 0;
  if (plane) rows_ = read(kPlane[0]);
  cols_ = read(plane ? kPlane[1] : kLine[0]);
}

int64_t Windows::Axis::taps_within(int64_t output, int64_t from, int64_t to) const {
  int64_t count = 0;
  for (int64_t tap = 0; tap < kernel; ++tap) {
    count += int{position(output, tap) >= from && position(output, tap) < to};
  }
  return count;
}

bool Windows::Axis::has_empty_window() const {
  for (int64_t output = 0; output < out; ++output) {
    if (taps_within(output, 0, size) == 0) return true;
  }
  return false;
}

Links Windows::Axis::links() const {
  Links all;
  for (int64_t output = 0; output < out; ++output) {
    for (int64_t tap = 0; tap < kernel; ++tap) {
      const int64_t input = position(output, tap);
      if (input >= 0 && input < size) all.push_back({input, tap, output});
    }
  }
  return all;
}

int64_t Windows::padded_taps(int64_t output) const {
  return rows_.taps_within(output / cols_.out, -rows_.before, rows_.size + rows_.after) *
         cols_.taps_within(output % cols_.out, -cols_.before, cols_.size + cols_.after);
}

std::vector<Links> Windows::grouped(int64_t Link::* key, int64_t count) const {
  std::vector<Links> groups(count);
  const Links across = cols_.links();
  for (const Link& row : rows_.links()) {
    for (const Link& col : across) {
      const Link link{row.input * cols_.size + col.input, row.tap * cols_.kernel + col.tap,
                      row.output * cols_.out + col.output};
      groups[link.*key].push_back(link);
    }
  }
  return groups;
}

int Windows::tiled_axes() const {
  int axes = 0;
  for (const Axis& axis : {rows_, cols_}) {
    if (axis.stride > 1 || axis.dilation > 1 || axis.kernel > 5 || axis.kernel % 2 == 0) return 0;
    axes += axis.kernel > 1 ? 1 : 0;
  }
  return axes;
}

std::vector<int64_t> Windows::inputs_near(int64_t output) const {
  const auto along = [](const Axis& axis, int64_t at) {
    return Stretch{axis.position(at, 0) - axis.reach(),
                   axis.position(at, axis.kernel - 1) + axis.reach(), axis.size};
  };
  return positions_in(along(rows_, output / cols_.out), along(cols_, output % cols_.out));
}

std::vector<int64_t> Windows::outputs_near(int64_t input) const {
  const auto along = [](const Axis& axis, int64_t at) {
    return Stretch{at + axis.before - (axis.kernel - 1) - axis.reach(),
                   at + axis.before + axis.reach(), axis.out};
  };
  return positions_in(along(rows_, input / cols_.size), along(cols_, input % cols_.size));
}

}  // namespace kerf
