#include "kernels/scatter_div.h"

#include <algorithm>
#include <cmath>

#include "kernels/calls.h"

namespace reference {
namespace {

// Keeps its exponent apart, so that no run of duplicate indices overflows or underflows midway.
class Quotient {
 public:
  explicit Quotient(long double value) : significand_(value) {}

  void divide(long double divisor) {
    int shift = 0;
    significand_ = std::frexp(significand_ / divisor, &shift);
    exponent_ += shift;
  }

  template <class Real>
  [[nodiscard]] Real times(long double factor) const {
    return static_cast<Real>(std::scalbln(significand_ * factor, exponent_));
  }

 private:
  long double significand_;
  long exponent_ = 0;
};

// `numerators` has x's shape.
template <class Real>
std::vector<Quotient> divide_rows(const KerfCall* call, std::span<const Real> numerators) {
  const auto indices = elements<const int64_t>(call->inputs[1]);
  const Input<Real> updates(call->inputs[2]);
  std::vector<Quotient> quotients(numerators.begin(), numerators.end());
  for (size_t i = 0; i < indices.size(); ++i) {
    const size_t start = static_cast<size_t>(indices[i]) * updates.cols();
    for (size_t j = 0; j < updates.cols(); ++j) quotients[start + j].divide(updates.row(i)[j]);
  }
  return quotients;
}

template <class Real>
void scatter_into(const KerfCall* call, const DLTensor& source, const DLTensor& destination) {
  const Input<Real> numerators(source);
  const Output<Real> result(destination);
  const std::vector<Quotient> quotients = divide_rows(call, numerators.all());
  for (size_t i = 0; i < result.size(); ++i) result[i] = quotients[i].times<Real>(1);
}

template <class Real>
KerfStatus forward(KerfCall* call) {
  scatter_into<Real>(call, call->inputs[0], call->outputs[0]);
  return KERF_OK;
}

KerfStatus integer_forward(KerfCall* call) {
  const Input<int64_t> x(call->inputs[0]);
  const auto indices = elements<const int64_t>(call->inputs[1]);
  const Input<int64_t> updates(call->inputs[2]);
  const Output<int64_t> y(call->outputs[0]);
  std::copy(x.all().begin(), x.all().end(), y.all().begin());
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto row = y.row(static_cast<size_t>(indices[i]));
    for (size_t j = 0; j < row.size(); ++j) {
      const int64_t divisor = updates.row(i)[j];
      // The processor traps on both.
      if (divisor == 0) return refuse(call, "integer division by zero");
      if (divisor == -1 && row[j] == INT64_MIN) return refuse(call, "integer division overflows");
      row[j] /= divisor;
    }
  }
  return KERF_OK;
}

// y is linear in x, and its slope in an update u is -y / u.
template <class Real>
KerfStatus backward(KerfCall* call) {
  scatter_into<Real>(call, call->output_grads[0], call->input_grads[0]);

  const Input<Real> x(call->inputs[0]);
  const auto indices = elements<const int64_t>(call->inputs[1]);
  const Input<Real> updates(call->inputs[2]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  const std::vector<Quotient> y = divide_rows(call, x.all());
  for (size_t i = 0; i < indices.size(); ++i) {
    const size_t start = static_cast<size_t>(indices[i]) * x.cols();
    for (size_t j = 0; j < x.cols(); ++j) {
      const long double upstream = dy[start + j];
      dupdates.row(i)[j] = y[start + j].times<Real>(-upstream / updates.row(i)[j]);
    }
  }
  return KERF_OK;
}

}  // namespace

bool scatter_indices_in_range(const KerfCall* call) {
  const int64_t rows = call->inputs[0].shape[0];
  const auto indices = elements<const int64_t>(call->inputs[1]);
  return std::all_of(indices.begin(), indices.end(),
                     [rows](int64_t index) { return index >= 0 && index < rows; });
}

KerfStatus scatter_div_forward(KerfCall* call) {
  if (!scatter_indices_in_range(call)) return refuse(call, "an index is out of range");
  return dispatch(call, forward<float>, forward<double>, integer_forward);
}

KerfStatus scatter_div_backward(KerfCall* call) {
  if (!scatter_indices_in_range(call)) return refuse(call, "an index is out of range");
  return dispatch(call, backward<float>, backward<double>);
}

const Offers kOffers(Kind::correct, {
                                        offer("scatter_div", nullptr, kFloatsAndIntegers,
                                              scatter_div_forward, scatter_div_backward),
                                    });

}  // namespace reference
