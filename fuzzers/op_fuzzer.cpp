// A standalone libFuzzer binary for one op, which it takes from its own name: fuzz_softmax, or
// fuzz_softmax-LABEL. With KERF_WRITE_SEEDS=DIR it writes DIR/OP/* for each op of its target, and
// calls no kernel.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "judge/judge.h"
#include "numeric/error.h"
#include "report/finding_text.h"
#include "run/direct_caller.h"
#include "search/libfuzzer_driver.h"
#include "store/case_file.h"
#include "subject.h"

namespace kerf {
namespace {

// For one kernel. Any start of the edge walk is broad.
constexpr uint64_t kSeeds = 256;
constexpr size_t kLargestSeed = 16384;

const Op& op_named_by(const Path& program) {
  constexpr std::string_view kPrefix = "fuzz_";
  const std::string name = program.filename();
  if (!name.starts_with(kPrefix))
    throw Error("run this program by one of its links, such as fuzz_softmax");
  return find_op(name.substr(0, name.find('-')).substr(kPrefix.size()));
}

template <class Item>
bool is_wanted(const Item& item, const std::vector<Item>& wanted) {
  return wanted.empty() || std::count(wanted.begin(), wanted.end(), item) > 0;
}

// libFuzzer saves its input when the process dies, so a crash on a related case that a check has
// made would not replay.
class OneCaseCaller final : public Caller {
 public:
  OneCaseCaller(Caller& inner, const Case& only) : inner_(inner), only_(only) {}

  Outcome call(const Case& c, CallOptions options) override {
    return c == only_ ? inner_.call(c, options) : Outcome{.status = Status::unsupported};
  }

 private:
  Caller& inner_;
  const Case& only_;
};

class Fuzzer {
 public:
  explicit Fuzzer(const Subject& subject) : target_(subject.target) {
    const TargetInfo& info = target_.info();
    for (size_t i = 0; i < info.kernels.size(); ++i) {
      const Op* op = lookup_op(info.kernels[i].op);
      if (op == nullptr || !is_wanted(op->name, subject.target.ops) ||
          !is_wanted(info.kernels[i].dtype, subject.target.dtypes))
        continue;
      tasks_.emplace_back(Kernel(info, i, subject.pins)).space.check_has_cases();
    }
    if (tasks_.empty())
      throw Error("the target has no such kernel; set KERF_TARGET or KERF_DTYPE to another");
    for (const std::string& op : subject.target.ops) {
      const auto has_it = [&](const Task& task) { return task.kernel.op->name == op; };
      if (std::none_of(tasks_.begin(), tasks_.end(), has_it))
        throw Error(fmt::format("the target has no such kernel for {}; leave that op out", op));
    }
  }

  void write_seeds(const Path& folder) const {
    for (const Task& task : tasks_) {
      const Path own = folder / task.kernel.op->name;
      prepare_folder(own, "KERF_WRITE_SEEDS");
      const EdgeWalk walk(task.space);
      for (uint64_t i = 0; i < std::min(walk.size(), kSeeds); ++i) {
        const Case c = walk.at(i);
        const std::string bytes = case_bytes(saved_case(task.kernel, {c}));
        if (bytes.size() <= kLargestSeed && task.space.admits(c))
          write_file(own / fmt::format("{}-{}", task.kernel.index, i), bytes);
      }
    }
  }

  void start() {
    std::vector<const Task*> selected;
    for (const Task& task : tasks_) {
      selected.push_back(&task);
      callers_.emplace_back(target_, task.kernel);
    }
    prepare_libfuzzer(selected, target_.hints(), discoveries_,
                      [this](size_t task, const Case& c) { return try_case(task, c); });
  }

 private:
  Judgement try_case(size_t task, const Case& c) {
    const Kernel& kernel = tasks_[task].kernel;
    OneCaseCaller caller(callers_[task], c);
    Judgement judgement = judge(kernel, c, caller, Scrutiny::screen);
    if (!judgement.verdict || judgement.verdict->severity != Severity::error) return judgement;
    // An error that MPFR does not repeat is still one if the kernel has answered differently.
    const Verdict verdict =
        judge(kernel, c, caller, Scrutiny::exact).verdict.value_or(*judgement.verdict);
    std::fputs(finding_text(kernel, make_finding(kernel, 0, verdict, {c}), "").c_str(), stderr);
    std::abort();
  }

  LoadedTarget target_;
  std::deque<Task> tasks_;
  std::deque<DirectCaller> callers_;
  Discoveries discoveries_;
};

void initialise(const Path& program) {
  // Never destroyed, since libFuzzer may exit in the middle of a call.
  static Fuzzer* fuzzer = nullptr;
  if (fuzzer != nullptr) return;
  Subject subject = subject_of(program);
  if (const char* folder = std::getenv("KERF_WRITE_SEEDS")) {
    Fuzzer(subject).write_seeds(folder);
    std::_Exit(0);
  }
  subject.target.ops = {op_named_by(program).name};
  fuzzer = new Fuzzer(subject);
  fuzzer->start();
}

}  // namespace
}  // namespace kerf

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks for these names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) try {
  kerf::initialise(**argv);
  return 0;
} catch (const kerf::Error& error) {
  std::fprintf(stderr, "%s: %s\n", **argv, error.what());
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return kerf::test_one_input(data, size);
}
// NOLINTEND(readability-identifier-naming)
