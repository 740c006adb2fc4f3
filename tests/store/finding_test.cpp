#include "store/finding.h"

#include <gmock/gmock.h>

namespace kerf::test {
namespace {

using testing::ElementsAre;

Finding finding_of(Check check, const std::string& input, const std::string& message) {
  return {.id = input,
          .verdict = {.check = check, .symptom = "y", .message = message},
          .input = InputClass::parse(input)};
}

std::vector<std::string> causes_of(const std::vector<Finding>& findings) {
  std::vector<std::string> ids;
  for (const Finding& cause : by_cause(findings)) ids.push_back(cause.id);
  return ids;
}

TEST(by_cause, a_failure_on_an_empty_input_stands_unless_it_is_the_very_same) {
  for (const Check check : {Check::value, Check::rejected}) {
    const Finding ordinary = finding_of(check, "ordinary", "this");
    EXPECT_THAT(causes_of({finding_of(check, "empty", "this"), ordinary}), ElementsAre("ordinary"));
    EXPECT_THAT(causes_of({finding_of(check, "empty", "that"), ordinary}),
                ElementsAre("ordinary", "empty"));
  }
}

}  // namespace
}  // namespace kerf::test
