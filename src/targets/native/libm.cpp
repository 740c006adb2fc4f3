// The `libm` target: the C library's scalar functions.
#include <kerf/plugin.h>

#include <array>
#include <cmath>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

namespace {

template <class Real>
void apply(const KerfCall* call, Real (*function)(Real)) {
  const auto* x = static_cast<const Real*>(call->inputs[0].data);
  auto* y = static_cast<Real*>(call->outputs[0].data);
  const int64_t count = kerf_num_elements(&call->inputs[0]);
  for (int64_t i = 0; i < count; ++i) y[i] = function(x[i]);
}

template <float (*in_float)(float), double (*in_double)(double)>
KerfStatus forward(KerfCall* call) {
  if (call->inputs[0].dtype.bits == 32) {
    apply(call, in_float);
  } else {
    apply(call, in_double);
  }
  return KERF_OK;
}

KerfStatus round_halves(KerfCall* call) {
  const bool away = kerf_attr(call, "halves")->integer == 1;
  return away ? forward<::roundf, ::round>(call) : forward<::rintf, ::rint>(call);
}

constexpr KerfKernel offer(const char* op, KerfFunction function) {
  return {op, op, "f32,f64", function, nullptr, nullptr, nullptr, 0};
}

// The C names: std::sqrt(float) is a compiler builtin even under -fno-builtin.
constexpr std::array kKernels = {
    offer("abs", forward<::fabsf, ::fabs>),        offer("round", round_halves),
    offer("floor", forward<::floorf, ::floor>),    offer("ceil", forward<::ceilf, ::ceil>),
    offer("trunc", forward<::truncf, ::trunc>),    offer("cbrt", forward<::cbrtf, ::cbrt>),
    offer("sqrt", forward<::sqrtf, ::sqrt>),       offer("exp", forward<::expf, ::exp>),
    offer("exp2", forward<::exp2f, ::exp2>),       offer("expm1", forward<::expm1f, ::expm1>),
    offer("log", forward<::logf, ::log>),          offer("log2", forward<::log2f, ::log2>),
    offer("log10", forward<::log10f, ::log10>),    offer("log1p", forward<::log1pf, ::log1p>),
    offer("sin", forward<::sinf, ::sin>),          offer("cos", forward<::cosf, ::cos>),
    offer("tan", forward<::tanf, ::tan>),          offer("asin", forward<::asinf, ::asin>),
    offer("acos", forward<::acosf, ::acos>),       offer("atan", forward<::atanf, ::atan>),
    offer("sinh", forward<::sinhf, ::sinh>),       offer("cosh", forward<::coshf, ::cosh>),
    offer("tanh", forward<::tanhf, ::tanh>),       offer("asinh", forward<::asinhf, ::asinh>),
    offer("acosh", forward<::acoshf, ::acosh>),    offer("atanh", forward<::atanhf, ::atanh>),
    offer("erf", forward<::erff, ::erf>),          offer("erfc", forward<::erfcf, ::erfc>),
    offer("lgamma", forward<::lgammaf, ::lgamma>),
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
