// Usage: oracle_cases OP DTYPE COUNT SEED
// Prints a JSON list of small edge and random cases, each with MPFR's answers and with whether the
// screen's two bounds lie either side of those.
#include <fmt/format.h>

#include <cstdio>
#include <span>

#include "generate/edge_walk.h"
#include "generate/random_case.h"
#include "judge/expectation.h"
#include "plan/plan.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// MPFR and mpmath are slow.
constexpr int64_t kElements = 60;

bool screen_is_sound(const Task& task, const Case& c) {
  const auto bounds = [&](Enclosure enclosure) {
    return expect(task.space.op, c, task.kernel.model, task.space.choices, enclosure,
                  !c.output_grads.empty());
  };
  const Expectation exact = bounds(Enclosure::exact);
  return first_outside(bounds(Enclosure::inner), exact).empty() &&
         first_outside(exact, bounds(Enclosure::outer)).empty();
}

void print_cases(const Task& task, int64_t count, uint64_t seed) {
  const Space& space = task.space;
  const EdgeWalk walk(space);
  Rng rng(seed);
  std::fputs("[", stdout);
  for (int64_t printed = 0, tries = 0; printed < count && tries < 100 * count; ++tries) {
    Case c = tries % 2 == 0 ? random_case(space, rng) : walk.at(rng.next() % walk.size());
    if (!space.admits(c) || validity_of(space.op, c, space.choices).demand >= Demand::refuse)
      continue;
    const bool sound = screen_is_sound(task, c);
    c.output_grads.clear();
    fmt::print(R"({}{{"screen_is_sound": {}, "case": {}}})", printed++ == 0 ? "" : ",", sound,
               case_text(saved_case(task.kernel, {c}), &task.kernel));
  }
  std::fputs("]\n", stdout);
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (argc != 5) throw std::runtime_error("usage: oracle_cases OP DTYPE COUNT SEED");
  const kerf::KernelInfo info{.name = arguments[1],
                              .op = arguments[1],
                              .dtype = kerf::parse_dtype(arguments[2]),
                              .has_backward = true,
                              .any_rank = true};
  const kerf::Task task(kerf::Kernel({.kernels = {info}}, 0, {}), kerf::kElements);
  kerf::print_cases(task, std::stoll(arguments[3]), std::stoull(arguments[4]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
