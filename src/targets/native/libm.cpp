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

constexpr KerfKernel offer(const char* op, KerfFunction function) {
  return {op, op, "f32,f64", function, nullptr, nullptr, nullptr, 0};
}

// The C names: std::sqrt(float) is a compiler builtin even under -fno-builtin.
constexpr std::array kKernels = {
    offer("exp", forward<::expf, ::exp>),
    offer("log", forward<::logf, ::log>),
    offer("sqrt", forward<::sqrtf, ::sqrt>),
    offer("tanh", forward<::tanhf, ::tanh>),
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
