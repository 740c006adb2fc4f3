#include "numeric/big_float.h"

#include <cstring>

#include "numeric/recycling.h"

namespace kerf {
namespace {

// An oracle makes a number for each step, and MPFR's own allocation would take half of its time.
void start_at_zero(mpfr_ptr value) {
  const mpfr_prec_t bits = BigFloat::Precision::bits;
  void* limbs = take_block(mpfr_custom_get_size(bits));
  mpfr_custom_init(limbs, bits);
  mpfr_custom_init_set(value, MPFR_ZERO_KIND, 0, bits, limbs);
}

// An oracle copies more than it computes, and mpfr_set is slow to see that nothing needs rounding.
void copy_number(mpfr_ptr to, mpfr_srcptr from) {
  const mpfr_prec_t bits = mpfr_get_prec(to);
  if (bits != mpfr_get_prec(from)) {
    mpfr_set(to, from, MPFR_RNDN);
    return;
  }
  void* limbs = mpfr_custom_get_significand(to);
  std::memcpy(limbs, mpfr_custom_get_significand(from), mpfr_custom_get_size(bits));
  *to = *from;
  mpfr_custom_move(to, limbs);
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
  copy_number(value_, other.value_);
}

BigFloat& BigFloat::operator=(const BigFloat& other) {
  if (this != &other) copy_number(value_, other.value_);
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

BigFloat operator+(const BigFloat& a, const BigFloat& b) { return a.apply(mpfr_add, b); }
BigFloat operator-(const BigFloat& a, const BigFloat& b) { return a.apply(mpfr_sub, b); }
BigFloat operator*(const BigFloat& a, const BigFloat& b) { return a.apply(mpfr_mul, b); }
BigFloat operator/(const BigFloat& a, const BigFloat& b) { return a.apply(mpfr_div, b); }
bool operator==(const BigFloat& a, const BigFloat& b) { return mpfr_equal_p(a.get(), b.get()); }
bool operator<(const BigFloat& a, const BigFloat& b) { return mpfr_less_p(a.get(), b.get()); }
bool operator<=(const BigFloat& a, const BigFloat& b) { return mpfr_lessequal_p(a.get(), b.get()); }

}  // namespace kerf
