#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/checks.h"

// Judging an op that has no oracle, by a reference function. docs/fused.md gives the reasons for
// the safety factors.
namespace kerf {

// What a reference function says about a case: its results in f64, and how far rounding moves them.
class Estimate {
 public:
  // For a kernel whose steps have this roundoff.
  Estimate(const Op& op, const Case& c, Caller& reference, double roundoff);

  // Why the reference gave no results that can be used. Empty if it gave some.
  const std::string& failure() const { return failure_; }
  // Calls the reference until it has had this many pairs of perturbed inputs.
  void sample(int pairs);
  // `floor` is a further absolute error, for inputs that are at most 1.
  std::vector<ExpectedTensor> expected(double floor = 0) const;

 private:
  // Nothing if the reference gives no floats of the declared shapes.
  std::optional<std::vector<Tensor>> ask(const Case& c, std::string* failure = nullptr) const;
  Case perturbed(double amplitude, int pair, double direction) const;
  void take(const std::optional<std::vector<Tensor>>& a,
            const std::optional<std::vector<Tensor>>& b, double weight);
  void sample_in_f32(const Case& near, bool is_exact_input);

  const Op& op_;
  DType dtype_;
  Case wide_;  // in f64
  Caller& reference_;
  double roundoff_;
  double length_;  // of the longest sum that the shapes suggest
  int pairs_ = 0;
  std::string failure_;
  std::optional<std::vector<Tensor>> results_;
  std::vector<std::vector<double>> reach_;  // for each element; infinite where nothing is known
};

// For a kernel whose peer is the reference.
Judgement judge_by_estimate(const Kernel& kernel, const Case& c, Caller& caller, Scrutiny scrutiny);

}  // namespace kerf
