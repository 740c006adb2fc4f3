#include "report/finding_text.h"

#include <gmock/gmock.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(finding_text, reads_like_a_compiler_error) {
  const Case c = typed("sparsemax", R"("x": [[1, -inf]])");
  const Kernel kernel = kernel_for(c);
  FakeCaller caller(
      [](const Case&, CallOptions) { return Outcome{.outputs = {tensor("[[nan, 0]]")}}; });
  Finding finding =
      make_finding(kernel, 0, *judge(kernel, c, caller, Scrutiny::exact).verdict, {c});
  finding.boundary = {"x[0,1] = -3.4e38", {"passes with x[0,1] = -3.4e38"}};
  EXPECT_EQ(finding_text(kernel, finding, "kerf repro case.json"),
            "error[nonfinite] sparsemax f32 in fake\n"
            "  x = [[1, -inf]]\n"
            "  y[0,0] = nan, expected 1 ± 6e-7\n"
            "  why: an entry of -inf has no weight, like any very negative one\n"
            "  passes with x[0,1] = -3.4e38\n"
            "  replay: kerf repro case.json\n");
}

TEST(replay_command, is_quoted_for_a_shell) {
  EXPECT_EQ(replay_command("my out/a.json", {"--target", "./it's $HOME.so"}),
            R"(kerf repro 'my out/a.json' --target './it'\''s $HOME.so')");
  EXPECT_EQ(replay_command("-out/a.json", {}), "kerf repro ./-out/a.json");
}

}  // namespace
}  // namespace kerf::test
