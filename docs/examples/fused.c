// Two kernels for the formula in fused.kerf. The second has a fault. See docs/fused.md.
#include <math.h>
#include <stdint.h>

static float sum_of_squares(const float* x, const float* res, int64_t count) {
  float total = 0;
  for (int64_t j = 0; j < count; ++j) total += (x[j] + res[j]) * (x[j] + res[j]);
  return total;
}

static void scale_row(const float* x, const float* res, const float* g, const float* gate, float* y,
                      int64_t c, float squares) {
  const float rstd = 1 / sqrtf(squares / (float)c + 1e-6F);
  for (int64_t j = 0; j < c; ++j) {
    y[j] = (x[j] + res[j]) * rstd * g[j] * gate[j] / (1 + expf(-gate[j]));
  }
}

void fused(const float* x, const float* res, const float* g, const float* gate, float* y, int64_t r,
           int64_t c) {
  for (int64_t i = 0; i < r * c; i += c) {
    scale_row(x + i, res + i, g, gate + i, y + i, c, sum_of_squares(x + i, res + i, c));
  }
}

void fused_unrolled(const float* x, const float* res, const float* g, const float* gate, float* y,
                    int64_t r, int64_t c) {
  for (int64_t i = 0; i < r * c; i += c) {
    float squares = c < 4 ? sum_of_squares(x + i, res + i, c) : 0;
    for (int64_t j = i; j + 4 <= i + c; j += 4) squares += sum_of_squares(x + j, res + j, 4);
    scale_row(x + i, res + i, g, gate + i, y + i, c, squares);
  }
}
