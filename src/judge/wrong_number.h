#pragma once

#include "judge/comparison.h"

// Verdicts on results that the oracle does not admit.
namespace kerf {

// The error of `got` over `magnitudes`, up to 1.
double wrongness_of(double got, double ideal, double magnitudes, DType dtype);
// Sets the verdict's numbers, its wrongness and its grade.
void grade(Verdict& verdict, double got, double ideal, double magnitudes, DType dtype);

// An error about one element, in the terms of the default model. `magnitudes` are those that go
// into it, if they are more than its own.
Verdict wrong_number(const CheckContext& context, Pass pass, const Comparison& by_default,
                     Miss miss, double magnitudes = 0);
// Makes it a warning.
void tolerate(Verdict& verdict, Pass pass, Check warning, std::string_view why);

std::optional<Verdict> wrong_total(const CheckContext& context, Pass pass,
                                   const Recycled<ExpectedTensor>& expected);
std::optional<Verdict> repeated_position(const CheckContext& context,
                                         const Recycled<ExpectedTensor>& expected);

}  // namespace kerf
