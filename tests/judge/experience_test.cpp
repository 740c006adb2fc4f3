// A search's short cuts must not let a new kind of failure through.
#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

class Veteran {
 public:
  explicit Veteran(const Case& c) : kernel_(kernel_for(c)) {}

  // Cases other than `c`, as the consistency check makes them, are answered by `otherwise`.
  Judgement hear(const Case& c, const std::string& y, const FakeCaller::Function& otherwise = {}) {
    FakeCaller caller([&](const Case& asked, CallOptions options) {
      if (asked == c) return Outcome{.outputs = {tensor(y)}};
      return otherwise ? otherwise(asked, options) : Outcome{.status = Status::unsupported};
    });
    return judge(kernel_, c, caller, Scrutiny::screen, &experience_);
  }

 private:
  Kernel kernel_;
  Experience experience_;
};

TEST(experience, of_a_warning_saves_verdicts_but_hides_no_error_or_other_warning) {
  const Case subnormal = typed("exp", R"("x": [-100])"), tiny = typed("exp", R"("x": [-40])");
  Veteran kernel(subnormal);
  int verdicts = 0;
  for (int i = 0; i < 2000; ++i) {
    const Judgement judgement = kernel.hear(subnormal, "[0]");
    ASSERT_TRUE(judgement.tolerated || label(judgement) == "warning[flush]");
    verdicts += int{judgement.verdict.has_value()};
  }
  EXPECT_GT(verdicts, 100);
  EXPECT_LT(verdicts, 600);
  EXPECT_EQ(label(kernel.hear(tiny, "[0]")), "warning[tail]");
  EXPECT_EQ(label(kernel.hear(subnormal, "[1]")), "error[value]");
}

TEST(experience, of_a_convention_does_not_hide_a_late_switch) {
  const Case one = typed("softmax", R"("x": [["-inf"]])");
  const Case two = typed("softmax", R"("x": [["-inf"], ["-inf"]])");
  Veteran kernel(one);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(label(kernel.hear(one, R"([["nan"]])")), "pass");
  EXPECT_EQ(label(kernel.hear(two, R"([["nan"], [0]])")), "error[consistency]");
}

TEST(experience, asks_about_related_cases_when_a_habit_breaks) {
  const Case narrow = typed("softmax", R"("x": [["-inf", "-inf"]])");
  const Case wide = typed("softmax", R"("x": [["-inf", "-inf", "-inf"]])");
  Veteran kernel(narrow);
  for (int i = 0; i < 2000; ++i) kernel.hear(narrow, R"([["nan", "nan"]])");
  const auto nans = [](const Case&, CallOptions) {
    return Outcome{.outputs = {tensor(R"([["nan", "nan"]])")}};
  };
  EXPECT_EQ(label(kernel.hear(wide, "[[0, 0, 0]]", nans)), "error[consistency]");
}

}  // namespace
}  // namespace kerf::test
