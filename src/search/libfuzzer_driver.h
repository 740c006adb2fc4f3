#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "generate/hints.h"
#include "plan/plan.h"
#include "search/discoveries.h"

namespace kerf {

// Tries a case on one of the tasks, by position. Nothing if it was skipped.
using TryCase = std::function<std::optional<Judgement>(size_t, const Case&)>;

// Gets this process ready for libFuzzer. Its inputs are binary cases, which a custom mutator
// changes as tensors. It follows code coverage, the ratio of error to bound, and classes of input.
void prepare_libfuzzer(const std::vector<const Task*>& tasks, const Hints& hints,
                       Discoveries& discoveries, TryCase try_case);

// Then either hand the process over, with these command-line arguments,
[[noreturn]] void run_libfuzzer(std::vector<std::string> arguments);
// or, where libFuzzer has the main function, pass on its inputs.
int test_one_input(const uint8_t* data, size_t size);

}  // namespace kerf
