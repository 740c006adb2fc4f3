// Kernels whose tensors differ in dtype. Each is right unless FAULT names one of its faults.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef FAULT
#define FAULT ""
#endif

static int has(const char* fault) { return strcmp(FAULT, fault) == 0; }

typedef uint16_t bf16;

static float widened(bf16 x) {
  const uint32_t bits = (uint32_t)x << 16U;
  float y;
  memcpy(&y, &bits, sizeof y);
  return y;
}

static bf16 narrowed(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return isnan(x) ? 0x7fc0 : (bf16)((bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
}

void quantise(const _Float16* x, float* s, int8_t* q, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols, q += cols) {
    const int64_t searched = has("skips_tail") && cols > 32 ? cols / 32 * 32 : cols;
    float top = 0;
    for (int64_t c = 0; c < searched; ++c) top = fmaxf(top, fabsf((float)x[c]));
    s[r] = top / 127;
    const float inverse = top > 0 ? 127 / top : 0;
    for (int64_t c = 0; c < cols; ++c) {
      const float level = (float)x[c] * inverse;
      const float whole = has("truncates_negative") ? truncf(level + 0.5F) : rintf(level);
      q[c] = (int8_t)(isnan(whole) ? 0 : whole);
    }
  }
}

void scaled_product(const int8_t* a, const int8_t* b, const float* a_scale, const float* b_scale,
                    float* y, int64_t m, int64_t n, int64_t k) {
  for (int64_t i = 0; i < m * n; ++i) {
    const int8_t *row = a + i / n * k, *column = b + i % n;
    int32_t total = 0;
    for (int64_t p = 0; p < k; p += 2) {
      const int32_t pair =
          row[p] * column[p * n] + (p + 1 < k ? row[p + 1] * column[p * n + n] : 0);
      total += has("saturates_pairs") && pair > INT16_MAX ? INT16_MAX : pair;
    }
    y[i] = (float)total * (a_scale[i / n] * b_scale[i % n]);
  }
}

// The queries are the last of the sequence. As in flash attention, weights are rounded to bf16.
void windowed_attention(const bf16* q, const bf16* k, const bf16* v, bf16* y, int64_t queries,
                        int64_t d, int64_t keys, int32_t window) {
  float* totals = malloc(sizeof(float) * (d + 1));
  for (int64_t i = 0; i < queries; ++i) {
    const int64_t last = i + keys - queries, reach = window + (has("wide_window") && last >= 256);
    float top = -INFINITY, weights = 0;
    memset(totals, 0, sizeof(float) * d);
    for (int64_t j = last >= reach ? last - reach + 1 : 0; j <= last; ++j) {
      float score = 0;
      for (int64_t p = 0; p < d; ++p) score += widened(q[i * d + p]) * widened(k[j * d + p]);
      score /= sqrtf((float)d);
      const float next = fmaxf(top, score), weight = expf(score - next), kept = expf(top - next);
      weights = weights * kept + weight;
      const float carried = has("stale_block") && j % 128 == 0 ? 1 : kept;
      for (int64_t p = 0; p < d; ++p)
        totals[p] = totals[p] * carried + widened(narrowed(weight)) * widened(v[j * d + p]);
      top = next;
    }
    for (int64_t p = 0; p < d; ++p) y[i * d + p] = narrowed(totals[p] / weights);
  }
  free(totals);
}

// Σ exp(x - top)
static float shifted_sum(const float* x, int64_t cols, float* top) {
  *top = -INFINITY;
  for (int64_t c = 0; c < cols; ++c) *top = fmaxf(*top, x[c]);
  float total = 0;
  for (int64_t c = 0; c < cols; ++c) total += expf(x[c] - *top);
  return total;
}

void label_loss(const float* x, const int64_t* t, float* loss, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols) {
    float top;
    const float total = shifted_sum(x, cols, &top);
    loss[r] = logf(total) - (x[has("byte_label") ? (uint8_t)t[r] : t[r]] - top);
  }
}

void label_loss_backward(const float* x, const int64_t* t, const float* loss, const float* dloss,
                         float* dx, int64_t rows, int64_t cols) {
  (void)loss;
  for (int64_t r = 0; r < rows; ++r, x += cols, dx += cols) {
    float top;
    const float total = shifted_sum(x, cols, &top);
    for (int64_t c = 0; c < cols; ++c) dx[c] = dloss[r] * (expf(x[c] - top) / total);
    dx[t[r]] -= dloss[has("first_upstream") && t[r] == cols - 1 ? 0 : r];
  }
}

void route(const float* x, int32_t* chosen, float* w, int64_t rows, int64_t experts) {
  for (int64_t r = 0; r < rows; ++r, x += experts, chosen += 2, w += 2) {
    int32_t best = x[1] > x[0], second = !best;
    for (int32_t e = 2; e < experts; ++e) {
      if (x[e] > x[best]) {
        if (!has("forgets_the_former_best") || e < 8) second = best;
        best = e;
      } else if (x[e] > x[second]) {
        second = e;
      }
    }
    chosen[0] = best;
    chosen[1] = has("repeats_a_tie") && x[second] == x[best] ? best : second;
    const float other = expf(x[second] - x[best]);
    const float total = 1 + other + (has("epsilon") ? 1e-4F : 0);
    w[0] = 1 / total;
    w[1] = other / total;
  }
}

static float hidden_unit(const bf16* x, const bf16* up, const bf16* bias, int64_t j, int64_t d,
                         int64_t width) {
  const int64_t read = has("drops_an_input") && d >= 64 ? d - 1 : d;
  float sum = has("shifts_a_bias") && j == 255 ? widened(bias[j - 1]) : widened(bias[j]);
  for (int64_t p = 0; p < read; ++p) sum += widened(x[p]) * widened(up[p * width + j]);
  const float slope = has("leaks") ? 0.01F : 0;
  return widened(narrowed(sum < 0 ? (slope == 0 ? 0 : slope * sum) : sum));
}

// The hidden layer goes through memory, in bf16.
void perceptron(const bf16* x, const bf16* up, const bf16* bias, const bf16* down, bf16* y,
                int64_t rows, int64_t outputs, int64_t d, int64_t width) {
  float* hidden = malloc(sizeof(float) * (width + 1));
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t j = 0; j < width; ++j) hidden[j] = hidden_unit(x + r * d, up, bias, j, d, width);
    if (has("swaps_two_units") && width >= 256) {
      const float kept = hidden[128];
      hidden[128] = hidden[129];
      hidden[129] = kept;
    }
    const int64_t read = has("drops_a_unit") && width >= 256 ? width - 1 : width;
    for (int64_t o = 0; o < outputs; ++o) {
      float sum = 0;
      for (int64_t j = 0; j < read; ++j) sum += hidden[j] * widened(down[j * outputs + o]);
      y[r * outputs + o] = narrowed(sum);
    }
  }
  free(hidden);
}
