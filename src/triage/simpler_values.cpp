#include "triage/simpler_values.h"

#include <fmt/format.h>

#include <cmath>

#include "numeric/number_text.h"
#include "tensor/value_class.h"

namespace kerf {
namespace {

constexpr double kClassStep = 1e5;

// Ties are broken the same way every time, so that one fault ends in one class of input.
double class_rank(ValueClasses classes) {
  double rank = 1;
  for (const ValueClass next :
       {kHuge, kTiny, kSubnormal, kPositiveInfinity, kNegativeInfinity, kNanClass}) {
    if (classes == next) return rank;
    ++rank;
  }
  return 0;
}

double significant_digits(double value, const FloatFormat& format) {
  std::string digits = shortest_text(std::abs(value), format);
  digits = digits.substr(0, digits.find('e'));
  std::erase(digits, '.');
  return static_cast<double>(digits.find_last_not_of('0') - digits.find_first_not_of('0') + 1);
}

double decimal(double mantissa, int exponent) {
  return parse_real(fmt::format("{:.0f}e{}", mantissa, exponent)).value_or(0);
}

void add_float_candidates(std::vector<double>& values, double value, const FloatFormat& format) {
  if (std::isnan(value)) values.insert(values.end(), {kInfinity, -kInfinity, kNaN});
  if (!std::isfinite(value)) {
    const double sign = value < 0 ? -1 : 1;
    values.insert(values.end(), {sign * 10, sign * 1000, sign * format.max(), kInfinity});
    return;
  }
  values.push_back(-value);
  const double sign = std::copysign(1, value);
  const auto exponent = static_cast<int>(std::floor(std::log10(std::abs(value))));
  // The same leading digits, ever closer to the same size.
  for (int step = exponent; step != 0; step /= 2) {
    values.push_back(sign * decimal(1, exponent - step));
    values.push_back(value / decimal(1, step));
  }
  for (const double digit : {1, 2, 5}) values.push_back(sign * decimal(digit, exponent));
  for (int digits = 1; digits < 16 && digits < significant_digits(value, format); ++digits) {
    const int unit = exponent - digits + 1;
    const auto mantissa = static_cast<double>(std::floor(std::abs(value) / std::pow(10.0L, unit)));
    values.push_back(sign * decimal(mantissa, unit));
    values.push_back(sign * decimal(mantissa + 1, unit));
  }
}

}  // namespace

double complexity(const Tensor& tensor, int64_t i) {
  if (tensor.bits(i) == 0) return 0;
  const double value = tensor.real(i);
  const double base =
      1 + class_rank(classify_element(tensor, i)) * kClassStep + (std::signbit(value) ? 0.1 : 0);
  if (!is_float(tensor.dtype())) return base + std::log2(std::abs(value));
  if (std::isnan(value)) return base + (tensor.is_unusual_nan(i) ? 1 : 0);
  if (value == 0 || std::isinf(value)) return base;
  return base + 3 * significant_digits(value, format_of(tensor.dtype())) +
         std::abs(std::log2(std::abs(value)));
}

double complexity(const Tensor& tensor) {
  double total = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) total += complexity(tensor, i);
  return total;
}

std::vector<uint64_t> simpler_values(const Tensor& tensor, int64_t i) {
  Tensor scratch(tensor.dtype(), {});
  const double limit = complexity(tensor, i);
  std::vector<uint64_t> simpler;
  const auto keep_if_simpler = [&] {
    const bool seen = std::find(simpler.begin(), simpler.end(), scratch.bits(0)) != simpler.end();
    if (!seen && complexity(scratch, 0) < limit) simpler.push_back(scratch.bits(0));
  };
  std::vector<double> values = {0, 1, -1, 2, -2};
  if (is_float(tensor.dtype()) && tensor.real(i) != 0) {
    add_float_candidates(values, tensor.real(i), format_of(tensor.dtype()));
  }
  for (const double value : values) {
    scratch.set_real(0, value);
    keep_if_simpler();
  }
  if (is_float(tensor.dtype())) return simpler;
  const int64_t integer = tensor.integer(i);
  for (const int64_t divisor : {int64_t{1} << 32U, int64_t{65536}, int64_t{256}, int64_t{16}}) {
    scratch.set_integer(0, integer / divisor);
    keep_if_simpler();
  }
  for (int64_t step = integer / 2, tries = 0; step != 0 && tries < 12; step /= 2, ++tries) {
    scratch.set_integer(0, integer - step);
    keep_if_simpler();
  }
  return simpler;
}

}  // namespace kerf
