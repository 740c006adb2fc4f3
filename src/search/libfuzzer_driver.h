#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "search/plan.h"

namespace kerf {

// Tries a case on one of the tasks, by position. Nothing if it was skipped.
using TryCase = std::function<std::optional<Judgement>(size_t, const Case&)>;

// Hands this process to libFuzzer, with these command-line arguments. Its inputs are binary cases,
// which a custom mutator changes as tensors. It follows code coverage, the ratio of error to bound,
// and classes of input.
[[noreturn]] void run_libfuzzer(std::vector<const Task*> tasks, std::vector<std::string> arguments,
                                TryCase try_case);

// The same in two halves, for a standalone fuzzer, in which libFuzzer has the main function.
void prepare_libfuzzer(std::vector<const Task*> tasks, TryCase try_case);
int test_one_input(const uint8_t* data, size_t size);

}  // namespace kerf
