// The `eigen` target: Eigen's array functions, reductions and product as shipped. The only checks
// are for what Eigen or C++ leaves undefined.
#include <kerf/plugin.h>

#include <Eigen/Core>
#include <array>
#include <limits>
#include <string>
#include <type_traits>
#include <unsupported/Eigen/SpecialFunctions>

namespace {

using Eigen::Index;

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Row = Eigen::Map<const Array<T>>;

template <class T>
Eigen::Map<Array<T>> as_array(const DLTensor& tensor) {
  return {static_cast<T*>(tensor.data), kerf_num_elements(&tensor)};
}

template <class T>
Eigen::Map<Matrix<T>> as_matrix(const DLTensor& tensor) {
  return {static_cast<T*>(tensor.data), tensor.shape[0], tensor.shape[1]};
}

template <class T>
Row<T> row_of(const DLTensor& tensor, Index row) {
  return {static_cast<const T*>(tensor.data) + (row * tensor.shape[1]), tensor.shape[1]};
}

// Signed overflow is undefined, except in types that are promoted to int.
template <class T>
constexpr bool kMayOverflow = std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>;

// Whether the sum of term(0) ... term(count - 1) fits T in whatever order it is taken.
template <class T>
bool every_order_fits(Index count, auto term) {
  long double gains = 0;
  long double losses = 0;
  for (Index i = 0; i < count; ++i) {
    const long double value = term(i);
    (value > 0 ? gains : losses) += value;
  }
  return gains <= std::numeric_limits<T>::max() && losses >= std::numeric_limits<T>::min();
}

KerfStatus decline(KerfCall* call, KerfStatus status, const char* reason) {
  call->message = reason;
  return status;
}

bool has_empty_rows(const DLTensor& x) { return x.shape[0] > 0 && x.shape[1] == 0; }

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

struct Sum {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    auto y = as_array<T>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) {
      const Row<T> x = row_of<T>(call->inputs[0], r);
      if constexpr (kMayOverflow<T>) {
        if (!every_order_fits<T>(x.size(),
                                 [&](Index i) { return static_cast<long double>(x[i]); })) {
          return decline(call, KERF_UNSUPPORTED, "signed overflow is undefined");
        }
      }
      y[r] = x.sum();
    }
    return KERF_OK;
  }
};

struct Max {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    if (has_empty_rows(call->inputs[0])) return decline(call, KERF_REFUSED, "a row is empty");
    auto y = as_array<T>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) {
      y[r] = row_of<T>(call->inputs[0], r).template maxCoeff<Eigen::PropagateNaN>();
    }
    return KERF_OK;
  }
};

struct Argmax {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    if (has_empty_rows(call->inputs[0])) return decline(call, KERF_REFUSED, "a row is empty");
    auto y = as_array<int64_t>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) {
      const Row<T> x = row_of<T>(call->inputs[0], r);
      if (x.hasNaN()) return decline(call, KERF_UNSUPPORTED, "maxCoeff is undefined for NaN");
      x.maxCoeff(&y[r]);
    }
    return KERF_OK;
  }
};

struct Matmul {
  template <class T>
  static bool product_fits(const Eigen::Map<Matrix<T>>& a, const Eigen::Map<Matrix<T>>& b) {
    for (Index i = 0; i < a.rows(); ++i) {
      for (Index j = 0; j < b.cols(); ++j) {
        const auto term = [&](Index p) { return static_cast<long double>(a(i, p)) * b(p, j); };
        if (!every_order_fits<T>(a.cols(), term)) return false;
      }
    }
    return true;
  }

  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto a = as_matrix<T>(call->inputs[0]);
    const auto b = as_matrix<T>(call->inputs[1]);
    if constexpr (kMayOverflow<T>) {
      if (!product_fits(a, b))
        return decline(call, KERF_UNSUPPORTED, "signed overflow is undefined");
    }
    as_matrix<T>(call->outputs[0]).noalias() = a * b;
    return KERF_OK;
  }
};

template <class Op>
KerfStatus on_floats(KerfCall* call) {
  const DLDataType dtype = call->inputs[0].dtype;
  if (dtype.code == kDLBfloat) return Op::template run<Eigen::bfloat16>(call);
  if (dtype.bits == 16) return Op::template run<Eigen::half>(call);
  return dtype.bits == 32 ? Op::template run<float>(call) : Op::template run<double>(call);
}

// Eigen computes the 16-bit types through float, and each type costs as much again to compile.
template <auto function>
KerfStatus on_wide_floats(KerfCall* call) {
  using Op = Elementwise<function>;
  return call->inputs[0].dtype.bits == 32 ? Op::template run<float>(call)
                                          : Op::template run<double>(call);
}

