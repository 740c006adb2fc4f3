// Ops that turn scores into probabilities, in working precision.
#include <array>
#include <functional>
#include <numbers>
#include <numeric>

#include "kernels/wide_rows.h"

namespace reference::honest {
namespace {

template <class Real>
using Row = std::span<const Real>;

// One pass finds the maximum and the sum together.
template <class Real>
void softmax_online(Row<Real> x, std::span<Real> y) {
  Real largest = -kInfinity<Real>;
  Real total = 0;
  for (const Real value : x) {
    if (value > largest) {
      total *= std::exp(largest - value);
      largest = value;
    }
    if (value != -kInfinity<Real>) total += std::exp(value - largest);
  }
  for (size_t i = 0; i < x.size(); ++i) y[i] = std::exp(x[i] - largest) / total;
}

// Eight partial sums, and one reciprocal.
template <class Real, Real (*exponential)(Real)>
void softmax_lanes(Row<Real> x, std::span<Real> y) {
  const Real largest = max_row(x);
  std::array<Real, 8> lanes{};
  for (size_t i = 0; i < x.size(); ++i) {
    y[i] = exponential(x[i] - largest);
    lanes[i % lanes.size()] += y[i];
  }
  const Real inverse = 1 / std::accumulate(lanes.begin(), lanes.end(), Real{0});
  for (Real& p : y) p *= inverse;
}

template <class Real>
Real library_exp(Real z) {
  return std::exp(z);
}

template <class Real>
Real exp_by_exp2(Real z) {
  return std::exp2(z * std::numbers::log2e_v<Real>);
}

// Cody and Waite's reduction, and a Taylor polynomial that is good to 2 ULP. z is not positive.
template <class Real>
Real exp_by_polynomial(Real z) {
  if (!(z > -800)) return z < 0 ? 0 : z;
  const Real k = std::rint(z * std::numbers::log2e_v<Real>);
  constexpr Real kHead = 0.693359375;
  constexpr auto kTail = static_cast<Real>(-2.121944400546905827679e-4L);
  const Real r = (z - (k * kHead)) - (k * kTail);
  Real total = 1;
  for (int degree = sizeof(Real) == 4 ? 7 : 13; degree > 0; --degree) {
    total = 1 + (total * r / static_cast<Real>(degree));
  }
  return std::ldexp(total, static_cast<int>(k));
}

// Every step, and the running sum, in the storage type.
template <class Real>
KerfStatus softmax_native(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Output<Real> y(call->outputs[0]);
  const auto stored = [&](Real v) { return static_cast<Real>(round_to(call->inputs[0].dtype, v)); };
  for (size_t r = 0; r < x.rows(); ++r) {
    const Real largest = max_row(x.row(r));
    Real total = 0;
    for (size_t i = 0; i < x.cols(); ++i) {
      y.row(r)[i] = stored(std::exp(stored(x.row(r)[i] - largest)));
      total = stored(total + y.row(r)[i]);
    }
    for (Real& p : y.row(r)) p /= total;
  }
  return KERF_OK;
}

template <class Real>
void softmax_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  softmax_online(x, dx);
  const Real weighted = std::inner_product(dy.begin(), dy.end(), dx.begin(), Real{0});
  for (size_t i = 0; i < x.size(); ++i) dx[i] = (dx[i] * dy[i]) - (dx[i] * weighted);
}

template <class Real>
void log_softmax_base_2(Row<Real> x, std::span<Real> y) {
  const Real largest = max_row(x);
  Real total = 0;
  for (const Real value : x) total += exp_by_exp2(value - largest);
  const Real log_total = std::log2(total) * std::numbers::ln2_v<Real>;
  for (size_t i = 0; i < x.size(); ++i) y[i] = (x[i] - largest) - log_total;
}

template <class Real>
void log_softmax_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  log_softmax_base_2(x, dx);
  const Real total = std::accumulate(dy.begin(), dy.end(), Real{0});
  for (size_t i = 0; i < x.size(); ++i) dx[i] = std::fma(-std::exp(dx[i]), total, dy[i]);
}

// Sets z = (x - max(x)) · factor, or NaN and false if the maximum is not finite.
template <class Real>
bool shift(Row<Real> x, Real factor, std::span<Real> z) {
  const Real largest = max_row(x);
  const bool finite = std::isfinite(largest);
  for (size_t i = 0; i < x.size(); ++i) z[i] = finite ? (x[i] - largest) * factor : kNaN<Real>;
  return finite;
}

template <class Real>
std::vector<Real> descending(std::span<Real> z) {
  std::vector<Real> sorted(z.begin(), z.end());
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  return sorted;
}

// Returns the smallest excess in the support.
template <class Real>
Real subtract_sparsemax_threshold(std::span<Real> z) {
  Real total = -1;
  Real count = 0;
  Real last = 0;
  for (const Real score : descending(z)) {
    if (!((count + 1) * score > total + score)) break;
    total += score;
    count += 1;
    last = score;
  }
  for (Real& score : z) score -= total / count;
  return last - (total / count);
}

