// The usual libFuzzer harness: FuzzedDataProvider, a reference in double, and a fixed tolerance.
// The environment gives OP, ROWS, COLS and BACKWARD. It counts mismatches and goes on, so that a
// false alarm does not end a measurement.
#include <fuzzer/FuzzedDataProvider.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "plain_ops.h"

extern "C" void plain_run(size_t op, const plain::Call<float>* call);

namespace {

constexpr float kRange = 10;
constexpr double kTolerance = 1e-3;

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  if (value != nullptr) return value;
  std::fprintf(stderr, "set %s\n", name);
  std::exit(2);
}

size_t chosen_op() {
  const auto& ops = plain::kOps<double>;
  const std::string_view name = setting("OP");
  return std::ranges::find(ops, name, &plain::Op<double>::name) - ops;
}

// One tensor, for the kernel and for the reference.
struct Twice {
  explicit Twice(int64_t size) : narrow(size), wide(size) {}

  void fill(FuzzedDataProvider& data) {
    for (size_t i = 0; i < narrow.size(); ++i)
      wide[i] = narrow[i] = data.ConsumeFloatingPointInRange(-kRange, kRange);
  }
  bool agrees() const {
    return std::ranges::equal(narrow, wide, [](float result, double expected) {
      return std::abs(result - expected) <= kTolerance * (1 + std::abs(expected));
    });
  }

  std::vector<float> narrow;
  std::vector<double> wide;
};

// Its buffers last from case to case.
class Harness {
 public:
  Harness() {
    for (const plain::Size size : op_.inputs) {
      x_.emplace_back(plain::count_of(size, rows_, cols_));
      dx_.emplace_back(backward_ ? plain::count_of(size, rows_, cols_) : 0);
    }
  }
  ~Harness() {
    std::printf("{\"cases\": %" PRId64 ", \"elements\": %zu, \"mismatches\": %" PRId64 "}\n",
                cases_, elements_, mismatches_);
  }

  void test(FuzzedDataProvider data) {
    for (Twice& x : x_) x.fill(data);
    run(false);
    bool agrees = y_.agrees();
    elements_ += y_.wide.size();
    if (backward_) {
      dy_.fill(data);
      run(true);
      for (const Twice& dx : dx_) {
        agrees &= dx.agrees();
        elements_ += dx.wide.size();
      }
    }
    ++cases_;
    if (!agrees) ++mismatches_;
  }

 private:
  template <class T>
  plain::Call<T> call_on(std::vector<T> Twice::* side, bool backward) {
    plain::Call<T> call{
        rows_, cols_, {}, (y_.*side).data(), backward ? (dy_.*side).data() : nullptr};
    for (size_t i = 0; i < x_.size(); ++i) {
      call.x[i] = (x_[i].*side).data();
      call.dx[i] = (dx_[i].*side).data();
    }
    return call;
  }

  void run(bool backward) {
    const plain::Call<float> narrow = call_on(&Twice::narrow, backward);
    plain_run(number_, &narrow);
    op_.run(call_on(&Twice::wide, backward));
  }

  size_t number_ = chosen_op();
  const plain::Op<double>& op_ = plain::kOps<double>[number_];
  int64_t rows_ = std::strtoll(setting("ROWS"), nullptr, 10);
  int64_t cols_ = std::strtoll(setting("COLS"), nullptr, 10);
  bool backward_ = *setting("BACKWARD") == '1';
  std::vector<Twice> x_, dx_;
  Twice y_{plain::count_of(op_.output, rows_, cols_)}, dy_ = y_;
  int64_t cases_ = 0, mismatches_ = 0;
  size_t elements_ = 0;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Harness harness;
  harness.test({data, size});
  return 0;
}
