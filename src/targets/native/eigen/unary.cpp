// Eigen's array functions of one operand.
#include <array>
#include <unsupported/Eigen/SpecialFunctions>

#include "eigen.h"

namespace kerf::eigen {
namespace {

template <const auto& function>
struct Elementwise {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto x = as_array<T>(call->inputs[0]);
    if (overflows(function, x)) return decline(call, KERF_UNSUPPORTED, kSignedOverflow);
    as_array<T>(call->outputs[0]) = function(x);
    return KERF_OK;
  }
};

constexpr auto kExp = [](const auto& x) { return x.exp(); };
constexpr auto kLog = [](const auto& x) { return x.log(); };
constexpr auto kSqrt = [](const auto& x) { return x.sqrt(); };
constexpr auto kTanh = [](const auto& x) { return x.tanh(); };
constexpr auto kNeg = [](const auto& x) { return -x; };
constexpr auto kRint = [](const auto& x) { return x.rint(); };
constexpr auto kRound = [](const auto& x) { return x.round(); };
constexpr auto kAbs = [](const auto& x) { return x.abs(); };
constexpr auto kSign = [](const auto& x) { return x.sign(); };
constexpr auto kFloor = [](const auto& x) { return x.floor(); };
constexpr auto kCeil = [](const auto& x) { return x.ceil(); };
constexpr auto kReciprocal = [](const auto& x) { return x.inverse(); };
constexpr auto kSquare = [](const auto& x) { return x.square(); };
constexpr auto kRsqrt = [](const auto& x) { return x.rsqrt(); };
constexpr auto kExpm1 = [](const auto& x) { return x.expm1(); };
constexpr auto kLog2 = [](const auto& x) { return x.log2(); };
constexpr auto kLog10 = [](const auto& x) { return x.log10(); };
constexpr auto kLog1p = [](const auto& x) { return x.log1p(); };
constexpr auto kSin = [](const auto& x) { return x.sin(); };
constexpr auto kCos = [](const auto& x) { return x.cos(); };
constexpr auto kTan = [](const auto& x) { return x.tan(); };
constexpr auto kAsin = [](const auto& x) { return x.asin(); };
constexpr auto kAcos = [](const auto& x) { return x.acos(); };
constexpr auto kAtan = [](const auto& x) { return x.atan(); };
constexpr auto kSinh = [](const auto& x) { return x.sinh(); };
constexpr auto kCosh = [](const auto& x) { return x.cosh(); };
constexpr auto kAsinh = [](const auto& x) { return x.asinh(); };
constexpr auto kAcosh = [](const auto& x) { return x.acosh(); };
constexpr auto kAtanh = [](const auto& x) { return x.atanh(); };
constexpr auto kErf = [](const auto& x) { return x.erf(); };
constexpr auto kErfc = [](const auto& x) { return x.erfc(); };
constexpr auto kLgamma = [](const auto& x) { return x.lgamma(); };
constexpr auto kDigamma = [](const auto& x) { return x.digamma(); };
constexpr auto kSigmoid = [](const auto& x) { return x.logistic(); };
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
constexpr auto kTrunc = [](const auto& x) { return x.trunc(); };
constexpr auto kCbrt = [](const auto& x) { return x.cbrt(); };
constexpr auto kExp2 = [](const auto& x) { return x.exp2(); };
#endif

KerfStatus round_halves(KerfCall* call) {
  const bool away = kerf_attr(call, "halves")->integer == 1;
  return away ? on_floats<Elementwise<kRound>>(call) : on_floats<Elementwise<kRint>>(call);
}

template <class From>
struct CastFrom {
  template <class To>
  static KerfStatus run(KerfCall* call) {
    as_array<To>(call->outputs[0]) = as_array<From>(call->inputs[0]).template cast<To>();
    return KERF_OK;
  }
};

struct Cast {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const DLDataType to = call->outputs[0].dtype;
    if (to.code == kDLFloat || to.code == kDLBfloat) return floats<CastFrom<T>>(to, call);
    if (to.code == kDLInt || to.code == kDLUInt) return integers<CastFrom<T>>(to, call);
    if (to.code == KERF_DL_BOOL) return CastFrom<T>::template run<bool>(call);
    return decline(call, KERF_UNSUPPORTED, "Eigen has no 8-bit floats");
  }
};

