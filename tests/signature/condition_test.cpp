#include "signature/condition.h"

#include <gmock/gmock.h>

#include "frontend/lookup.h"
#include "judge/typed_cases.h"

namespace kerf::test {
namespace {

bool holds(const std::string& text, const Case& c) {
  return Condition(text, find_op(c.op)).holds(c);
}

TEST(condition, any_row_asks_each_row_on_its_own) {
  const Case masked_row = typed("softmax", R"("x": [[1, 2], [-inf, -inf]])");
  const Case masked_column = typed("softmax", R"("x": [[1, -inf], [2, -inf]])");
  EXPECT_TRUE(holds("any_row(all(x == -inf))", masked_row));
  EXPECT_FALSE(holds("any_row(all(x == -inf))", masked_column));
  EXPECT_FALSE(holds("all(x == -inf)", masked_row));
  EXPECT_TRUE(holds("rows == 2 && any_row(any(x == 1) && any(x == 2))", masked_row));
  EXPECT_FALSE(holds("any_row(any(x == 1) && any(x == 2))", masked_column));
}

TEST(condition, rows_run_along_the_axis_of_the_case) {
  const Case c = typed("softmax", R"("x": [[1, -inf], [2, -inf]], "axis": 0)");
  EXPECT_TRUE(holds("any_row(all(x == -inf))", c));
}

TEST(condition, a_case_without_a_batch_is_one_row) {
  const Case c = defined("y[] = sum(x[n])", R"("x": [1, 2])");
  EXPECT_TRUE(holds("any_row(any(x == 1) && any(x == 2))", c));
}

TEST(condition, a_mistake_inside_any_row_is_found_at_once) {
  EXPECT_THAT(complaint_of([] { Condition("any_row(z > 0)", find_op("softmax")); }),
              testing::HasSubstr("'z'"));
}

}  // namespace
}  // namespace kerf::test
