// Eigen's reductions, of one row at a time.
#include <array>

#include "eigen.h"

namespace kerf::eigen {
namespace {

template <class T>
using Row = Eigen::Map<const Array<T>>;

template <class T>
Row<T> row_of(const DLTensor& tensor, Index row) {
  return {static_cast<const T*>(tensor.data) + (row * tensor.shape[1]), tensor.shape[1]};
}

bool has_empty_rows(const DLTensor& x) { return x.shape[0] > 0 && x.shape[1] == 0; }

struct Sum {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    auto y = as_array<T>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) {
      const Row<T> x = row_of<T>(call->inputs[0], r);
      if constexpr (kMayOverflow<T>) {
        if (!every_order_fits<T>(x.size(),
                                 [&](Index i) { return static_cast<long double>(x[i]); })) {
          return decline(call, KERF_UNSUPPORTED, kSignedOverflow);
        }
      }
      y[r] = x.sum();
    }
    return KERF_OK;
  }
};

template <const auto& function>
struct Reduction {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    auto y = as_array<T>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) y[r] = function(row_of<T>(call->inputs[0], r));
    return KERF_OK;
  }
};

// For the reductions that assert that there is an element.
template <class Op>
struct OfSomething {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    if (has_empty_rows(call->inputs[0])) return decline(call, KERF_REFUSED, "a row is empty");
    return Op::template run<T>(call);
  }
};

template <const auto& function>
struct Position {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    auto y = as_array<int64_t>(call->outputs[0]);
    for (Index r = 0; r < y.size(); ++r) {
      const Row<T> x = row_of<T>(call->inputs[0], r);
      if (x.hasNaN()) return decline(call, KERF_UNSUPPORTED, "the position is undefined for NaN");
      function(x, &y[r]);
    }
    return KERF_OK;
  }
};

constexpr auto kProd = [](const auto& x) { return x.prod(); };
constexpr auto kMean = [](const auto& x) { return x.mean(); };
constexpr auto kMax = [](const auto& x) { return x.template maxCoeff<Eigen::PropagateNaN>(); };
constexpr auto kMin = [](const auto& x) { return x.template minCoeff<Eigen::PropagateNaN>(); };
constexpr auto kLargestNumber = [](const auto& x) {
  return x.template maxCoeff<Eigen::PropagateNumbers>();
};
constexpr auto kSmallestNumber = [](const auto& x) {
  return x.template minCoeff<Eigen::PropagateNumbers>();
};
constexpr auto kArgmax = [](const auto& x, int64_t* position) { x.maxCoeff(position); };
constexpr auto kArgmin = [](const auto& x, int64_t* position) { x.minCoeff(position); };
constexpr auto kL1Norm = [](const auto& x) { return x.matrix().template lpNorm<1>(); };
constexpr auto kNorm = [](const auto& x) { return x.matrix().norm(); };
constexpr auto kStableNorm = [](const auto& x) { return x.matrix().stableNorm(); };
constexpr auto kBlueNorm = [](const auto& x) { return x.matrix().blueNorm(); };
constexpr auto kHypotNorm = [](const auto& x) { return x.matrix().hypotNorm(); };

struct HypotNorm {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    if (has_empty_rows(call->inputs[0]))
      return decline(call, KERF_UNSUPPORTED, "it asserts that there is an element");
    return Reduction<kHypotNorm>::run<T>(call);
  }
};

// Documented: both return a copy of a vector whose norm, as they compute it, is 0.
template <bool stable>
struct Normalize {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    auto y = as_matrix<T>(call->outputs[0]);
    for (Index r = 0; r < y.rows() && y.cols() > 0; ++r) {
      const Row<T> x = row_of<T>(call->inputs[0], r);
      if (stable ? (x == T(0)).all() : x.matrix().squaredNorm() == 0)
        return decline(call, KERF_UNSUPPORTED, "the norm is 0");
      if constexpr (stable) {
        y.row(r) = x.matrix().stableNormalized();
      } else {
        y.row(r) = x.matrix().normalized();
      }
    }
    return KERF_OK;
  }
};

constexpr KerfKernel offer_normalize(const char* name, KerfFunction forward) {
  KerfKernel kernel = named(name, offer("l2_normalize", kWideFloats, forward));
  kernel.fixed_attrs = "eps=0";
  return kernel;
}

using Max = OfSomething<Reduction<kMax>>;
using Min = OfSomething<Reduction<kMin>>;
using Argmax = OfSomething<Position<kArgmax>>;
using Argmin = OfSomething<Position<kArgmin>>;

constexpr std::array kReductionsKernels = {
    offer("sum", "f16,bf16", on_floats<Sum>, kHalfArithmetic),
    offer("sum", kWideFloats, on_floats<Sum>),
    offer("sum", kIntegers, on_integers<Sum>, "sum.integers=wrap"),
    offer("prod", kFloats, on_floats<Reduction<kProd>>, kHalfArithmetic),
    offer("mean", kFloats, on_floats<OfSomething<Reduction<kMean>>>, kHalfArithmetic),
    offer("max", kFloats, on_floats<Max>, "max.nan=propagate"),
    offer("max", kIntegers, on_integers<Max>),
    offer("min", kFloats, on_floats<Min>, "max.nan=propagate"),
    offer("min", kIntegers, on_integers<Min>),
    named(
        "PropagateNumbers",
        offer("max", kFloats, on_floats<OfSomething<Reduction<kLargestNumber>>>, "max.nan=ignore")),
    named("PropagateNumbers",
          offer("min", kFloats, on_floats<OfSomething<Reduction<kSmallestNumber>>>,
                "max.nan=ignore")),
    offer("argmax", kFloats, on_floats<Argmax>),
    offer("argmax", kIntegers, on_integers<Argmax>),
    offer("argmin", kFloats, on_floats<Argmin>),
    offer("argmin", kIntegers, on_integers<Argmin>),
    offer("l1_norm", kFloats, on_floats<Reduction<kL1Norm>>, kHalfArithmetic),
    offer("l2_norm", kFloats, on_floats<Reduction<kNorm>>, kHalfArithmetic),
    named("stableNorm", offer("l2_norm", kWideFloats, on_wide_floats<Reduction<kStableNorm>>)),
    named("blueNorm", offer("l2_norm", kWideFloats, on_wide_floats<Reduction<kBlueNorm>>)),
    named("hypotNorm", offer("l2_norm", kWideFloats, on_wide_floats<HypotNorm>)),
    offer_normalize("l2_normalize", on_wide_floats<Normalize<false>>),
    offer_normalize("stableNormalized", on_wide_floats<Normalize<true>>),
};

}  // namespace

std::span<const KerfKernel> reduction_kernels() { return kReductionsKernels; }

}  // namespace kerf::eigen
