#include <cmath>

#include "kernels/row_calls.h"

namespace reference::rows {
namespace {

// A number with an exponent of its own, so that no partial product leaves the range.
class Scaled {
 public:
  explicit Scaled(double value, int exponent = 0) {
    fraction_ = std::frexp(value, &exponent_);
    exponent_ += exponent;
  }

  Scaled operator*(const Scaled& other) const {
    return Scaled(fraction_ * other.fraction_, exponent_ + other.exponent_);
  }
  Scaled operator+(const Scaled& other) const {
    if (fraction_ == 0) return other;
    if (other.fraction_ == 0) return *this;
    const int top = std::max(exponent_, other.exponent_);
    return Scaled(over(top) + other.over(top), top);
  }
  template <class Real>
  [[nodiscard]] Real as() const {
    return static_cast<Real>(over(0));
  }

 private:
  [[nodiscard]] double over(int exponent) const {
    return std::ldexp(fraction_, exponent_ - exponent);
  }

  double fraction_;
  int exponent_ = 0;
};

template <class T>
void cumprod(Row<T> x, std::span<T> y) {
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, because signed overflow is undefined.
    uint64_t product = 1;
    for (size_t i = 0; i < x.size(); ++i) {
      product *= static_cast<uint64_t>(x[i]);
      y[i] = static_cast<T>(product);
    }
  } else {
    Scaled product(1);
    for (size_t i = 0; i < x.size(); ++i) {
      product = product * Scaled(x[i]);
      y[i] = product.as<T>();
    }
  }
}

template <class T>
T prod(Row<T> x) {
  std::vector<T> products(x.size());
  cumprod<T>(x, products);
  return x.empty() ? 1 : products.back();
}

// The product before each entry times Horner's sum after it. Nothing is divided, so zeros need no
// case of their own.
template <class Real>
void cumprod_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  std::vector<Scaled> before(1, Scaled(1));
  for (const Real value : x) before.push_back(before.back() * Scaled(value));
  Scaled after(0);
  for (size_t i = x.size(); i-- > 0;) {
    after = after + Scaled(dy[i]);
    dx[i] = (before[i] * after).as<Real>();
    after = after * Scaled(x[i]);
  }
}

template <class Real>
void prod_gradient(Row<Real> x, Row<Real> dy, std::span<Real> dx) {
  std::vector<Real> upstream(x.size());
  upstream.back() = dy[0];
  cumprod_gradient<Real>(x, upstream, dx);
}

template <class T>
constexpr KerfFunction kCumprod = scan_rows<T, cumprod<T>, Identity::one>;

const Offers kProdOffers(
    Kind::correct,
    {
        offer("prod", "1:0", kFloatsAndIntegers,
              by_type<reduce_rows<float, prod<float>>, reduce_rows<double, prod<double>>,
                      reduce_rows<int64_t, prod<int64_t>>>,
              by_type<differentiate_rows<float, prod_gradient>,
                      differentiate_rows<double, prod_gradient>>,
              "prod.integers=wrap"),
        offer("cumprod", "1:1", kFloatsAndIntegers,
              by_type<kCumprod<float>, kCumprod<double>, kCumprod<int64_t>>,
              by_type<differentiate_scan<float, cumprod_gradient>,
                      differentiate_scan<double, cumprod_gradient>>,
              "cumprod.integers=wrap"),
    });

}  // namespace
}  // namespace reference::rows
