/* A C library of one function. With PART, the work is done by a library that the first needs. */
#include <stdlib.h>

float part_ceil(float x);

#ifdef PART
float part_ceil(float x) {
  if (!(x > -0x1p23F && x < 0x1p23F)) return x;
  const float whole = (float)(int)x;
#ifdef WRONG
  return whole;
#else
  return whole < x ? whole + 1 : whole;
#endif
}
#elif defined(OVERRUN)
float fabsf(float x) {
  volatile char* block = malloc(1);
  volatile int beyond = 1;
  (void)block[beyond];
  free((void*)block);
  return x < 0 ? -x : x;
}
#else
float ceilf(float x) { return part_ceil(x); }
#endif
