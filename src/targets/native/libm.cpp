// The `libm` target: the C library's scalar functions.
#include <kerf/plugin.h>

#include <array>
#include <cmath>
#include <utility>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

namespace {

template <class Real>
Real element(const KerfCall* call, int input, int64_t i) {
  return static_cast<const Real*>(call->inputs[input].data)[i];
}

template <class Real, class... Arguments>
void apply(const KerfCall* call, Real (*function)(Arguments...)) {
  auto* y = static_cast<Real*>(call->outputs[0].data);
  const int64_t count = kerf_num_elements(&call->outputs[0]);
  [&]<int... input>(std::integer_sequence<int, input...>) {
    for (int64_t i = 0; i < count; ++i) y[i] = function(element<Real>(call, input, i)...);
  }(std::make_integer_sequence<int, sizeof...(Arguments)>());
}

KerfStatus apply_either(KerfCall* call, auto in_float, auto in_double) {
  if (call->inputs[0].dtype.bits == 32) {
    apply(call, in_float);
  } else {
    apply(call, in_double);
  }
  return KERF_OK;
}

// The parameters' types pick the C function out of each name's overloads.
template <float (*in_float)(float), double (*in_double)(double)>
KerfStatus forward(KerfCall* call) {
  return apply_either(call, in_float, in_double);
}

template <float (*in_float)(float, float), double (*in_double)(double, double)>
KerfStatus binary(KerfCall* call) {
  return apply_either(call, in_float, in_double);
}

template <float (*in_float)(float, float, float), double (*in_double)(double, double, double)>
KerfStatus ternary(KerfCall* call) {
  return apply_either(call, in_float, in_double);
}

KerfStatus round_halves(KerfCall* call) {
  const bool away = kerf_attr(call, "halves")->integer == 1;
  return away ? forward<::roundf, ::round>(call) : forward<::rintf, ::rint>(call);
}

constexpr KerfKernel offer(const char* op, KerfFunction function, const char* settings = nullptr) {
  return {op, op, "f32,f64", function, nullptr, settings, nullptr, 0};
}

// The C names: std::sqrt(float) is a compiler builtin even under -fno-builtin.
constexpr std::array kKernels = {
    offer("abs", forward<::fabsf, ::fabs>),
    offer("round", round_halves),
    offer("floor", forward<::floorf, ::floor>),
    offer("ceil", forward<::ceilf, ::ceil>),
    offer("trunc", forward<::truncf, ::trunc>),
    offer("cbrt", forward<::cbrtf, ::cbrt>),
    offer("sqrt", forward<::sqrtf, ::sqrt>),
    offer("exp", forward<::expf, ::exp>),
    offer("exp2", forward<::exp2f, ::exp2>),
    offer("expm1", forward<::expm1f, ::expm1>),
    offer("log", forward<::logf, ::log>),
    offer("log2", forward<::log2f, ::log2>),
    offer("log10", forward<::log10f, ::log10>),
    offer("log1p", forward<::log1pf, ::log1p>),
    offer("sin", forward<::sinf, ::sin>),
    offer("cos", forward<::cosf, ::cos>),
    offer("tan", forward<::tanf, ::tan>),
    offer("asin", forward<::asinf, ::asin>),
    offer("acos", forward<::acosf, ::acos>),
    offer("atan", forward<::atanf, ::atan>),
    offer("sinh", forward<::sinhf, ::sinh>),
    offer("cosh", forward<::coshf, ::cosh>),
    offer("tanh", forward<::tanhf, ::tanh>),
    offer("asinh", forward<::asinhf, ::asinh>),
    offer("acosh", forward<::acoshf, ::acosh>),
    offer("atanh", forward<::atanhf, ::atanh>),
    offer("erf", forward<::erff, ::erf>),
    offer("erfc", forward<::erfcf, ::erfc>),
    offer("lgamma", forward<::lgammaf, ::lgamma>),
    offer("pow", binary<::powf, ::pow>),
    offer("atan2", binary<::atan2f, ::atan2>),
    offer("hypot", binary<::hypotf, ::hypot>),
    offer("fmod", binary<::fmodf, ::fmod>),
    offer("copysign", binary<::copysignf, ::copysign>),
    // C treats a NaN as missing data here.
    offer("maximum", binary<::fmaxf, ::fmax>, "max.nan=ignore"),
    offer("minimum", binary<::fminf, ::fmin>, "max.nan=ignore"),
    offer("fma", ternary<::fmaf, ::fma>),
};

const char* library_version() {
#ifdef __GLIBC__
  return gnu_get_libc_version();
#else
  return "unknown";
#endif
}

}  // namespace

const KerfPlugin* kerf_plugin() {
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("libm", library_version(), kKernels.data(), kKernels.size());
  return &plugin;
}
