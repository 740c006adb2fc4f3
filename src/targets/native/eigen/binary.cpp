// Eigen's array expressions of several operands.
#include <array>

#include "eigen.h"

namespace kerf::eigen {
namespace {

template <const auto& function>
struct Binary {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto a = as_array<T>(call->inputs[0]);
    const auto b = as_array<T>(call->inputs[1]);
    if (overflows(function, a, b)) return decline(call, KERF_UNSUPPORTED, kSignedOverflow);
    as_array<T>(call->outputs[0]) = function(a, b);
    return KERF_OK;
  }
};

constexpr auto kAdd = [](const auto& a, const auto& b) { return a + b; };
constexpr auto kSub = [](const auto& a, const auto& b) { return a - b; };
constexpr auto kMul = [](const auto& a, const auto& b) { return a * b; };
constexpr auto kDiv = [](const auto& a, const auto& b) { return a / b; };
constexpr auto kPow = [](const auto& a, const auto& b) { return a.pow(b); };
constexpr auto kMaximum = [](const auto& a, const auto& b) { return a.max(b); };
constexpr auto kMinimum = [](const auto& a, const auto& b) { return a.min(b); };
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
constexpr auto kAtan2 = [](const auto& a, const auto& b) { return a.atan2(b); };
#endif

// Eigen 3.4.0 takes a NaN policy only in these functors, and not yet in max() and min().
template <template <class, class, int> class Functor, int policy>
constexpr auto kWithPolicy = []<class A>(const A& a, const A& b) {
  return a.binaryExpr(b, Functor<typename A::Scalar, typename A::Scalar, policy>());
};
template <int policy>
using MaximumWith = Binary<kWithPolicy<Eigen::internal::scalar_max_op, policy>>;
template <int policy>
using MinimumWith = Binary<kWithPolicy<Eigen::internal::scalar_min_op, policy>>;

struct Scale {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    as_array<T>(call->outputs[0]) = alpha_of<T>(call) * as_array<T>(call->inputs[0]);
    return KERF_OK;
  }
};

struct Axpy {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    as_array<T>(call->outputs[0]) =
        alpha_of<T>(call) * as_array<T>(call->inputs[0]) + as_array<T>(call->inputs[1]);
    return KERF_OK;
  }
};

struct Gather {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto x = as_matrix<T>(call->inputs[0]);
    as_matrix<T>(call->outputs[0]) =
        x(as_array<int64_t>(call->inputs[1]), Eigen::seqN(0, x.cols()));
    return KERF_OK;
  }
};

struct Where {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    as_array<T>(call->outputs[0]) =
        as_array<bool>(call->inputs[0])
            .select(as_array<T>(call->inputs[1]), as_array<T>(call->inputs[2]));
    return KERF_OK;
  }
};

constexpr const char* kPropagates = "max.nan=propagate";
constexpr const char* kIgnores = "max.nan=ignore";

constexpr std::array kBinaryKernels = {
    offer("add", kNumbers, on_numbers<Binary<kAdd>>),
    offer("sub", kNumbers, on_numbers<Binary<kSub>>),
    offer("mul", kNumbers, on_numbers<Binary<kMul>>),
    offer("div", kFloats, on_floats<Binary<kDiv>>),
    unchecked(offer("trunc_divide", kIntegers, on_integers<Binary<kDiv>>)),
    offer("pow", kFloats, on_floats<Binary<kPow>>),
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
    offer("atan2", kFloats, on_floats<Binary<kAtan2>>),
#endif
    offer("maximum", kNumbers, on_numbers<Binary<kMaximum>>, kUndefinedNan),
    offer("minimum", kNumbers, on_numbers<Binary<kMinimum>>, kUndefinedNan),
    named("PropagateNaN",
          offer("maximum", kFloats, on_floats<MaximumWith<Eigen::PropagateNaN>>, kPropagates)),
    named("PropagateNaN",
          offer("minimum", kFloats, on_floats<MinimumWith<Eigen::PropagateNaN>>, kPropagates)),
    named("PropagateNumbers",
          offer("maximum", kFloats, on_floats<MaximumWith<Eigen::PropagateNumbers>>, kIgnores)),
    named("PropagateNumbers",
          offer("minimum", kFloats, on_floats<MinimumWith<Eigen::PropagateNumbers>>, kIgnores)),
    offer("where", kNumbers, on_numbers<Where>),
    offer("scale", kFloats, on_floats<Scale>, kHalfArithmetic),
    offer("axpy", kFloats, on_floats<Axpy>, kHalfArithmetic),
    unchecked(offer("gather", kNumbers, on_numbers<Gather>)),
};

}  // namespace

std::span<const KerfKernel> binary_kernels() { return kBinaryKernels; }

}  // namespace kerf::eigen
