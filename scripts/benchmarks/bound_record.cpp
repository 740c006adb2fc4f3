// Usage: bound_record write FILE [FORMULA...] | bound_record check FILE
// `write` keeps seeded cases of every op and of the formulas, each with a digest of its bounds
// under every model. `check`, from another build, names those whose bounds have moved.
#include <fmt/format.h>

#include <cstdio>
#include <map>
#include <span>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "generate/random_case.h"
#include "judge/expectation.h"
#include "judge/lax_models.h"
#include "signature/structure.h"
#include "store/case_file.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

constexpr int kCasesPerDType = 60;
constexpr int64_t kElements = 100;

struct Entry {
  std::string case_bytes;
  std::vector<uint64_t> digests;
};
void describe(auto& wire, Entry& entry) { wire(entry.case_bytes, entry.digests); }

uint64_t digest_of(const Expectation& expected) {
  std::string text;
  for (const auto* tensors : {&expected.outputs, &expected.gradients}) {
    for (const ExpectedTensor& tensor : *tensors) {
      for (const Allowed& y : tensor.floats)
        text += fmt::format("{:a} {:a} {} ", y.low + 0.0, y.high + 0.0, y.may_nan);
      for (const AllowedIntegers& y : tensor.integers) text += fmt::format("{} {} ", y.low, y.high);
      text += fmt::format("{} {}", tensor.one_of.groups.size(), tensor.totals.size());
    }
  }
  return stable_hash(text);
}

std::vector<uint64_t> digests_of(const Case& c) {
  const Op& op = find_op(c.op);
  const Model declared{.storage = c.dtype};
  std::vector<Model> models = {declared, ceiling_over(declared),
                               declared_model(c.dtype, {{"rounding", "op"}})};
  std::map<Check, Model> laxest;  // so that a new rung of one warning moves no other
  for (const LaxModel& lax : lax_models(op, declared)) laxest[lax.warning] = lax.model;
  for (const auto& [warning, model] : laxest) models.push_back(model);
  const Choices choices = open_choices(op.conventions, {}).front();
  std::vector<uint64_t> digests;
  digests.reserve(models.size());
  for (const Model& model : models) {
    digests.push_back(
        digest_of(expect(op, c, model, choices, Enclosure::inner, !c.output_grads.empty())));
  }
  return digests;
}

void record(const Op& op, DType dtype, std::vector<Entry>& entries) {
  Space space(op, dtype);
  space.max_elements = kElements;
  space.any_rank = true;
  space.gradients = op.has_gradient(dtype);
  const EdgeWalk walk(space);
  Rng rng(1);
  for (int i = 0; i < kCasesPerDType; ++i) {
    const Case c = i % 2 == 0 ? random_case(space, rng) : walk.at(rng.next() % walk.size());
    if (space.admits(c) && validity_of(op, c, space.choices).demand < Demand::refuse)
      entries.push_back({case_bytes({{c}}), digests_of(c)});
  }
}

int write(const Path& path, std::span<char*> formulas) {
  std::vector<const Op*> ops = all_ops();
  for (const char* formula : formulas) ops.push_back(&find_op(formula));
  std::vector<Entry> entries;
  for (const Op* op : ops) {
    for (const DType dtype : op->dtypes) record(*op, dtype, entries);
  }
  write_file(path, to_wire(entries));
  fmt::print("{} cases of {} ops\n", entries.size(), ops.size());
  return 0;
}

int check(const Path& path) {
  std::vector<Entry> entries;
  const std::string bytes = read_file(path);
  WireReader{bytes}(entries);
  std::map<std::string, std::map<size_t, int>> moved;  // by op and model
  for (const Entry& entry : entries) {
    const Case c = parse_case(entry.case_bytes).last();
    const std::vector<uint64_t> digests = digests_of(c);
    const size_t model = std::ranges::mismatch(digests, entry.digests).in1 - digests.begin();
    if (digests != entry.digests) ++moved[find_op(c.op).summary.substr(0, 80) + ": " + c.op][model];
  }
  for (const auto& [op, counts] : moved) {
    for (const auto& [model, count] : counts)
      fmt::print("{}: {} cases, first under model {}\n", op, count, model);
  }
  fmt::print("of {} cases, those of {} ops have moved\n", entries.size(), moved.size());
  return moved.empty() ? 0 : 1;
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  const std::string_view mode = argc > 2 ? arguments[1] : "";
  if (mode == "write") return kerf::write(arguments[2], arguments.subspan(3));
  if (mode == "check") return kerf::check(arguments[2]);
  throw std::runtime_error("usage: bound_record write FILE [FORMULA...] | bound_record check FILE");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
