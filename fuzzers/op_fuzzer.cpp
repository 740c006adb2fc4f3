// A standalone libFuzzer binary for one op, which it takes from its own name: fuzz_softmax.
// KERF_TARGET (by default reference) and KERF_DTYPE choose the kernels.
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "judge/judge.h"
#include "numeric/error.h"
#include "report/finding_text.h"
#include "run/direct_caller.h"
#include "search/libfuzzer_driver.h"

namespace kerf {
namespace {

std::string environment(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

const Op& op_named_by(const Path& program) {
  constexpr std::string_view kPrefix = "fuzz_";
  const std::string name = program.filename();
  if (!name.starts_with(kPrefix))
    throw Error("run this program by one of its links, such as fuzz_softmax");
  return find_op(name.substr(kPrefix.size()));
}

[[noreturn]] void fuzz(const std::vector<std::string>& arguments) {
  const Op& op = op_named_by(arguments.front());
  const std::string dtype = environment("KERF_DTYPE", "");
  LoadedTarget target({.name = environment("KERF_TARGET", "reference"), .ops = {op.name}});
  std::deque<Task> tasks;
  std::deque<DirectCaller> callers;
  std::vector<const Task*> selected;
  for (size_t i = 0; i < target.info().kernels.size(); ++i) {
    const KernelInfo& info = target.info().kernels[i];
    if (lookup_op(info.op) != &op || (!dtype.empty() && parse_dtype(dtype) != info.dtype)) continue;
    selected.push_back(&tasks.emplace_back(Kernel(target.info(), i, {})));
    callers.emplace_back(target, tasks.back().kernel);
  }
  if (tasks.empty())
    throw Error("the target has no such kernel; set KERF_TARGET or KERF_DTYPE to another");

  run_libfuzzer(selected, arguments, [&](size_t task, const Case& c) {
    const Kernel& kernel = tasks[task].kernel;
    Judgement judgement = judge(kernel, c, callers[task], Scrutiny::screen);
    if (!judgement.verdict || judgement.verdict->severity != Severity::error) return judgement;
    // An error that MPFR does not repeat is still one if the kernel has answered differently.
    const Verdict verdict =
        judge(kernel, c, callers[task], Scrutiny::exact).verdict.value_or(*judgement.verdict);
    std::fputs(finding_text(kernel, make_finding(kernel, 0, verdict, {c}), "").c_str(), stderr);
    std::abort();
  });
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  try {
    kerf::fuzz({argv, argv + argc});
  } catch (const kerf::Error& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 2;
  }
}
