#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "ops/op.h"

// What ops of one family have in common.
namespace kerf {

constexpr ValueClasses kInfinities = kPositiveInfinity | kNegativeInfinity;

// x[n] -> y[n]
inline Signature elementwise(Signature signature) {
  signature.inputs = {{"x", {"n"}}};
  signature.outputs = {{"y", {"n"}}};
  return signature;
}

// x[rows, cols] -> y[rows], unless the signature has other inputs or outputs.
inline Signature along_rows(Signature signature) {
  if (signature.inputs.empty()) signature.inputs = {{"x", {"rows", "cols"}}};
  if (signature.outputs.empty()) signature.outputs = {{"y", {"rows"}}};
  signature.batch_dim = "rows";
  return signature;
}

inline bool has_empty_rows(const Case& c) { return c.operands[0].shape()[1] == 0; }

// Where exp overflows, turns subnormal, vanishes, or no longer changes a sum with 1.
inline std::vector<double> exp_thresholds(const FloatFormat& format) {
  return {std::log(format.max()), std::log(format.min_normal()), std::log(format.min_subnormal()),
          std::log(format.roundoff())};
}

// y = value(x)
template <class R, class Function>
void map_elements(Evaluation<R>& e, Function value) {
  for (int64_t i = 0; i < e.in[0].size(); ++i) e.out[0][i] = value(e.in[0][i]);
}

// dx = dy · slope(x, y), wherever y is a number.
template <class R, class Function>
void map_slopes(Evaluation<R>& e, Function slope) {
  for (int64_t i = 0; i < e.in[0].size(); ++i) {
    const Bound<R>& y = e.out[0][i];
    // A kernel may get the slope from another library function, squared at worst: 1 / cosh(x)².
    const Bound<R> any_form =
        e.m.widened(slope(e.in[0][i], y), 2 * e.m.function_relative_error(), 0);
    const Bound<R> dx = chain(e.m, e.out_grad[0][i], any_form);
    e.in_grad[0][i] = y.is_finite() ? dx : Bound<R>::anything(y.may_nan ? y.ideal : dx.ideal);
  }
}

}  // namespace kerf
