#pragma once

#include <optional>
#include <vector>

#include "judge/expectation.h"
#include "judge/experience.h"
#include "judge/verdict.h"
#include "run/kernel.h"
#include "run/outcome.h"

// The checks that judge() runs, in its order. Each has a file of its own.
namespace kerf {

inline std::string result_name(const Op& op, Pass pass, size_t i) {
  return pass == Pass::forward ? op.outputs[i].name : "d" + op.inputs[i].name;
}

// One call that is being judged.
struct Hearing {
  const Kernel& kernel;
  const Case& c;
  const Outcome& outcome;
  Caller& caller;  // for checks that need another call
  Scrutiny scrutiny;
  Validity validity;
  Experience* experience = nullptr;  // in a search

  bool has_gradients() const { return !outcome.input_grads.empty(); }
  const Tensors& results(Pass pass) const {
    return pass == Pass::forward ? outcome.outputs : outcome.input_grads;
  }
  std::string result_name(Pass pass, size_t i) const {
    return kerf::result_name(*kernel.op, pass, i);
  }
  // What the op says about inputs like this one, or else `otherwise`.
  std::string reason(std::string otherwise) const;
};

// crash, hang, memory, rejected, accepted; and shape or dtype that disagrees with its buffer.
std::optional<Verdict> check_conduct(const Hearing& hearing);

// shape, dtype
std::optional<Verdict> check_metadata(const Hearing& hearing, Pass pass,
                                      const std::vector<ExpectedTensor>& expected);

// unwritten
std::optional<Verdict> check_written(const Hearing& hearing, Pass pass);

// value, nonfinite, range, gradient and the warnings. `choices` are the combinations of conventions
// that fit the metadata, and `first` is the default model's expectation under the first of them.
// Returns whether it took no other combination than that. `blind` gets a warning about results that
// pass only because their bounds are blind.
bool check_numbers(const Hearing& hearing, Pass pass, const std::vector<const Choices*>& choices,
                   const Expectation& first, Judgement& judgement, std::optional<Verdict>& blind);

// Every check of one kernel, without regard to a peer.
Judgement judge_alone(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny,
                      Experience* experience = nullptr);

// Keeps a verdict only if the peer does otherwise, and adds `convention` where both are right.
Judgement judge_against_peer(const Kernel& kernel, const Case& c, Caller& caller,
                             Scrutiny scrutiny);

// consistency: for results that pass. `consulted` has a bit for each convention that had a say.
std::optional<Verdict> check_consistency(const Hearing& hearing,
                                         const std::vector<const Choices*>& choices,
                                         uint32_t consulted);

// layout: renames an error that contiguous tensors do not have, and says whether it did.
bool check_layout(const Hearing& hearing, Verdict& verdict);

// batch: renames an error whose row is right on its own.
void check_batch(const Hearing& hearing, Verdict& verdict);

}  // namespace kerf
