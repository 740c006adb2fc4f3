#include "generate/edge_values.h"

#include <cmath>
#include <limits>
#include <set>

namespace kerf {
namespace {

// Collects distinct values of one dtype, in order.
class ValueList {
 public:
  explicit ValueList(DType dtype) : scratch_(dtype, {}) {}

  void add_real(double value) {
    scratch_.set_real(0, value);
    add_bits(scratch_.bits(0));
  }
  void add_integer(int64_t value) {
    const DType dtype = scratch_.dtype();
    scratch_.set_integer(0, std::clamp(value, lowest_integer(dtype), highest_integer(dtype)));
    add_bits(scratch_.bits(0));
  }
  void add_bits(uint64_t bits) {
    if (std::find(bits_.begin(), bits_.end(), bits) == bits_.end()) bits_.push_back(bits);
  }

  Tensor tensor() const {
    Tensor values(scratch_.dtype(), {static_cast<int64_t>(bits_.size())});
    for (int64_t i = 0; i < values.size(); ++i) values.set_bits(i, bits_[i]);
    return values;
  }

 private:
  Tensor scratch_;
  std::vector<uint64_t> bits_;
};

ValueList core_list(DType dtype) {
  ValueList list(dtype);
  if (!is_float(dtype)) {
    for (const int64_t value : {0, -1, 1}) list.add_integer(value);
    list.add_integer(lowest_integer(dtype));
    list.add_integer(highest_integer(dtype));
    return list;
  }
  const FloatFormat& format = format_of(dtype);
  for (const double value : {-kInfinity, kInfinity, kNaN, 0.0, -0.0, format.max(), -format.max(),
                             format.min_normal() / 4, 1.0, -1.0}) {
    list.add_real(value);
  }
  return list;
}

void add_integer_landmarks(ValueList& list, DType dtype) {
  list.add_integer(lowest_integer(dtype) + 1);
  list.add_integer(highest_integer(dtype) - 1);
  // Where narrower integers wrap, and where floats stop holding every integer.
  for (const unsigned bits : {1U, 7U, 8U, 15U, 16U, 24U, 31U, 32U, 53U}) {
    for (const int64_t step : {-1, 0, 1}) {
      list.add_integer((int64_t{1} << bits) + step);
      list.add_integer(-(int64_t{1} << bits) - step);
    }
  }
}

void add_float_landmarks(ValueList& list, const Signature& signature, DType dtype) {
  const FloatFormat& format = format_of(dtype);
  const auto add_both_signs = [&](double value) {
    list.add_real(value);
    list.add_real(-value);
  };
  list.add_real(-kNaN);
  for (const double value :
       {format.min_subnormal(), format.below(format.min_normal()), format.min_normal(), 0.5,
        format.below(1), format.above(1), format.max() / 2, format.roundoff(),
        1 / format.roundoff(), std::sqrt(format.max()) * 2, std::sqrt(format.min_normal()) / 2,
        0x1p31, 0x1p63}) {
    add_both_signs(value);
  }
  if (signature.thresholds == nullptr) return;
  // A kernel may work in f32 whatever it stores, or take its constants from f32 code.
  for (const FloatFormat* working : {&format, &kSingle}) {
    for (const double threshold : signature.thresholds(*working)) {
      const double nearest = format.round(threshold);
      add_both_signs(format.below(nearest));
      add_both_signs(nearest);
      add_both_signs(format.above(nearest));
    }
  }
}

}  // namespace

Tensor core_values(DType dtype) { return core_list(dtype).tensor(); }

Tensor edge_values(const Signature& signature, DType dtype) {
  ValueList list = core_list(dtype);
  if (is_float(dtype)) {
    add_float_landmarks(list, signature, dtype);
  } else {
    add_integer_landmarks(list, dtype);
  }
  return list.tensor();
}

const std::vector<int64_t>& edge_lengths() {
  static const std::vector<int64_t> lengths = [] {
    std::set<int64_t> all;
    for (int64_t length = 0; length <= 18; ++length) all.insert(length);
    for (const int64_t width :
         {24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096}) {
      all.insert({width - 1, width, width + 1});
    }
    return std::vector<int64_t>(all.begin(), all.end());
  }();
  return lengths;
}

std::vector<int64_t> stray_indices(int64_t size) {
  return {size,
          -1,
          size + 1,
          -size - 1,
          int64_t{1} << 31U,
          int64_t{1} << 32U,
          std::numeric_limits<int64_t>::max(),
          std::numeric_limits<int64_t>::min()};
}

}  // namespace kerf
