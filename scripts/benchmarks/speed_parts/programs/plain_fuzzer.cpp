// The usual libFuzzer harness: FuzzedDataProvider, a reference in double, and a fixed tolerance.
// The environment gives OP, ROWS and COLS. It counts mismatches and goes on, so that a false alarm
// does not end a measurement.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

extern "C" {
void plain_softmax(const float* x, float* y, int64_t rows, int64_t cols);
void plain_sum(const float* x, float* y, int64_t rows, int64_t cols);
void plain_layer_norm(const float* x, const float* gamma, const float* beta, float* y, int64_t rows,
                      int64_t cols, float eps);
}

namespace {

constexpr float kRange = 10, kEps = 1e-5F;
constexpr double kTolerance = 1e-3;

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  if (value != nullptr) return value;
  std::fprintf(stderr, "set %s\n", name);
  std::exit(2);
}

void fill(std::vector<float>& values, FuzzedDataProvider& data) {
  for (float& value : values) value = data.ConsumeFloatingPointInRange(-kRange, kRange);
}

// Its buffers last from case to case.
class Harness {
 public:
  ~Harness() {
    std::printf("{\"cases\": %" PRId64 ", \"elements\": %" PRId64 ", \"mismatches\": %" PRId64
                ", \"bytes\": %zu}\n",
                cases_, cases_ * static_cast<int64_t>(y_.size()), mismatches_, bytes_);
  }

  void test(FuzzedDataProvider data) {
    bytes_ += data.remaining_bytes();
    fill(x_, data);
    if (op_ == "softmax") {
      softmax();
    } else if (op_ == "sum") {
      sum();
    } else {
      fill(gamma_, data);
      fill(beta_, data);
      layer_norm();
    }
    const auto is_close = [](float result, double expected) {
      return std::abs(result - expected) <= kTolerance * (1 + std::abs(expected));
    };
    ++cases_;
    if (!std::equal(y_.begin(), y_.end(), expected_.begin(), is_close)) ++mismatches_;
  }

 private:
  std::span<const float> row(int64_t i) const { return std::span(x_).subspan(i * cols_, cols_); }
  double sum_of_row(int64_t i) const { return std::reduce(row(i).begin(), row(i).end(), 0.0); }

  void softmax() {
    plain_softmax(x_.data(), y_.data(), rows_, cols_);
    for (int64_t i = 0; i < rows_; ++i) {
      const std::span<const float> x = row(i);
      double* expected = &expected_[i * cols_];
      const double largest = *std::max_element(x.begin(), x.end());
      double total = 0;
      for (int64_t j = 0; j < cols_; ++j) total += expected[j] = std::exp(x[j] - largest);
      for (int64_t j = 0; j < cols_; ++j) expected[j] /= total;
    }
  }

  void sum() {
    plain_sum(x_.data(), y_.data(), rows_, cols_);
    for (int64_t i = 0; i < rows_; ++i) expected_[i] = sum_of_row(i);
  }

  void layer_norm() {
    plain_layer_norm(x_.data(), gamma_.data(), beta_.data(), y_.data(), rows_, cols_, kEps);
    for (int64_t i = 0; i < rows_; ++i) {
      const std::span<const float> x = row(i);
      const double mean = sum_of_row(i) / static_cast<double>(cols_);
      double squares = 0;
      for (const float value : x) squares += (value - mean) * (value - mean);
      const double scale = 1 / std::sqrt(squares / static_cast<double>(cols_) + kEps);
      for (int64_t j = 0; j < cols_; ++j)
        expected_[i * cols_ + j] = (x[j] - mean) * scale * gamma_[j] + beta_[j];
    }
  }

  std::string_view op_ = setting("OP");
  int64_t rows_ = std::strtoll(setting("ROWS"), nullptr, 10);
  int64_t cols_ = std::strtoll(setting("COLS"), nullptr, 10);
  std::vector<float> x_ = std::vector<float>(rows_ * cols_);
  std::vector<float> gamma_ = std::vector<float>(cols_), beta_ = gamma_;
  std::vector<float> y_ = std::vector<float>(op_ == "sum" ? rows_ : x_.size());
  std::vector<double> expected_ = std::vector<double>(y_.size());
  int64_t cases_ = 0, mismatches_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Harness harness;
  harness.test({data, size});
  return 0;
}
