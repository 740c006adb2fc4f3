#include "search/libfuzzer_driver.h"

#include <bit>
#include <cmath>
#include <cstdlib>

#include "generate/mutation.h"
#include "generate/random_case.h"
#include "run/coverage.h"
#include "signature/structure.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*callback)(const uint8_t*, size_t));

namespace kerf {
namespace {

// libFuzzer's callbacks take no context.
std::vector<const Task*> current_tasks;
TryCase current_try_case;

struct Unit {
  size_t task;
  Case c;
};

std::optional<Unit> decode(const uint8_t* data, size_t size) {
  std::optional<SavedCase> saved = decode_case({reinterpret_cast<const char*>(data), size});
  std::optional<size_t> match;
  for (size_t i = 0; saved && i < current_tasks.size(); ++i) {
    const Kernel& kernel = current_tasks[i]->kernel;
    if (kernel.op->name != saved->last().op || kernel.dtype() != saved->last().dtype) continue;
    // An input that was kept for another target's kernel is still worth a try.
    if (!match || kernel.info.name == saved->kernel) match = i;
  }
  if (!saved || !match || !current_tasks[*match]->space.admits(saved->last())) return std::nullopt;
  return Unit{*match, std::move(saved->calls.back())};
}

// The size that was written, or 0 if the case may not be sent or does not fit.
size_t encode(Unit unit, uint8_t* data, size_t room) {
  const Task& task = *current_tasks[unit.task];
  if (!task.space.admits(unit.c)) return 0;
  const std::string bytes = case_bytes(saved_case(task.kernel, {std::move(unit.c)}));
  return bytes.size() <= room ? bytes.copy(reinterpret_cast<char*>(data), room) : 0;
}

void signal_features(const Unit& unit, const Judgement& judgement) {
  const Op& op = current_tasks[unit.task]->space.op;
  const auto signal = [&](uint64_t kind, uint64_t value) {
    signal_feature((unit.task * 4 + kind) << 16U | value);
  };
  // One feature for each step of the ratio, in finer steps towards the bound.
  const double ratio = std::min(judgement.worst_ratio, 1.0);
  signal(0, ratio < 1.0 / 16 ? std::bit_width(static_cast<uint64_t>(ratio * 1024))
                             : 8 + static_cast<uint64_t>(ratio * 32));
  signal(1, value_classes(op, unit.c));
  signal(2, std::bit_width(static_cast<uint64_t>(input_elements(op, unit.c))));
  signal(3, static_cast<uint64_t>(judgement.fate));
}

}  // namespace

int test_one_input(const uint8_t* data, size_t size) {
  // libFuzzer gives up if its first inputs set no counter.
  signal_feature(UINT64_MAX);
  if (const std::optional<Unit> unit = decode(data, size)) {
    const std::optional<Judgement> judgement = current_try_case(unit->task, unit->c);
    if (judgement) signal_features(*unit, *judgement);
  }
  return 0;
}

void prepare_libfuzzer(std::vector<const Task*> tasks, TryCase try_case) {
  current_tasks = std::move(tasks);
  current_try_case = std::move(try_case);
}

void run_libfuzzer(std::vector<const Task*> tasks, std::vector<std::string> arguments,
                   TryCase try_case) {
  prepare_libfuzzer(std::move(tasks), std::move(try_case));
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  char** values = pointers.data();
  std::exit(LLVMFuzzerRunDriver(&count, &values, test_one_input));
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  Rng rng(seed);
  const std::optional<Unit> parent = decode(data, size);
  for (int tries = 0; tries < 64; ++tries) {
    Unit unit{static_cast<size_t>(rng.below(static_cast<int64_t>(current_tasks.size())))};
    // Starting afresh now and then reaches the kernels that have no input yet.
    if (parent && (current_tasks.size() == 1 || !rng.one_in(16))) {
      unit = *parent;
      mutate(current_tasks[unit.task]->space, unit.c, rng);
    } else {
      unit.c = random_case(current_tasks[unit.task]->space, rng);
    }
    if (const size_t written = encode(std::move(unit), data, room)) return written;
  }
  return std::min(size, room);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t room, unsigned seed) {
  std::optional<Unit> unit = decode(first, first_size);
  const std::optional<Unit> donor = decode(second, second_size);
  Rng rng(seed);
  // libFuzzer picks this as often as the mutator, which has more to offer.
  if (!unit || !donor || donor->task != unit->task || !rng.one_in(8)) return 0;
  cross_over(current_tasks[unit->task]->space, unit->c, donor->c, rng);
  return encode(*std::move(unit), out, room);
}

}  // namespace kerf
