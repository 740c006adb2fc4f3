#include <fmt/format.h>
#include <fmt/ranges.h>

#include "judge/checks.h"
#include "numeric/error.h"

namespace kerf {
namespace {

constexpr const char* kHasAnswer = "this input is valid, and has an answer";

// The first words, without the sizes and values that they may quote.
std::string gist_of(const std::string& said) {
  constexpr size_t kMostWords = 6;
  std::vector<std::string> words = split_list(said);
  std::erase_if(words, [](const std::string& word) {
    const std::string lowered = lowercase(word);
    return word.find_first_of("0123456789[]()=") != std::string::npos ||
           lowered.find("nan") != std::string::npos || lowered.find("inf") != std::string::npos;
  });
  words.resize(std::min(words.size(), kMostWords));
  return words.empty() ? "refused" : fmt::format("{}", fmt::join(words, " "));
}

std::optional<Verdict> check_refusal(const CheckContext& context) {
  const Demand demand = context.validity.demand;
  if (demand > Demand::compute_or_warn) return std::nullopt;
  const std::string& said = context.outcome.message;
  Verdict verdict{Check::rejected, demand == Demand::compute ? Severity::error : Severity::warning,
                  gist_of(said), "refuses a valid input" + (said.empty() ? "" : ": " + said),
                  context.reason(kHasAnswer)};
  verdict.detail = context.outcome.detail;
  return verdict;
}

}  // namespace

std::optional<Verdict> check_conduct(const CheckContext& context) {
  const Outcome& outcome = context.outcome;
  const auto verdict = [&](Check check, const std::string& why) {
    Verdict found{check, Severity::error, outcome.symptom, outcome.message, why};
    found.detail = outcome.detail;
    return found;
  };
  switch (outcome.status) {
    case Status::crashed:
      return verdict(Check::crash, context.reason(kHasAnswer));
    case Status::hung:
      return verdict(Check::hang, context.reason(kHasAnswer));
    case Status::stray_access:
      return verdict(Check::memory,
                     "a kernel may read only its tensors, and write only its outputs");
    case Status::refused:
      return check_refusal(context);
    case Status::unsupported:
      return std::nullopt;
    default:
      break;
  }
  if (context.validity.demand == Demand::refuse) {
    return Verdict{Check::accepted, Severity::error, "accepted", "computes on an invalid input",
                   context.reason("")};
  }
  if (outcome.status == Status::ok || context.validity.demand == Demand::nothing)
    return std::nullopt;
  return verdict(outcome.status == Status::bad_shape ? Check::shape : Check::dtype,
                 "whoever reads the result trusts its shape and dtype");
}

}  // namespace kerf