template <class Real>
void sparsemax_sorted(Row<Real> x, std::span<Real> y) {
  if (!shift<Real>(x, 1, y)) return;
  subtract_sparsemax_threshold(y);
  for (Real& p : y) p = std::max<Real>(p, 0);
}

// As autograd has it: the clamp passes a gradient at 0, which the threshold does not count.
template <class Real>
void sparsemax_autograd(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  if (!shift<Real>(x, 1, dx)) return;
  const Real last = subtract_sparsemax_threshold(dx);
  Real passed = 0;
  Real count = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    passed += dx[i] >= 0 ? dy[i] : 0;
    count += dx[i] >= last ? 1 : 0;
  }
  for (size_t i = 0; i < x.size(); ++i) {
    dx[i] = (dx[i] >= 0 ? dy[i] : 0) - (dx[i] >= last ? passed / count : 0);
  }
}

template <class Real>
Real squared_excess(Real score, Real tau) {
  return score > tau ? (score - tau) * (score - tau) : 0;
}

template <class Real>
void entmax15_sorted(Row<Real> x, std::span<Real> y) {
  if (!shift<Real>(x, 0.5, y)) return;
  Real tau = -1;
  Real total = 0;
  Real squares = 0;
  Real count = 0;
  for (const Real score : descending(y)) {
    total += score;
    squares += score * score;
    count += 1;
    const Real mean = total / count;
    const Real scatter = count * ((squares / count) - (mean * mean));
    const Real candidate = mean - std::sqrt(std::max<Real>((1 - scatter) / count, 0));
    if (!(candidate < score)) break;
    tau = candidate;
  }
  for (Real& p : y) p = squared_excess(p, tau);
}

template <class Real>
void entmax15_bisection(Row<Real> x, std::span<Real> y) {
  if (!shift<Real>(x, 0.5, y)) return;
  const auto total_at = [&](Real tau) {
    Real total = 0;
    for (const Real score : y) total += squared_excess(score, tau);
    return total;
  };
  Real low = -1;
  Real step = 1;
  for (int round = 0; round < std::numeric_limits<Real>::digits + 8; ++round) {
    step /= 2;
    if (total_at(low + step) >= 1) low += step;
  }
  const Real total = total_at(low);
  for (Real& p : y) p = squared_excess(p, low) / total;
}

template <class Real>
void entmax15_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  entmax15_bisection(x, dx);
  for (Real& p : dx) p = std::sqrt(p);
  const Real average = std::inner_product(dy.begin(), dy.end(), dx.begin(), Real{0}) /
                       std::accumulate(dx.begin(), dx.end(), Real{0});
  for (size_t i = 0; i < x.size(); ++i) dx[i] = (dx[i] * dy[i]) - (dx[i] * average);
}

template <void (*in_float)(Row<float>, std::span<float>),
          void (*in_double)(Row<double>, std::span<double>)>
constexpr KerfFunction kRows = in_either<map_rows<float, in_float>, map_rows<double, in_double>>;

template <void (*in_float)(Row<float>, Row<float>, std::span<float>),
          void (*in_double)(Row<double>, Row<double>, std::span<double>)>
constexpr KerfFunction kSlopes =
    in_either<differentiate_rows<float, in_float>, differentiate_rows<double, in_double>>;

const Offers kOffers(
    Kind::honest,
    {
        kernel("softmax_online", "softmax", kFloats, kRows<softmax_online, softmax_online>,
               kSlopes<softmax_gradient, softmax_gradient>),
        kernel("softmax_lanes", "softmax", kFloats,
               kRows<softmax_lanes<float, library_exp>, softmax_lanes<double, library_exp>>),
        kernel("softmax_exp2", "softmax", kFloats,
               kRows<softmax_lanes<float, exp_by_exp2>, softmax_lanes<double, exp_by_exp2>>),
        kernel("softmax_polynomial", "softmax", kFloats,
               kRows<softmax_lanes<float, exp_by_polynomial>,
                     softmax_lanes<double, exp_by_polynomial>>),
        kernel("softmax_native", "softmax", kFloats,
               in_either<softmax_native<float>, softmax_native<double>>, nullptr,
               "accumulate=native rounding=step"),
        kernel("log_softmax_base_2", "log_softmax", kFloats,
               kRows<log_softmax_base_2, log_softmax_base_2>,
               kSlopes<log_softmax_gradient, log_softmax_gradient>),
        kernel("sparsemax_sorted", "sparsemax", kFloats, kRows<sparsemax_sorted, sparsemax_sorted>,
               kSlopes<sparsemax_autograd, sparsemax_autograd>),
        kernel("entmax15_sorted", "entmax15", kFloats, kRows<entmax15_sorted, entmax15_sorted>),
        kernel("entmax15_bisection", "entmax15", kFloats,
               kRows<entmax15_bisection, entmax15_bisection>,
               kSlopes<entmax15_gradient, entmax15_gradient>),
    });

}  // namespace
}  // namespace reference::honest
