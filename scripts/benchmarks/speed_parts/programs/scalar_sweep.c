// Usage: scalar_sweep FIRST LAST
// The worst error of expf against exp, over the floats with these bit patterns.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef FUNCTION
#define FUNCTION expf
#endif

// From the exponent's bits, which is several times faster than frexp and ldexp.
static double per_ulp(double exact) {
  uint64_t bits = 0;
  memcpy(&bits, &exact, sizeof bits);
  const int64_t exponent = (int64_t)(bits >> 52U & 0x7FFU) - 1023;
  bits = (uint64_t)(1023 + 23 - (exponent < -126 ? -126 : exponent)) << 52U;
  double scale = 0;
  memcpy(&scale, &bits, sizeof scale);
  return scale;
}

static double error_in_ulps(float result, double exact) {
  if (isfinite(result) && isfinite(exact)) return fabs(result - exact) * per_ulp(exact);
  return result == (float)exact || (isnan(result) && isnan(exact)) ? 0 : HUGE_VAL;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const uint64_t first = strtoull(arguments[1], NULL, 10);
  const uint64_t last = strtoull(arguments[2], NULL, 10);
  uint64_t inputs = 0;
  double worst = 0;
  float worst_input = 0;
  for (uint64_t pattern = first; pattern <= last; ++pattern, ++inputs) {
    const uint32_t bits = (uint32_t)pattern;
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    const double error = error_in_ulps(FUNCTION(x), exp((double)x));
    if (error > worst) {
      worst = error;
      worst_input = x;
    }
  }
  printf("{\"inputs\": %" PRIu64 ", \"worst_ulps\": %g, \"worst_input\": \"%.9g\"}\n", inputs,
         fmin(worst, 1e300), worst_input);
  return 0;
}
