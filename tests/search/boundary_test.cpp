#include "triage/boundary.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/judging.h"
#include "triage/failing_range.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::MatchesRegex;

std::string range_of(const Tensor& x, const std::function<Trial(double)>& trial) {
  return failing_range("x", x, 0,
                       [&](uint64_t bits) {
                         Tensor changed = x;
                         changed.set_bits(0, bits);
                         return trial(changed.real(0));
                       })
      .value_or("nothing");
}

Trial fails_if(bool condition) { return condition ? Trial::fails : Trial::passes; }

TEST(failing_range, a_narrow_range_gets_the_digits_that_it_needs) {
  EXPECT_THAT(range_of(tensor("[1.000025]"),
                       [](double x) { return fails_if(x > 1.0000195 && x < 1.0000305); }),
              MatchesRegex(R"(fails for x in \[1.00002, 1.00003\] \(all [0-9]+ tried\).*)"));
}

TEST(failing_range, an_integer_edge_is_exact) {
  EXPECT_THAT(
      range_of(tensor("[100000]", DType::i64), [](double x) { return fails_if(x > 70000); }),
      MatchesRegex(R"(fails for x >= 70001 \(all [0-9]+ tried\); passes for 70000)"));
}

TEST(failing_range, holes_are_counted) {
  EXPECT_THAT(range_of(tensor("[50]"), [](double x) { return fails_if(x >= 3 && x != 100); }),
              MatchesRegex(R"(fails for x >= 3 \([0-9]+ of [0-9]+ tried\); passes for 2.999)"));
}

TEST(failing_range, scattered_failures_are_no_range) {
  EXPECT_THAT(
      range_of(tensor("[7]", DType::i32), [](double x) { return fails_if(std::fmod(x, 8) == 7); }),
      MatchesRegex("fails for scattered x, such as 7, .*; passes for 6, 8"));
}

TEST(failing_range, what_is_unclear_is_never_named_as_a_pass) {
  const auto trial = [](double x) { return x > 1 && x < 8 ? Trial::unclear : fails_if(x >= 8); };
  EXPECT_THAT(range_of(tensor("[20]"), trial), MatchesRegex("fails for x >= 8 .*; passes for 1"));
}

TEST(failing_range, works_in_every_dtype) {
  for (int number = 0; number < kNumDTypes; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (dtype == DType::boolean) continue;
    const auto trial = [](double x) {
      EXPECT_FALSE(std::isnan(x));
      return fails_if(x >= 4 && x <= 8);
    };
    EXPECT_THAT(range_of(Tensor(dtype, {1}, {6}), trial),
                MatchesRegex(R"(fails for x in \[4, 8\].*)"))
        << name_of(dtype);
  }
}

Outcome sums(const Case& c, double error) {
  const Tensor& x = c.operands[0];
  Tensor y(c.dtype, {x.shape()[0]});
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t row = i / x.shape()[1];
    y.set_real(row, y.real(row) + x.real(i));
  }
  for (int64_t row = 0; row < y.size(); ++row) y.set_real(row, y.real(row) + error);
  return {.outputs = {y}};
}

int64_t cols_of(const Case& c) { return c.operands[0].shape()[1]; }

std::vector<std::string> lines_for(const Task& task, const Case& c,
                                   const FakeCaller::Function& function) {
  FakeCaller caller(function);
  const Judgement judgement = judge(task.kernel, c, caller, Scrutiny::screen);
  EXPECT_TRUE(judgement.verdict.has_value());
  return find_boundary(task, c, judgement, caller).lines;
}

const Case& seven_ones() {
  static const Case c = typed("sum", R"("x": [[1, 1, 1, 1, 1, 1, 1]])");
  return c;
}

TEST(boundary, shows_the_period_of_a_length) {
  const auto kernel = [](const Case& c, CallOptions) {
    return sums(c, cols_of(c) % 8 == 7 ? 1 : 0);
  };
  EXPECT_THAT(lines_for(Task(kernel_for(seven_ones())), seven_ones(), kernel),
              ElementsAre("fails for cols = 7, 15, 23; passes for 6, 8..14, 16..22, 24"));
}

TEST(boundary, a_refusal_or_an_unsupported_case_is_no_pass) {
  for (const Status status : {Status::refused, Status::unsupported}) {
    const auto kernel = [&](const Case& c, CallOptions) {
      return cols_of(c) == 7 ? sums(c, kNaN) : Outcome{.status = status};
    };
    EXPECT_THAT(lines_for(Task(kernel_for(seven_ones())), seven_ones(), kernel), IsEmpty());
  }
}

TEST(boundary, a_blind_bound_is_no_pass) {
  // Every length is 1 off, and from 3 terms on the bound is far wider than that.
  const Case c = typed("sum", R"("x": [[1.1e30, -1.1e30, 0.1]])");
  const auto kernel = [&](const Case& called, CallOptions) {
    return sums(called, cols_of(called) <= 3 ? kNaN : 1);
  };
  for (const std::string& line : lines_for(Task(kernel_for(c)), c, kernel))
    EXPECT_THAT(line, testing::Not(testing::HasSubstr("cols")));
}

TEST(boundary, stays_within_max_elements) {
  const auto kernel = [](const Case& c, CallOptions) { return sums(c, cols_of(c) >= 7 ? 1 : 0); };
  EXPECT_THAT(lines_for(Task(kernel_for(seven_ones()), 10), seven_ones(), kernel),
              ElementsAre("fails for cols = 7..10; passes for 6"));
}

TEST(boundary, waits_for_few_hangs_and_names_none_of_them) {
  int hangs = 0;
  const auto kernel = [&](const Case& c, CallOptions) {
    hangs += cols_of(c) >= 7 ? 1 : 0;
    return cols_of(c) >= 7 ? Outcome{.status = Status::hung} : sums(c, 0);
  };
  EXPECT_THAT(lines_for(Task(kernel_for(seven_ones())), seven_ones(), kernel),
              ElementsAre("fails for cols = 7; passes for 6"));
  EXPECT_LE(hangs, 5);
}

}  // namespace
}  // namespace kerf::test