KerfStatus round_halves(KerfCall* call) {
  const bool away = kerf_attr(call, "halves")->integer == 1;
  return away ? on_wide_floats<kRound>(call) : on_wide_floats<kRint>(call);
}

template <class Op>
KerfStatus on_words(KerfCall* call) {
  return call->inputs[0].dtype.bits == 32 ? Op::template run<int32_t>(call)
                                          : Op::template run<int64_t>(call);
}

template <class Op>
KerfStatus on_integers(KerfCall* call) {
  const DLDataType dtype = call->inputs[0].dtype;
  if (dtype.bits > 8) return on_words<Op>(call);
  return dtype.code == kDLUInt ? Op::template run<uint8_t>(call) : Op::template run<int8_t>(call);
}

constexpr KerfKernel offer(const char* op, const char* dtypes, KerfFunction forward,
                           const char* settings = nullptr) {
  return {op, op, dtypes, forward, nullptr, settings, nullptr, 0};
}

constexpr const char* kFloats = "f16,bf16,f32,f64";
constexpr const char* kWideFloats = "f32,f64";
constexpr const char* kIntegers = "i8,u8,i32,i64";
// Eigen::half and Eigen::bfloat16 are arithmetic types: each operator rounds its result.
constexpr const char* kHalfArithmetic = "accumulate=native rounding=step";

constexpr std::array kKernels = {
    offer("exp", kFloats, on_floats<Elementwise<kExp>>),
    offer("log", kFloats, on_floats<Elementwise<kLog>>),
    offer("sqrt", kFloats, on_floats<Elementwise<kSqrt>>),
    offer("tanh", kFloats, on_floats<Elementwise<kTanh>>),
    offer("round", kWideFloats, round_halves),
    offer("neg", kWideFloats, on_wide_floats<kNeg>),
    offer("abs", kWideFloats, on_wide_floats<kAbs>),
    offer("sign", kWideFloats, on_wide_floats<kSign>),
    offer("floor", kWideFloats, on_wide_floats<kFloor>),
    offer("ceil", kWideFloats, on_wide_floats<kCeil>),
    offer("reciprocal", kWideFloats, on_wide_floats<kReciprocal>),
    offer("square", kWideFloats, on_wide_floats<kSquare>),
    offer("rsqrt", kWideFloats, on_wide_floats<kRsqrt>),
    offer("expm1", kWideFloats, on_wide_floats<kExpm1>),
    offer("log2", kWideFloats, on_wide_floats<kLog2>),
    offer("log10", kWideFloats, on_wide_floats<kLog10>),
    offer("log1p", kWideFloats, on_wide_floats<kLog1p>),
    offer("sin", kWideFloats, on_wide_floats<kSin>),
    offer("cos", kWideFloats, on_wide_floats<kCos>),
    offer("tan", kWideFloats, on_wide_floats<kTan>),
    offer("asin", kWideFloats, on_wide_floats<kAsin>),
    offer("acos", kWideFloats, on_wide_floats<kAcos>),
    offer("atan", kWideFloats, on_wide_floats<kAtan>),
    offer("sinh", kWideFloats, on_wide_floats<kSinh>),
    offer("cosh", kWideFloats, on_wide_floats<kCosh>),
    offer("asinh", kWideFloats, on_wide_floats<kAsinh>),
    offer("acosh", kWideFloats, on_wide_floats<kAcosh>),
    offer("atanh", kWideFloats, on_wide_floats<kAtanh>),
    offer("erf", kWideFloats, on_wide_floats<kErf>),
    offer("erfc", kWideFloats, on_wide_floats<kErfc>),
    offer("lgamma", kWideFloats, on_wide_floats<kLgamma>),
    offer("digamma", kWideFloats, on_wide_floats<kDigamma>),
    offer("sum", "f16,bf16", on_floats<Sum>, kHalfArithmetic),
    offer("sum", "f32,f64", on_floats<Sum>),
    offer("sum", kIntegers, on_integers<Sum>, "sum.integers=wrap"),
    offer("max", kFloats, on_floats<Max>, "max.nan=propagate"),
    offer("max", kIntegers, on_integers<Max>),
    offer("argmax", kFloats, on_floats<Argmax>),
    offer("argmax", kIntegers, on_integers<Argmax>),
    offer("matmul", "f16,bf16", on_floats<Matmul>, kHalfArithmetic),
    offer("matmul", "f32,f64", on_floats<Matmul>),
    offer("matmul", "i32,i64", on_words<Matmul>),
};

std::string library_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + '.' + std::to_string(EIGEN_MAJOR_VERSION) + '.' +
         std::to_string(EIGEN_MINOR_VERSION);
#endif
}

}  // namespace

const KerfPlugin* kerf_plugin() {
  static const std::string version = library_version();
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("eigen", version.c_str(), kKernels.data(), kKernels.size());
  return &plugin;
}
