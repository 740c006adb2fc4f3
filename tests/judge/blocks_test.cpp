// A large call is judged by blocks, and must get the verdict that it would get whole.
#include <gmock/gmock.h>

#include "frontend/lookup.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

constexpr int64_t kRows = 150'000;

// x[a, cols, b] holds b at its first column, and its sums or maxima along axis 1 are that too.
struct Large {
  explicit Large(const char* op) : c(blank_case(find_op(op), DType::f32, {1, 1})) {
    c.operands[0] = Tensor(DType::f32, {2, 2, kRows});
    c.operands[1].set_integer(0, 1);
    for (int64_t i = 0; i < y.size(); ++i) set_row(i, static_cast<double>(i % kRows));
  }

  void set_row(int64_t row, double value) {
    c.operands[0].set_real(row / kRows * 2 * kRows + row % kRows, value);
    y.set_real(row, value);
  }

  Judgement judged() const {
    FakeCaller caller([this](const Case& asked, CallOptions) {
      return asked == c ? Outcome{.outputs = {y}} : Outcome{.status = Status::unsupported};
    });
    return judge(kernel_for(c), c, caller, Scrutiny::exact);
  }

  Case c;
  Tensor y{DType::f32, {2, kRows}};
};

TEST(blocks, every_element_is_compared_and_named_as_the_kernel_has_it) {
  Large large("sum");
  const Judgement right = large.judged();
  EXPECT_EQ(label(right), "pass");
  EXPECT_EQ(right.sharp_elements, 2 * kRows);
  large.y.set_real(2 * kRows - 1, 7);
  const Verdict wrong = large.judged().verdict.value_or(Verdict());
  EXPECT_EQ(wrong.message, "y[1,149999] = 7, expected 149999");
  EXPECT_EQ(wrong.element, 2 * kRows - 1);
}

TEST(blocks, a_warning_in_one_hides_no_error_in_another) {
  Large large("sum");
  large.set_row(0, 1e-40);
  large.y.set_real(0, 0);
  EXPECT_EQ(label(large.judged()), "warning[flush]");
  large.y.set_real(kRows + 5, 5.5);
  EXPECT_EQ(label(large.judged()), "error[value]");
}

TEST(blocks, have_to_keep_to_one_convention) {
  Large large("max");
  large.set_row(0, kNaN);
  large.set_row(2 * kRows - 1, kNaN);
  EXPECT_EQ(label(large.judged()), "pass");
  large.y.set_real(2 * kRows - 1, 0);
  EXPECT_EQ(label(large.judged()), "error[consistency]");
}

TEST(blocks, a_wrong_shape_is_named) {
  Large large("sum");
  large.y.reshape({kRows, 2});
  EXPECT_THAT(large.judged().verdict.value_or(Verdict()).message, HasSubstr("has shape"));
}

}  // namespace
}  // namespace kerf::test
