#include "numeric/big_float.h"

namespace kerf {

BigFloat::BigFloat() {
  mpfr_init(value_);
  mpfr_set_zero(value_, 1);
}

BigFloat::BigFloat(const BigFloat& other) { mpfr_init_set(value_, other.value_, MPFR_RNDN); }

BigFloat& BigFloat::operator=(const BigFloat& other) {
  if (this != &other) mpfr_set(value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat::~BigFloat() { mpfr_clear(value_); }

BigFloat& BigFloat::operator+=(const BigFloat& other) {
  mpfr_add(value_, value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat& BigFloat::operator-=(const BigFloat& other) {
  mpfr_sub(value_, value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat& BigFloat::operator*=(const BigFloat& other) {
  mpfr_mul(value_, value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat& BigFloat::operator/=(const BigFloat& other) {
  mpfr_div(value_, value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat BigFloat::apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) const {
  BigFloat result;
  function(result.value_, value_, MPFR_RNDN);
  return result;
}

BigFloat BigFloat::apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t),
                         const BigFloat& second) const {
  BigFloat result;
  function(result.value_, value_, second.value_, MPFR_RNDN);
  return result;
}

BigFloat operator+(BigFloat a, const BigFloat& b) { return a += b; }
BigFloat operator-(BigFloat a, const BigFloat& b) { return a -= b; }
BigFloat operator*(BigFloat a, const BigFloat& b) { return a *= b; }
BigFloat operator/(BigFloat a, const BigFloat& b) { return a /= b; }
bool operator==(const BigFloat& a, const BigFloat& b) { return mpfr_equal_p(a.get(), b.get()); }
bool operator<(const BigFloat& a, const BigFloat& b) { return mpfr_less_p(a.get(), b.get()); }
bool operator<=(const BigFloat& a, const BigFloat& b) { return mpfr_lessequal_p(a.get(), b.get()); }

}  // namespace kerf
