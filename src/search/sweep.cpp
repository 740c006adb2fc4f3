#include "search/sweep.h"

#include <fmt/format.h>

#include <numeric>

#include "frontend/definition.h"
#include "numeric/dispatch.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// Short enough to examine quickly, and long enough for any vector body.
constexpr int64_t kWindow = 128;

void count_up(std::byte* to, uint32_t first, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t bits = first + i;
    std::memcpy(to + size_t{i} * sizeof bits, &bits, sizeof bits);
  }
}

// The last input fills the rest.
void fill_inputs(Tensor& x, const GridPart& part, uint64_t first, int64_t count) {
  if (x.dtype() == DType::f32) {
    dispatched<count_up>(x.bytes().data(), part.bits(first), count);
  } else {
    for (int64_t i = 0; i < count; ++i) x.set_bits(i, part.bits(first + i));
  }
  for (int64_t i = count; i < x.size(); ++i) x.set_bits(i, x.bits(count - 1));
}

bool has_results(const CheckContext& context) {
  const Op& op = *context.kernel.op;
  if (context.outcome.status != Status::ok || context.validity.demand >= Demand::refuse)
    return false;
  const Tensor& y = context.outcome.outputs[0];
  return y.shape() == context.c.operands[0].shape() &&
         y.dtype() == op.output_dtype(0, context.c, context.kernel.choices.front()) &&
         !check_written(context, Pass::forward);
}

// Hands a few of one part's failures to triage: the first of each kind, so that one fault does not
// hide another, and the last, which a known finding's condition may not cover.
class Reporter {
 public:
  Reporter(const Space& space, const Sweep::Fails& fails) : space_(space), fails_(fails) {}

  // Whether the call has any.
  bool take(const Case& c, const Grades& grades) {
    bool any = false;
    for (size_t kind = 0; kind < grades.examples.size(); ++kind) {
      const std::optional<int64_t>& example = grades.examples[kind];
      any |= example.has_value();
      if (!example || std::exchange(reported_[kind], true)) continue;
      const Case window = copies_of(c, *example);
      if (!space_.admits(window) || !fails_(window)) fails_(c);
    }
    for (size_t severity = 0; severity < last_.size(); ++severity) {
      const Grades::Failures& failures = grades.failures[severity];
      if (failures.count > 0) last_[severity] = copies_of(c, failures.last);
    }
    return any;
  }

  void finish() const {
    for (const std::optional<Case>& c : last_) {
      if (c && space_.admits(*c)) fails_(*c);
    }
  }

 private:
  // Alone, so that a warning is not hidden behind an error.
  static Case copies_of(const Case& c, int64_t element) {
    return only_elements(c, Recycled<int64_t>(std::min(kWindow, c.operands[0].size()), element));
  }

  const Space& space_;
  const Sweep::Fails& fails_;
  std::array<bool, std::tuple_size_v<decltype(Grades::examples)>> reported_{};
  std::array<std::optional<Case>, 2> last_;
};

void add_grades(Sweep::PartResult& result, const Grades& grades, uint64_t first, const Tensor& y) {
  for (size_t severity = 0; severity < grades.failures.size(); ++severity) {
    const Grades::Failures& fresh = grades.failures[severity];
    Grades::Failures& all = result.failures[severity];
    const auto offset = static_cast<int64_t>(first);
    if (fresh.count == 0) continue;
    all = {all.count + fresh.count, all.count == 0 ? offset + fresh.first : all.first,
           offset + fresh.last};
  }
  if (grades.worst_element < 0) return;
  result.worst_ulps = grades.worst_ulps;
  result.worst_input = first + grades.worst_element;
  result.worst_result = y.real(grades.worst_element);
}

}  // namespace

std::string obstacle_to_sweeping(const Kernel& kernel) {
  const Op& op = *kernel.op;
  if (op.inputs.size() != 1 || !op.is_elementwise() || op.samples || is_estimated(op))
    return fmt::format("{} is not a function of one number", op.name);
  if (!is_float(kernel.dtype()) || is_float8(kernel.dtype()))
    return fmt::format("{} is not f16, bf16, f32 or f64", name_of(kernel.dtype()));
  return "";
}

Sweep::Sweep(const Task& task, const SweepRange& range)
    : parts_(sweep_grid(task.space.dtype, range)), results_(parts_.size()) {
  const Space& space = task.space;
  uint64_t length = 1;
  for (const GridPart& part : parts_) length = std::max(length, part.count);
  // Most parts of an f64 grid are short, and a call is padded to its length.
  length = std::min<uint64_t>(length, space.dtype == DType::f64 ? 1024 : space.max_elements);
  const Sizes sizes = space.fitted(space.uniform_sizes(static_cast<int64_t>(length)));
  blank_ = blank_case(space.op, space.dtype, sizes);
  space.apply_pins(blank_);
}

Case Sweep::case_of(uint64_t bits) const {
  const int64_t first = 0;
  Case c = only_elements(blank_, {&first, 1});
  c.operands[0].set_bits(0, bits);
  return c;
}

Judgement Sweep::run_part(const Task& task, uint64_t number, Caller& caller,
                          const Fails& fails) const {
  const GridPart& part = parts_[number];
  PartResult& result = results_[number];
  result = {.worst_ulps = -1};
  Reporter reporter(task.space, fails);
  Judgement judgement{.fate = Fate::compared};
  Case c = blank_;
  const Validity validity = validity_of(task.space.op, c, task.space.choices);
  const auto length = static_cast<uint64_t>(c.operands[0].size());
  for (uint64_t first = 0; first < part.count && length > 0; first += length) {
    const auto count = static_cast<int64_t>(std::min(length, part.count - first));
    fill_inputs(c.operands[0], part, first, count);
    const Outcome outcome = caller.call(c, {});
    const CheckContext context{task.kernel, c, outcome, caller, Scrutiny::screen, validity};
    if (!has_results(context)) {
      judgement.tolerated = fails(c);
      if (outcome.status == Status::unsupported) judgement.fate = Fate::unsupported;
      break;
    }
    Grades grades{.worst_ulps = result.worst_ulps};
    grade_consecutive(context, count, grades);
    add_grades(result, grades, first, outcome.outputs[0]);
    result.compared += count;
    judgement.tolerated |= reporter.take(c, grades);
    judgement.elements += count;
    judgement.sharp_elements += grades.sharp;
    judgement.worst_ratio = std::max(judgement.worst_ratio, grades.worst_ratio);
    judgement.classes |= classify_element(c.operands[0], 0);
  }
  reporter.finish();
  return judgement;
}

}  // namespace kerf
