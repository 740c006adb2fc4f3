#pragma once

#include <algorithm>

#include "judge/glance.h"
#include "numeric/lanes.h"

// What the glances share.
namespace kerf::lanes {

// Doubles with room to the end of their last Lanes.
class Row {
 public:
  explicit Row(int64_t size)
      : size_(size), values_(static_cast<double*>(take_block(padded(size) * sizeof(double)))) {
    std::fill_n(values_ + padded(size) - kWidth, kWidth, 0);
  }
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;
  ~Row() { recycle_block(values_, padded(size_) * sizeof(double)); }

  int64_t size() const { return size_; }
  double& operator[](int64_t i) const { return values_[i]; }
  KERF_INLINED Lanes at(int64_t i) const { return load(values_ + i); }
  KERF_INLINED void set(int64_t i, Lanes x) const { store(values_ + i, x); }
  // Which lanes from `i` on hold elements.
  KERF_INLINED Mask live(int64_t i) const { return first_lanes(size_ - i); }

  void read(const Tensor& tensor, int64_t first = 0, int64_t stride = 1) const {
    tensor.get_reals(first, stride, {values_, static_cast<size_t>(size_)});
  }
  void read(const Tensor& tensor, const Slices& rows, int64_t row) const {
    read(tensor, rows.stride == 1 ? row * rows.length : rows.element(row, 0), rows.stride);
  }
  bool all_nan() const {
    return std::all_of(values_, values_ + size_, [](double x) { return std::isnan(x); });
  }

 private:
  int64_t size_;
  double* values_;
};

// Holds stored results against ideal values.
class Score {
 public:
  KERF_INLINED explicit Score(const FloatFormat& format)
      : roundoff_(format.roundoff()),
        min_normal_(format.min_normal()),
        overflow_(format.max() + format.ulp(format.max()) / 2) {}

  // A result passes if a number within `radius` of the ideal rounds to it, or if it is the ideal
  // itself, which may be NaN or infinite. The oracle's own interval is `half_width` to each side.
  KERF_INLINED void add(Mask live, Lanes got, Lanes ideal, Lanes radius, Lanes half_width) {
    const Lanes size = abs(ideal), error = abs(got - ideal);
    // Half of the narrower gap beside the result.
    const Lanes rounding = max(splat(min_normal_), binade(got * (1 - 0x1p-30))) * roundoff_;
    const Mask near = error < radius + rounding;
    const Mask beyond = (size + radius > overflow_) & (got == ideal * kInfinity);
    const Mask special = beyond | (is_nan(got) & is_nan(ideal));
    failed_ |= live & ~(near | special);
    // An interval that reaches from numbers to infinity is blind.
    const Mask straddles = (size + half_width >= overflow_) & (size - half_width < overflow_);
    const Mask narrow = half_width <= max(splat(min_normal_), size * 0.125);
    sharp_ += live & ~straddles & (special | narrow);
    worst_ = max(worst_, where(live & near, error / (max(radius, error) + rounding)));
  }
  KERF_INLINED void require(Mask live, Mask holds) { failed_ |= live & ~holds; }
  // For elements that the caller has cleared itself, and that have one answer.
  void add_exact(int64_t elements) { exact_ += elements; }

  KERF_INLINED bool has_failed() const { return any(failed_); }
  // Drops the failures so far, for a caller that has an excuse for them.
  KERF_INLINED void excuse() {
    failed_ = Mask{};
    excused_ = true;
  }
  KERF_INLINED Glance result() const {
    return {!has_failed(), excused_, exact_ + count(sharp_), largest(worst_)};
  }

 private:
  double roundoff_, min_normal_;
  double overflow_;  // what lies beyond this rounds to infinity
  Mask failed_{}, sharp_{};
  Lanes worst_{};
  int64_t exact_ = 0;
  bool excused_ = false;
};

}  // namespace kerf::lanes
