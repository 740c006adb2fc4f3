#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "judge/comparison.h"
#include "signature/reshaping.h"
#include "signature/structure.h"

// Any established answer to a convention passes, but a kernel has to keep to one. So the answers
// that fit a call must include one that fits all of its rows, and its relatives too.
namespace kerf {
namespace {

// A fault that needs a longer case than this still shows between the rows of one.
constexpr int64_t kMostElementsVaried = 300;

struct Relative {
  std::string change;
  Case c;
};

// None is larger than the case, so all are within the limits that it was made for.
std::vector<Relative> relatives_of(const Op& op, const Case& c) {
  std::vector<Relative> relatives;
  const Sizes extents = extents_of(op, c);
  for (const int dim : free_extents(op, c)) {
    const bool declared = dim < static_cast<int>(op.dims.size());
    if (extents[dim] < 2 || (declared && !op.dims[dim].is_length())) continue;
    const std::string name = declared ? op.dims[dim].name : op.batch_dim;
    std::vector<int64_t> positions(extents[dim]);
    std::iota(positions.rbegin(), positions.rend(), 0);
    relatives.push_back({fmt::format("with {} reversed", name), take(op, c, dim, positions)});
    if (extents[dim] <= 2) continue;
    const std::vector<int64_t> first = {0, 1}, last = {extents[dim] - 2, extents[dim] - 1};
    relatives.push_back({fmt::format("with {} cut to the first 2", name), take(op, c, dim, first)});
    relatives.push_back({fmt::format("with {} cut to the last 2", name), take(op, c, dim, last)});
  }
  for (size_t i = 1; i < op.inputs.size(); ++i) {
    const Operand &a = op.inputs[i - 1], &b = op.inputs[i];
    if (a.role != Role::value || b.role != Role::value || a.axes != b.axes ||
        a.transposer != b.transposer || c.operands[i - 1].dtype() != c.operands[i].dtype())
      continue;
    Relative& swapped =
        relatives.emplace_back(Relative{fmt::format("with {} and {} swapped", a.name, b.name), c});
    std::swap(swapped.c.operands[i - 1], swapped.c.operands[i]);
  }
  return relatives;
}

// What one call says about one answer to a convention.
struct AnswerFit {
  std::string answer;
  std::string objection;  // an element that does not follow it; empty if all do
};

std::vector<AnswerFit> answer_fits(const CheckContext& context,
                                   const Recycled<const Choices*>& choices, size_t convention) {
  std::vector<AnswerFit> all;
  for (const std::string& answer : context.kernel.op->conventions[convention].answers) {
    Recycled<const Choices*> with_answer = choices;
    std::erase_if(with_answer,
                  [&](const Choices* c) { return c->answers()[convention].second != answer; });
    if (with_answer.empty()) continue;
    // The wider screen, so that no rounding is taken for a convention, nor the NaN of an overflow.
    Model model = context.kernel.model;
    model.overflow = true;
    const Comparison comparison(context, Pass::forward, with_answer, model, Enclosure::outer);
    AnswerFit& fit = all.emplace_back(AnswerFit{answer});
    if (comparison.misses().empty()) continue;
    const auto [tensor, element] = comparison.misses().front();
    const Tensor& got = context.outcome.outputs[tensor];
    fit.objection = fmt::format("{} = {}", context.name_of(Pass::forward, tensor, element),
                                element_text(got, element));
  }
  return all;
}

bool fits(const AnswerFit& fit) { return fit.objection.empty(); }

// Empty unless the kernel may be asked, and gives results that can be compared.
std::vector<AnswerFit> try_relative(const CheckContext& first, const Case& c,
                                    const Recycled<const Choices*>& choices, size_t convention) {
  const Kernel& kernel = first.kernel;
  const Op& op = *kernel.op;
  const Sizes sizes = sizes_of(op, c);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] < op.dims[dim].min) return {};
  }
  if (first_broken(op.requirements, sizes) != nullptr || !kernel.takes(c)) return {};
  // Attributes may be fixed.
  const auto attributes = static_cast<ptrdiff_t>(op.inputs.size());
  if (!std::equal(c.operands.begin() + attributes, c.operands.end(),
                  first.c.operands.begin() + attributes))
    return {};
  const Validity validity = validity_of(op, c, *choices.front());
  if (validity.demand > Demand::compute_or_refuse) return {};
  const Outcome outcome = first.caller.call(c, {});
  const CheckContext context{kernel, c, outcome, first.caller, first.scrutiny, validity};
  if (outcome.status != Status::ok) return {};
  const Expectation expected =
      expect(op, c, kernel.model, *choices.front(), Enclosure::outer, false);
  if (check_metadata(context, Pass::forward, expected.outputs) ||
      !Comparison(context, Pass::forward, choices, kernel.model, Enclosure::outer, &expected)
           .misses()
           .empty()) {
    return {};
  }
  return answer_fits(context, choices, convention);
}

// Adds the relatives' objections, until none is left or no answer is.
void try_relatives(const CheckContext& context, const Recycled<const Choices*>& choices,
                   size_t convention, std::vector<AnswerFit>& answers) {
  Case c = context.c;
  c.output_grads.clear();
  for (const Relative& relative : relatives_of(*context.kernel.op, c)) {
    if (std::none_of(answers.begin(), answers.end(), fits)) return;
    if (relative.c == c) continue;
    const std::vector<AnswerFit> further = try_relative(context, relative.c, choices, convention);
    for (size_t i = 0; i < further.size(); ++i) {
      if (fits(answers[i]) && !fits(further[i]))
        answers[i].objection = further[i].objection + " " + relative.change;
    }
  }
}

}  // namespace

std::optional<Verdict> check_consistency(const CheckContext& context,
                                         const Recycled<const Choices*>& choices,
                                         uint32_t consulted) {
  const Op& op = *context.kernel.op;
  for (size_t i = 0; i < op.conventions.size() && choices.size() > 1; ++i) {
    const Convention& convention = op.conventions[i];
    const bool open =
        convention.open_answers > 1 && !context.kernel.settings.contains(convention.name);
    if (!open || (consulted >> i & 1U) == 0) continue;
    std::vector<AnswerFit> answers = answer_fits(context, choices, i);
    if (std::all_of(answers.begin(), answers.end(), fits)) continue;
    if (input_elements(op, context.c) <= kMostElementsVaried)
      try_relatives(context, choices, i, answers);
    if (std::any_of(answers.begin(), answers.end(), fits)) continue;
    std::string message;
    for (const AnswerFit& fit : answers) {
      message += fmt::format("{}{} rules out {}={}", message.empty() ? "" : "; ", fit.objection,
                             convention.name, fit.answer);
    }
    return Verdict{
        Check::consistency, Severity::error, convention.name, message,
        fmt::format("each answer is right, but not a switch between them; {}=mixed declares one",
                    convention.name)};
  }
  return std::nullopt;
}

}  // namespace kerf
