#pragma once

#include <algorithm>
#include <optional>

#include "judge/verdict.h"
#include "run/isolated_caller.h"

namespace kerf {

// After one error a GPU fails every call of its process. A case that the kernel is known to answer
// tells such a process from a kernel that refuses one input.
struct Canary {
  std::optional<Case> answered;

  // A very large case is too dear to hold and to repeat.
  void keep(const Case& c) {
    constexpr int64_t kMostElements = 1 << 22;
    const auto is_huge = [](const Tensor& x) { return x.size() > kMostElements; };
    if (!answered && std::ranges::none_of(c.operands, is_huge)) answered = c;
  }

  // For a call that is not judged.
  void note(const Case& c, const Outcome& outcome) {
    if (!outcome.outputs.empty() && outcome.outputs.front().size() > 0) keep(c);
  }

  // Call it after each case.
  bool finds_process_spoilt(const Case& c, const Judgement& judgement, Caller& caller) {
    if (judgement.elements > 0 && !judgement.is_error()) keep(c);
    const bool is_unwritten = judgement.verdict && judgement.verdict->check == Check::unwritten;
    if (!answered || (judgement.fate != Fate::refused && !is_unwritten)) return false;
    const Outcome outcome = caller.call(*answered, {});
    if (outcome.status != Status::ok) return outcome.status != Status::unsupported;
    const Tensor& y = outcome.outputs.front();
    return is_unwritten && y.size() > 0 && y.bits(0) == poison_bits(y.dtype(), 0) && c != *answered;
  }
};

// For probes that make their own calls: replaces a process that a refusal has spoilt.
class Guarded final : public Caller {
 public:
  Guarded(IsolatedCaller& inner, const Canary& canary) : inner_(inner), canary_(canary) {}

  Outcome call(const Case& c, CallOptions options) override {
    Outcome outcome = inner_.call(c, options);
    if (outcome.status == Status::refused && canary_.answered &&
        inner_.call(*canary_.answered, {}).status == Status::refused)
      inner_.restart();
    return outcome;
  }
  Caller* peer() override { return inner_.peer(); }

 private:
  IsolatedCaller& inner_;
  const Canary& canary_;
};

}  // namespace kerf
