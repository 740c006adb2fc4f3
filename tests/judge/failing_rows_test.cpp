// Only failing rows climb the ladder, and their elements keep the places that the kernel gave them.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

Verdict on_sums(const std::string& inputs, const Outcome& outcome, const std::string& dy = "") {
  const Case c = dy.empty() ? typed("sum", inputs) : with_upstream(typed("sum", inputs), dy);
  FakeCaller caller([&](const Case& asked, CallOptions) {
    return asked == c ? outcome : Outcome{.status = Status::unsupported};
  });
  return judge(kernel_for(c), c, caller, Scrutiny::screen).verdict.value_or(Verdict());
}

TEST(failing_rows, an_error_is_named_beside_a_row_that_a_laxer_model_admits) {
  const std::string x = R"("x": [[1, 1e-40, 3, 4, 5, 6], [0, 0, 0, 0, 0, 0]], "axis": 0)";
  EXPECT_EQ(on_sums(x, {.outputs = {tensor("[1, 0, 3, 4, 5, 6]")}}).check, Check::flush);
  EXPECT_EQ(on_sums(x, {.outputs = {tensor("[1, 0, 3, 4, 7, 6]")}}).message,
            "y[4] = 7, expected 5");
}

TEST(failing_rows, a_gradient_along_another_axis_keeps_its_place) {
  const Outcome outcome{.outputs = {tensor("[1, 2, 3, 4]")},
                        .input_grads = {tensor("[[5, 6, 7, 8], [5, 6, 9, 8]]")}};
  const Verdict wrong =
      on_sums(R"("x": [[1, 2, 3, 4], [0, 0, 0, 0]], "axis": 0)", outcome, "[5, 6, 7, 8]");
  EXPECT_EQ(wrong.message, "dx[1,2] = 9, expected 7");
}

TEST(failing_rows, a_gradient_of_the_wrong_shape_is_not_cut) {
  const Outcome outcome{.outputs = {tensor("[1, 2, 3, 9]")}, .input_grads = {tensor("[]")}};
  EXPECT_EQ(on_sums(R"("x": [[1], [2], [3], [4]])", outcome, "[1, 1, 1, 1]").message,
            "y[3] = 9, expected 4");
}

}  // namespace
}  // namespace kerf::test
