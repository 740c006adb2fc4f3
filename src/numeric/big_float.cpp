#include "numeric/big_float.h"

#include "numeric/recycling.h"

namespace kerf {
namespace {

// An oracle makes a number for each step, and MPFR's own allocation would take half of its time.
void start_at_zero(mpfr_ptr value) {
  const mpfr_prec_t bits = mpfr_get_default_prec();
  void* limbs = take_block(mpfr_custom_get_size(bits));
  mpfr_custom_init(limbs, bits);
  mpfr_custom_init_set(value, MPFR_ZERO_KIND, 0, bits, limbs);
}

}  // namespace

BigFloat::BigFloat() { start_at_zero(value_); }

BigFloat::BigFloat(long double number) : BigFloat() { mpfr_set_ld(value_, number, MPFR_RNDN); }
BigFloat::BigFloat(double number) : BigFloat() { mpfr_set_d(value_, number, MPFR_RNDN); }
BigFloat::BigFloat(int number) : BigFloat() {
  if (number != 0) mpfr_set_si(value_, number, MPFR_RNDN);
}

BigFloat::BigFloat(const BigFloat& other) {
  start_at_zero(value_);
  mpfr_set(value_, other.value_, MPFR_RNDN);
}

BigFloat& BigFloat::operator=(const BigFloat& other) {
  if (this != &other) mpfr_set(value_, other.value_, MPFR_RNDN);
  return *this;
}

BigFloat::~BigFloat() {
  recycle_block(mpfr_custom_get_significand(value_), mpfr_custom_get_size(mpfr_get_prec(value_)));
}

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