constexpr std::array kUnaryKernels = {
    offer("neg", kFloats, on_floats<Elementwise<kNeg>>),
    offer("abs", kFloats, on_floats<Elementwise<kAbs>>),
    offer("sign", kFloats, on_floats<Elementwise<kSign>>),
    offer("floor", kFloats, on_floats<Elementwise<kFloor>>),
    offer("ceil", kFloats, on_floats<Elementwise<kCeil>>),
    offer("reciprocal", kFloats, on_floats<Elementwise<kReciprocal>>),
    offer("square", kFloats, on_floats<Elementwise<kSquare>>),
    offer("sqrt", kFloats, on_floats<Elementwise<kSqrt>>),
    offer("rsqrt", kFloats, on_floats<Elementwise<kRsqrt>>),
    offer("exp", kFloats, on_floats<Elementwise<kExp>>),
    offer("expm1", kFloats, on_floats<Elementwise<kExpm1>>),
    offer("log", kFloats, on_floats<Elementwise<kLog>>),
    offer("log2", kFloats, on_floats<Elementwise<kLog2>>),
    offer("log10", kFloats, on_floats<Elementwise<kLog10>>),
    offer("log1p", kFloats, on_floats<Elementwise<kLog1p>>),
    offer("sin", kFloats, on_floats<Elementwise<kSin>>),
    offer("cos", kFloats, on_floats<Elementwise<kCos>>),
    offer("tan", kFloats, on_floats<Elementwise<kTan>>),
    offer("asin", kFloats, on_floats<Elementwise<kAsin>>),
    offer("acos", kFloats, on_floats<Elementwise<kAcos>>),
    offer("atan", kFloats, on_floats<Elementwise<kAtan>>),
    offer("sinh", kFloats, on_floats<Elementwise<kSinh>>),
    offer("cosh", kFloats, on_floats<Elementwise<kCosh>>),
    offer("tanh", kFloats, on_floats<Elementwise<kTanh>>),
    offer("asinh", kFloats, on_floats<Elementwise<kAsinh>>),
    offer("acosh", kFloats, on_floats<Elementwise<kAcosh>>),
    offer("atanh", kFloats, on_floats<Elementwise<kAtanh>>),
    offer("erf", kFloats, on_floats<Elementwise<kErf>>),
    offer("erfc", kFloats, on_floats<Elementwise<kErfc>>),
    offer("lgamma", kFloats, on_floats<Elementwise<kLgamma>>),
    offer("digamma", kFloats, on_floats<Elementwise<kDigamma>>),
    offer("sigmoid", kFloats, on_floats<Elementwise<kSigmoid>>),
    offer("round", kFloats, round_halves),
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
    offer("trunc", kFloats, on_floats<Elementwise<kTrunc>>),
    offer("cbrt", kFloats, on_floats<Elementwise<kCbrt>>),
    offer("exp2", kFloats, on_floats<Elementwise<kExp2>>),
#endif
    offer("neg", kIntegers, on_integers<Elementwise<kNeg>>),
    offer("abs", "i8,i32,i64", on_integers<Elementwise<kAbs>>),
    offer("sign", kIntegers, on_integers<Elementwise<kSign>>),
    offer("square", kIntegers, on_integers<Elementwise<kSquare>>),
    offer("cast", kFloats, on_floats<Cast>),
    offer("cast", kIntegers, on_integers<Cast>),
};

}  // namespace

std::span<const KerfKernel> unary_kernels() { return kUnaryKernels; }

}  // namespace kerf::eigen
