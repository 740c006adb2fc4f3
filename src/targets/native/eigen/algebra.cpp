// Eigen's products, triangular solver and Cholesky factorisation.
#include <Eigen/Cholesky>
#include <array>

#include "eigen.h"

namespace kerf::eigen {
namespace {

bool is_set(const KerfCall* call, const char* name) { return kerf_attr(call, name)->integer != 0; }

// A copy, since each arrangement of an operand would compile all of Eigen's blocked code again.
template <class T>
Matrix<T> transposed_if(bool transposes, const DLTensor& tensor) {
  if (transposes) return as_matrix<T>(tensor).transpose();
  return as_matrix<T>(tensor);
}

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
      if (!product_fits(a, b)) return decline(call, KERF_UNSUPPORTED, kSignedOverflow);
    }
    as_matrix<T>(call->outputs[0]).noalias() = a * b;
    return KERF_OK;
  }
};

struct Dot {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    as_array<T>(call->outputs[0])[0] =
        as_array<T>(call->inputs[0]).matrix().dot(as_array<T>(call->inputs[1]).matrix());
    return KERF_OK;
  }
};

struct Gemv {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const auto a = as_matrix<T>(call->inputs[0]);
    const auto x = as_array<T>(call->inputs[1]);
    auto y = as_array<T>(call->outputs[0]);
    y = as_array<T>(call->inputs[2]);
    if (is_set(call, "trans")) {
      y.matrix().noalias() += alpha_of<T>(call) * a.transpose() * x.matrix();
    } else {
      y.matrix().noalias() += alpha_of<T>(call) * a * x.matrix();
    }
    return KERF_OK;
  }
};

struct Gemm {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const Matrix<T> a = transposed_if<T>(is_set(call, "trans_a"), call->inputs[0]);
    const Matrix<T> b = transposed_if<T>(is_set(call, "trans_b"), call->inputs[1]);
    auto y = as_matrix<T>(call->outputs[0]);
    y = as_matrix<T>(call->inputs[2]);
    y.noalias() += alpha_of<T>(call) * a * b;
    return KERF_OK;
  }
};

struct TriangularSolve {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const Matrix<T> a = transposed_if<T>(is_set(call, "trans"), call->inputs[0]);
    const bool upper = is_set(call, "upper") != is_set(call, "trans");
    const bool unit = is_set(call, "unit_diagonal");
    auto y = as_matrix<T>(call->outputs[0]);
    y = as_matrix<T>(call->inputs[1]);
    if (y.size() == 0) return KERF_OK;  // Eigen 3.4.0 takes a reference to the first element
    if (upper && unit) a.template triangularView<Eigen::UnitUpper>().solveInPlace(y);
    if (upper && !unit) a.template triangularView<Eigen::Upper>().solveInPlace(y);
    if (!upper && unit) a.template triangularView<Eigen::UnitLower>().solveInPlace(y);
    if (!upper && !unit) a.template triangularView<Eigen::Lower>().solveInPlace(y);
    return KERF_OK;
  }
};

struct Cholesky {
  template <class T>
  static KerfStatus run(KerfCall* call) {
    const bool upper = is_set(call, "upper");
    const Eigen::LLT<Matrix<T>> factors(transposed_if<T>(upper, call->inputs[0]));
    if (factors.info() != Eigen::Success)
      return decline(call, KERF_REFUSED, "not positive definite");
    auto y = as_matrix<T>(call->outputs[0]);
    if (upper) {
      y = factors.matrixU();
    } else {
      y = factors.matrixL();
    }
    return KERF_OK;
  }
};

// Eigen's product adds to its destination, so beta is 1, and it has no exception for alpha = 0.
constexpr KerfKernel offer_update(const char* op, KerfFunction forward) {
  KerfKernel kernel = offer(op, kWideFloats, forward, "gemm.zero_alpha=may_multiply");
  kernel.fixed_attrs = "beta";
  return kernel;
}

constexpr std::array kAlgebraKernels = {
    offer("dot", "f16,bf16", on_floats<Dot>, kHalfArithmetic),
    offer("dot", kWideFloats, on_floats<Dot>),
    offer("matmul", "f16,bf16", on_floats<Matmul>, kHalfArithmetic),
    offer("matmul", kWideFloats, on_floats<Matmul>),
    offer("matmul", "i32,i64", on_words<Matmul>),
    offer_update("gemv", on_wide_floats<Gemv>),
    offer_update("gemm", on_wide_floats<Gemm>),
    offer("triangular_solve", kWideFloats, on_wide_floats<TriangularSolve>),
    // Documented: LLT reads only the triangle that it is told to.
    offer("cholesky", kWideFloats, on_wide_floats<Cholesky>,
          "cholesky.reads=one cholesky.other_triangle=zero"),
};

}  // namespace

std::span<const KerfKernel> algebra_kernels() { return kAlgebraKernels; }

}  // namespace kerf::eigen
