// The `eigen` target: Eigen's array functions, reductions and linear algebra as shipped. The only
// checks are for what Eigen or C++ leaves undefined.
#include "eigen.h"

#include <array>
#include <string>
#include <unsupported/Eigen/SpecialFunctions>
#include <vector>

namespace kerf::eigen {
namespace {

template <auto function>
struct Elementwise {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto x = as_array<T>(call->inputs[0]);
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

template <auto function>
struct Binary {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto a = as_array<T>(call->inputs[0]);
    const auto b = as_array<T>(call->inputs[1]);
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

struct Where {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    as_array<T>(call->outputs[0]) =
        as_array<bool>(call->inputs[0])
            .select(as_array<T>(call->inputs[1]), as_array<T>(call->inputs[2]));
    return KERF_OK;
  }
};

KerfStatus where(KerfCall* call) {
  return call->outputs[0].dtype.bits == 32 ? Where::run<float>(call) : Where::run<double>(call);
}

KerfStatus round_halves(KerfCall* call) {
  const bool away = kerf_attr(call, "halves")->integer == 1;
  return away ? on_wide_floats<Elementwise<kRound>>(call)
              : on_wide_floats<Elementwise<kRint>>(call);
}

constexpr std::array kKernels = {
    offer("exp", kFloats, on_floats<Elementwise<kExp>>),
    offer("log", kFloats, on_floats<Elementwise<kLog>>),
    offer("sqrt", kFloats, on_floats<Elementwise<kSqrt>>),
    offer("tanh", kFloats, on_floats<Elementwise<kTanh>>),
    offer("round", kWideFloats, round_halves),
    offer("neg", kWideFloats, on_wide_floats<Elementwise<kNeg>>),
    offer("abs", kWideFloats, on_wide_floats<Elementwise<kAbs>>),
    offer("sign", kWideFloats, on_wide_floats<Elementwise<kSign>>),
    offer("floor", kWideFloats, on_wide_floats<Elementwise<kFloor>>),
    offer("ceil", kWideFloats, on_wide_floats<Elementwise<kCeil>>),
    offer("reciprocal", kWideFloats, on_wide_floats<Elementwise<kReciprocal>>),
    offer("square", kWideFloats, on_wide_floats<Elementwise<kSquare>>),
    offer("rsqrt", kWideFloats, on_wide_floats<Elementwise<kRsqrt>>),
    offer("expm1", kWideFloats, on_wide_floats<Elementwise<kExpm1>>),
    offer("log2", kWideFloats, on_wide_floats<Elementwise<kLog2>>),
    offer("log10", kWideFloats, on_wide_floats<Elementwise<kLog10>>),
    offer("log1p", kWideFloats, on_wide_floats<Elementwise<kLog1p>>),
    offer("sin", kWideFloats, on_wide_floats<Elementwise<kSin>>),
    offer("cos", kWideFloats, on_wide_floats<Elementwise<kCos>>),
    offer("tan", kWideFloats, on_wide_floats<Elementwise<kTan>>),
    offer("asin", kWideFloats, on_wide_floats<Elementwise<kAsin>>),
    offer("acos", kWideFloats, on_wide_floats<Elementwise<kAcos>>),
    offer("atan", kWideFloats, on_wide_floats<Elementwise<kAtan>>),
    offer("sinh", kWideFloats, on_wide_floats<Elementwise<kSinh>>),
    offer("cosh", kWideFloats, on_wide_floats<Elementwise<kCosh>>),
    offer("asinh", kWideFloats, on_wide_floats<Elementwise<kAsinh>>),
    offer("acosh", kWideFloats, on_wide_floats<Elementwise<kAcosh>>),
    offer("atanh", kWideFloats, on_wide_floats<Elementwise<kAtanh>>),
    offer("erf", kWideFloats, on_wide_floats<Elementwise<kErf>>),
    offer("erfc", kWideFloats, on_wide_floats<Elementwise<kErfc>>),
    offer("lgamma", kWideFloats, on_wide_floats<Elementwise<kLgamma>>),
    offer("digamma", kWideFloats, on_wide_floats<Elementwise<kDigamma>>),
    offer("sigmoid", kWideFloats, on_wide_floats<Elementwise<kSigmoid>>),
    offer("add", kFloats, on_floats<Binary<kAdd>>),
    offer("sub", kFloats, on_floats<Binary<kSub>>),
    offer("mul", kFloats, on_floats<Binary<kMul>>),
    offer("div", kFloats, on_floats<Binary<kDiv>>),
    offer("pow", kWideFloats, on_wide_floats<Binary<kPow>>),
    offer("maximum", kWideFloats, on_wide_floats<Binary<kMaximum>>, kUndefinedNan),
    offer("maximum", "i32,i64", on_words<Binary<kMaximum>>),
    offer("minimum", kWideFloats, on_wide_floats<Binary<kMinimum>>, kUndefinedNan),
    offer("minimum", "i32,i64", on_words<Binary<kMinimum>>),
    offer("where", kWideFloats, where),
};

std::string library_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + '.' + std::to_string(EIGEN_MAJOR_VERSION) + '.' +
         std::to_string(EIGEN_MINOR_VERSION);
#endif
}

std::vector<KerfKernel> all_kernels() {
  std::vector<KerfKernel> kernels(kKernels.begin(), kKernels.end());
  for (const auto more : {reduction_kernels(), algebra_kernels()})
    kernels.insert(kernels.end(), more.begin(), more.end());
  return kernels;
}

}  // namespace
}  // namespace kerf::eigen

const KerfPlugin* kerf_plugin() {
  static const std::string version = kerf::eigen::library_version();
  static const std::vector<KerfKernel> kernels = kerf::eigen::all_kernels();
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("eigen", version.c_str(), kernels.data(), kernels.size());
  return &plugin;
}
