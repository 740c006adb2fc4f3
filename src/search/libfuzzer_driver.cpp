#include "search/libfuzzer_driver.h"

#include <bit>
#include <cmath>
#include <cstdlib>
#include <deque>

#include "generate/mutation.h"
#include "run/coverage.h"
#include "search/guide.h"
#include "signature/structure.h"
#include "tensor/wire.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*callback)(const uint8_t*, size_t));

namespace kerf {
namespace {

struct Unit {
  size_t task;
  Case c;
};

std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

class Driver {
 public:
  Driver(const std::vector<const Task*>& tasks, const Hints& hints, Discoveries& discoveries,
         TryCase try_case)
      : tasks_(tasks), try_case_(std::move(try_case)) {
    for (const Task* task : tasks) {
      guides_.emplace_back(task->space, hints, discoveries);
      latest_.push_back(saved_case(task->kernel, {Case()}));
    }
  }

  void test(std::string_view input) {
    if (is_latest(input)) {
      test(latest_task_, latest_[latest_task_].last());
    } else if (const std::optional<Unit> unit = decode(input)) {
      test(unit->task, unit->c);
    }
  }

  // These two return the size that they wrote, or 0.
  size_t mutate(uint8_t* data, size_t size, size_t room, Rng& rng) {
    size_t task = 0;
    if (tasks_.size() > 1) {
      const std::optional<Unit> parent = decode(as_text(data, size));
      // Starting afresh now and then reaches the kernels that have no input yet.
      task = parent && !rng.one_in(16) ? parent->task : rng.below(std::ssize(tasks_));
    }
    const auto parent = [&]() -> std::optional<Case> {
      std::optional<Unit> unit = decode(as_text(data, size));
      if (!unit || unit->task != task) return std::nullopt;
      return std::move(unit->c);
    };
    std::optional<Case> c = guides_[task].propose(std::cref(parent), rng);
    return c ? encode({task, *std::move(c)}, data, room) : 0;
  }

  size_t cross(std::string_view first, std::string_view second, uint8_t* out, size_t room,
               Rng& rng) {
    std::optional<Unit> unit = decode(first);
    const std::optional<Unit> donor = decode(second);
    if (!unit || !donor || donor->task != unit->task) return 0;
    const Space& space = tasks_[unit->task]->space;
    cross_over(space, unit->c, donor->c, rng);
    return space.admits(unit->c) ? encode(*std::move(unit), out, room) : 0;
  }

 private:
  // Nearly every input is the one that the mutator has just written, and needs no decoding.
  bool is_latest(std::string_view input) const {
    return !input.empty() && input == writer_.bytes();
  }

  std::optional<Unit> decode(std::string_view input) const {
    if (is_latest(input)) return Unit{latest_task_, latest_[latest_task_].last()};
    std::optional<SavedCase> saved = decode_case(input);
    std::optional<size_t> match;
    for (size_t i = 0; saved && i < tasks_.size(); ++i) {
      const Kernel& kernel = tasks_[i]->kernel;
      if (kernel.op->name != saved->last().op || kernel.dtype() != saved->last().dtype) continue;
      // An input that was kept for another target's kernel is still worth a try.
      if (!match || kernel.info.name == saved->kernel) match = i;
    }
    if (!saved || !match || !tasks_[*match]->space.admits(saved->last())) return std::nullopt;
    return Unit{*match, std::move(saved->calls.back())};
  }

  size_t encode(Unit unit, uint8_t* data, size_t room) {
    latest_task_ = unit.task;
    latest_[unit.task].calls.back() = std::move(unit.c);
    writer_.clear();
    write_case_bytes(latest_[unit.task], writer_);
    const std::string_view bytes = writer_.bytes();
    return bytes.size() <= room ? bytes.copy(reinterpret_cast<char*>(data), room) : 0;
  }

  void test(size_t task, const Case& c) {
    const std::optional<Judgement> judgement = try_case_(task, c);
    guides_[task].observe(c, judgement.value_or(Judgement()));
    if (!judgement) return;
    const auto signal = [&](uint64_t kind, uint64_t value) {
      signal_feature((task * 4 + kind) << 16U | value);
    };
    // One feature for each step of the ratio, in finer steps towards the bound.
    const double ratio = std::min(judgement->worst_ratio, 1.0);
    signal(0, ratio < 1.0 / 16 ? std::bit_width(static_cast<uint64_t>(ratio * 1024))
                               : 8 + static_cast<uint64_t>(ratio * 32));
    signal(1, judgement->classes);
    signal(2, std::bit_width(static_cast<uint64_t>(input_elements(tasks_[task]->space.op, c))));
    signal(3, static_cast<uint64_t>(judgement->fate));
  }

  std::vector<const Task*> tasks_;
  TryCase try_case_;
  std::deque<Guide> guides_;
  std::vector<SavedCase> latest_;  // by task
  size_t latest_task_ = 0;
  WireWriter writer_;
};

// libFuzzer's callbacks take no context. It is never destroyed, since libFuzzer exits from within
// them.
Driver* driver = nullptr;

}  // namespace

void prepare_libfuzzer(const std::vector<const Task*>& tasks, const Hints& hints,
                       Discoveries& discoveries, TryCase try_case) {
  driver = new Driver(tasks, hints, discoveries, std::move(try_case));
}

int test_one_input(const uint8_t* data, size_t size) {
  driver->test(as_text(data, size));
  // libFuzzer gives up if its first inputs set no counter.
  signal_feature(UINT64_MAX);
  show_blocks_to_libfuzzer();
  return 0;
}

void run_libfuzzer(std::vector<std::string> arguments) {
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
  for (int tries = 0; tries < 16; ++tries) {
    if (const size_t written = driver->mutate(data, size, room, rng)) return written;
  }
  return std::min(size, room);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t room, unsigned seed) {
  Rng rng(seed);
  // libFuzzer picks this as often as the mutator, which has more to offer.
  if (!rng.one_in(64)) return 0;
  return driver->cross(as_text(first, first_size), as_text(second, second_size), out, room, rng);
}

}  // namespace kerf
