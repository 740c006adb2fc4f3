#include "kernels/indexing.h"

namespace reference {
namespace {

// Keeps its exponent apart, so that no run of duplicate indices overflows or underflows midway.
class Running {
 public:
  explicit Running(long double value) : significand_(value) {}

  void multiply(long double factor) { keep(significand_ * factor); }
  void divide(long double divisor) { keep(significand_ / divisor); }

  template <class Real>
  [[nodiscard]] Real times(long double factor) const {
    return static_cast<Real>(std::scalbln(significand_ * factor, exponent_));
  }

 private:
  void keep(long double value) {
    int shift = 0;
    significand_ = std::frexp(value, &shift);
    exponent_ += shift;
  }

  long double significand_;
  long exponent_ = 0;
};

using Step = void (Running::*)(long double);

// `start` has x's shape.
template <class Real>
std::vector<Running> apply_updates(const KerfCall* call, const DLTensor& start, Step step) {
  const Input<Real> values(start);
  const Input<Real> updates(call->inputs[2]);
  std::vector<Running> results(values.all().begin(), values.all().end());
  for_each_route(call, [&](size_t i, size_t place) { (results[place].*step)(updates[i]); });
  return results;
}

template <class Real>
void store(const std::vector<Running>& results, const DLTensor& destination) {
  const Output<Real> y(destination);
  for (size_t i = 0; i < y.size(); ++i) y[i] = results[i].times<Real>(1);
}

template <class Real, Step kStep>
KerfStatus scatter_product(KerfCall* call) {
  store<Real>(apply_updates<Real>(call, call->inputs[0], kStep), call->outputs[0]);
  return KERF_OK;
}

KerfStatus multiply_integers(KerfCall* call) {
  const Input<int64_t> x(call->inputs[0]);
  const Input<int64_t> updates(call->inputs[2]);
  const Output<int64_t> y(call->outputs[0]);
  std::copy(x.all().begin(), x.all().end(), y.all().begin());
  for_each_route(call, [&](size_t i, size_t place) {
    y[place] = static_cast<int64_t>(static_cast<uint64_t>(y[place]) * updates[i]);
  });
  return KERF_OK;
}

KerfStatus divide_integers(KerfCall* call) {
  const Input<int64_t> x(call->inputs[0]);
  const Input<int64_t> updates(call->inputs[2]);
  const Output<int64_t> y(call->outputs[0]);
  std::copy(x.all().begin(), x.all().end(), y.all().begin());
  KerfStatus status = KERF_OK;
  for_each_route(call, [&](size_t i, size_t place) {
    // The processor traps on both.
    if (updates[i] == 0) {
      status = refuse(call, "integer division by zero");
    } else if (updates[i] == -1 && y[place] == INT64_MIN) {
      status = refuse(call, "integer division overflows");
    } else {
      y[place] /= updates[i];
    }
  });
  return status;
}

// y is linear in x, and its slope in an update is the product of the other factors.
template <class Real>
KerfStatus multiply_backward(KerfCall* call) {
  store<Real>(apply_updates<Real>(call, call->output_grads[0], &Running::multiply),
              call->input_grads[0]);
  const Input<Real> x(call->inputs[0]);
  const Input<Real> updates(call->inputs[2]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  std::vector<Running> without_zeros(x.all().begin(), x.all().end());
  std::vector<int> zeros(x.size());
  for_each_route(call, [&](size_t i, size_t place) {
    if (updates[i] == 0) {
      ++zeros[place];
    } else {
      without_zeros[place].multiply(updates[i]);
    }
  });
  for_each_route(call, [&](size_t i, size_t place) {
    const bool is_zero = updates[i] == 0;
    const long double upstream = zeros[place] > int{is_zero} ? 0 : dy[place];
    dupdates[i] = without_zeros[place].times<Real>(is_zero ? upstream : upstream / updates[i]);
  });
  return KERF_OK;
}

// y is linear in x, and its slope in an update u is -y / u.
template <class Real>
KerfStatus divide_backward(KerfCall* call) {
  store<Real>(apply_updates<Real>(call, call->output_grads[0], &Running::divide),
              call->input_grads[0]);
  const Input<Real> updates(call->inputs[2]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dupdates(call->input_grads[2]);
  const std::vector<Running> y = apply_updates<Real>(call, call->inputs[0], &Running::divide);
  for_each_route(call, [&](size_t i, size_t place) {
    const long double upstream = dy[place];
    dupdates[i] = y[place].times<Real>(-upstream / updates[i]);
  });
  return KERF_OK;
}

KerfStatus scatter_mul_forward(KerfCall* call) {
  return dispatch_checked(call, call->inputs[0], scatter_product<float, &Running::multiply>,
                          scatter_product<double, &Running::multiply>, multiply_integers);
}

KerfStatus scatter_mul_backward(KerfCall* call) {
  return dispatch(call, multiply_backward<float>, multiply_backward<double>);
}

KerfStatus scatter_div_backward(KerfCall* call) {
  return dispatch(call, divide_backward<float>, divide_backward<double>);
}

}  // namespace

KerfStatus scatter_div_forward(KerfCall* call) {
  return dispatch_checked(call, call->inputs[0], scatter_product<float, &Running::divide>,
                          scatter_product<double, &Running::divide>, divide_integers);
}

const Offers kScatterProductsOffers(Kind::correct,
                                    {
                                        offer("scatter_mul", nullptr, kFloatsAndIntegers,
                                              scatter_mul_forward, scatter_mul_backward),
                                        offer("scatter_div", nullptr, kFloatsAndIntegers,
                                              scatter_div_forward, scatter_div_backward),
                                    });

}  // namespace reference
