// The `eigen` target: Eigen's array functions, reductions and product as shipped. The only checks
// are for what Eigen or C++ leaves undefined.
#include <kerf/plugin.h>

#include <Eigen/Core>
#include <array>
#include <limits>
#include <string>
#include <type_traits>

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
constexpr const char* kIntegers = "i8,u8,i32,i64";
// Eigen::half and Eigen::bfloat16 are arithmetic types: each operator rounds its result.
constexpr const char* kHalfArithmetic = "accumulate=native rounding=step";

constexpr std::array kKernels = {
    offer("exp", kFloats, on_floats<Elementwise<kExp>>),
    offer("log", kFloats, on_floats<Elementwise<kLog>>),
    offer("sqrt", kFloats, on_floats<Elementwise<kSqrt>>),
    offer("tanh", kFloats, on_floats<Elementwise<kTanh>>),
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
