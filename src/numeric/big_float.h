#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

// After <cstdint>, so that MPFR declares its intmax_t functions.
#include <mpfr.h>

namespace kerf {

// An MPFR number with the operators of a double, at the precision of the innermost Precision.
class BigFloat {
 public:
  class Precision {
   public:
    explicit Precision(long wanted) : outer_(std::exchange(bits, wanted)) {}
    ~Precision() { bits = outer_; }
    Precision(const Precision&) = delete;
    Precision& operator=(const Precision&) = delete;

    // MPFR's own default lies in a shared library's thread-local storage, which is slow to reach.
    static inline mpfr_prec_t bits = 53;

   private:
    mpfr_prec_t outer_;
  };

  BigFloat();
  // Implicit, so that one formula serves this type and the built-in ones.
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  BigFloat(Number number) : BigFloat(static_cast<long double>(number)) {}
  BigFloat(long double number);
  BigFloat(double number);
  BigFloat(int number);
  BigFloat(const BigFloat& other);
  BigFloat& operator=(const BigFloat& other);
  ~BigFloat();

  explicit operator double() const { return mpfr_get_d(value_, MPFR_RNDN); }
  explicit operator int64_t() const { return mpfr_get_sj(value_, MPFR_RNDN); }

  BigFloat operator-() const { return apply(mpfr_neg); }
  BigFloat& operator+=(const BigFloat& other);
  BigFloat& operator-=(const BigFloat& other);
  BigFloat& operator*=(const BigFloat& other);
  BigFloat& operator/=(const BigFloat& other);

  // Any of MPFR's functions of one argument, or of two.
  BigFloat apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) const;

  BigFloat apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t),
                 const BigFloat& second) const;
  mpfr_srcptr get() const { return value_; }

 private:
  mpfr_t value_;
};

BigFloat operator+(const BigFloat& a, const BigFloat& b);
BigFloat operator-(const BigFloat& a, const BigFloat& b);
BigFloat operator*(const BigFloat& a, const BigFloat& b);
BigFloat operator/(const BigFloat& a, const BigFloat& b);
bool operator==(const BigFloat& a, const BigFloat& b);
bool operator<(const BigFloat& a, const BigFloat& b);
bool operator<=(const BigFloat& a, const BigFloat& b);
inline bool operator>(const BigFloat& a, const BigFloat& b) { return b < a; }
inline bool operator>=(const BigFloat& a, const BigFloat& b) { return b <= a; }

}  // namespace kerf
