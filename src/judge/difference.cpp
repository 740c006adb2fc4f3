#include <fmt/format.h>

#include "judge/checks.h"
#include "signature/structure.h"

namespace kerf {
namespace {

// One side of a diff. It remembers the call that was judged, and not the checks' further ones.
class DiffSide final : public Caller {
 public:
  DiffSide(const Kernel& of, const Case& c, Caller& inner, Scrutiny scrutiny)
      : kernel(of), inner_(inner) {
    judgement = judge_alone(of, c, *this, scrutiny);
  }

  Outcome call(const Case& c, CallOptions options) override {
    Outcome result = inner_.call(c, options);
    if (!std::exchange(called_, true)) outcome = result;
    return result;
  }

  const Kernel& kernel;
  Outcome outcome;
  Judgement judgement;

 private:
  Caller& inner_;
  bool called_ = false;
};

// Whether two elements are further apart than two correct results can be.
bool are_apart(const Tensor& a, const Tensor& b, int64_t i, const ExpectedTensor& for_a,
               const ExpectedTensor& for_b) {
  if (!is_float(a.dtype())) return a.integer(i) != b.integer(i);
  const double x = a.real(i), y = b.real(i);
  if (x == y || (std::isnan(x) && std::isnan(y))) return false;
  double width = 0;
  for (const ExpectedTensor* expected : {&for_a, &for_b}) {
    if (expected->admits(a, i) && expected->admits(b, i)) return false;
    const Allowed& allowed = expected->floats[i];
    if (allowed.low < allowed.high) width = std::max(width, allowed.high - allowed.low);
  }
  return !(std::abs(x - y) <= width);
}

struct Difference {
  std::string symptom, message;
};

std::optional<Difference> differing_tensors(const Case& c, const DiffSide& a, const DiffSide& b,
                                            Pass pass) {
  const Op& op = *a.kernel.op;
  const bool forward = pass == Pass::forward;
  const Tensors& ours = forward ? a.outcome.outputs : a.outcome.input_grads;
  const Tensors& theirs = forward ? b.outcome.outputs : b.outcome.input_grads;
  if (ours == theirs || ours.size() != theirs.size()) return std::nullopt;
  const auto expected_of = [&](const Kernel& kernel) {
    Expectation all =
        expect(op, c, kernel.model, kernel.choices.front(), Enclosure::outer, !forward);
    return forward ? std::move(all.outputs) : std::move(all.gradients);
  };
  const Recycled<ExpectedTensor> for_a = expected_of(a.kernel), for_b = expected_of(b.kernel);
  for (size_t t = 0; t < ours.size(); ++t) {
    const Tensor &x = ours[t], &y = theirs[t];
    const std::string name = result_name(op, pass, t);
    if (x.dtype() != y.dtype() || x.shape() != y.shape()) {
      return Difference{
          name + " type",
          fmt::format("{} is {}{} in the first and {}{} in the second", name, name_of(x.dtype()),
                      to_text(x.shape()), name_of(y.dtype()), to_text(y.shape()))};
    }
    const bool comparable = !op.samples && x.shape() == for_a[t].shape &&
                            is_float(x.dtype()) == is_float(for_a[t].dtype);
    for (int64_t i = 0; comparable && i < x.size(); ++i) {
      if (!are_apart(x, y, i, for_a[t], for_b[t])) continue;
      return Difference{name, fmt::format("{} = {} in the first and {} in the second",
                                          element_name(name, x.shape(), i), element_text(x, i),
                                          element_text(y, i))};
    }
  }
  return std::nullopt;
}

std::optional<Difference> find_difference(const Case& c, const DiffSide& a, const DiffSide& b) {
  if (a.outcome.status != b.outcome.status) {
    const bool first_refuses = a.outcome.status == Status::refused;
    return Difference{"refusal", fmt::format("the {} refuses this input and the {} does not",
                                             first_refuses ? "first" : "second",
                                             first_refuses ? "second" : "first")};
  }
  for (const Kernel* kernel : {&a.kernel, &b.kernel}) {
    if (validity_of(*kernel->op, c, kernel->choices.front()).demand >= Demand::refuse)
      return std::nullopt;
  }
  std::optional<Difference> difference = differing_tensors(c, a, b, Pass::forward);
  return difference ? difference : differing_tensors(c, a, b, Pass::backward);
}

}  // namespace

Judgement judge_against_peer(const Kernel& kernel, const Case& c, Caller& caller,
                             Scrutiny scrutiny) {
  const DiffSide own(kernel, c, caller, scrutiny);
  const DiffSide other(*kernel.peer, c, *caller.peer(), scrutiny);
  if (other.judgement.fate == Fate::unsupported) return {.fate = Fate::unsupported};
  Judgement judgement = own.judgement;
  std::optional<Verdict>& verdict = judgement.verdict;
  const std::optional<Verdict>& theirs = other.judgement.verdict;

  if (verdict && !theirs) {
    verdict->blame = Blame::this_side;
  } else if (verdict && find_difference(c, own, other)) {
    verdict->blame = theirs->severity < verdict->severity ? Blame::this_side : Blame::both;
    verdict->other_side = theirs->message;
  } else if (verdict) {
    // That two sides agree does not vouch for a wrong result.
    if (judgement.is_error()) judgement.sharp_elements = 0;
    verdict.reset();
  } else if (!theirs && kernel.side == Side::first && judgement.fate != Fate::unsupported) {
    // Each pair is searched from both sides, so only the first reports what concerns neither alone.
    const bool has_answer =
        judgement.fate != Fate::survived && other.judgement.fate != Fate::survived;
    if (const auto difference = has_answer ? find_difference(c, own, other) : std::nullopt) {
      verdict = {
          .check = Check::convention,
          .severity = Severity::warning,
          .symptom = difference->symptom,
          .message = difference->message,
          .why = fmt::format("correct libraries differ here; `kerf ops {}` lists the conventions",
                             kernel.op->name),
          .blame = Blame::neither};
    }
  }
  return judgement;
}

}  // namespace kerf
