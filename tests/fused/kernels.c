// Fused kernels as engineers write them, each in another order than its formula. -DBF16 makes the
// tensors bf16, and -DFAULTY gives each kernel one slip.
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef FAULTY
#define SLIP(right, wrong) (wrong)
#else
#define SLIP(right, wrong) (right)
#endif

#ifdef BF16
typedef uint16_t T;
static float get(T x) {
  const uint32_t bits = (uint32_t)x << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
static T put(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return isnan(value) ? 0x7fc0 : (T)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
#else
typedef float T;
static float get(T x) { return x; }
static T put(float value) { return value; }
#endif

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// The slip: eps is added after the root.
void gated_norm(const T* x, const T* res, const T* g, const T* gate, T* y, int64_t r, int64_t c) {
  for (int64_t row = 0; row < r * c; row += c) {
    float squares = 0;
    for (int64_t j = row; j < row + c; ++j) {
      const float h = get(x[j]) + get(res[j]);
      squares = fmaf(h, h, squares);
    }
    const float rstd = 1 / SLIP(sqrtf(squares / c + 1e-6f), sqrtf(squares / c) + 1e-6f);
    for (int64_t j = row; j < row + c; ++j) {
      const float z = get(gate[j]), h = get(x[j]) + get(res[j]);
      y[j] = put(h * z * (get(g[j - row]) * sigmoid(z)) * rstd);
    }
  }
}

// The norm reads the stored residual. The slip: the tail of the row is not summed.
void add_norm(const T* x, const T* res, const T* g, T* h, T* y, int64_t r, int64_t c, float eps) {
  for (int64_t row = 0; row < r * c; row += c) {
    float squares = 0;
    for (int64_t j = 0; j < c; ++j) h[row + j] = put(get(x[row + j]) + get(res[row + j]));
    for (int64_t j = 0; j < SLIP(c, c < 8 ? c : c / 8 * 8); ++j) {
      squares += get(h[row + j]) * get(h[row + j]);
    }
    const float rstd = 1 / sqrtf(squares * (1.0f / c) + eps);
    for (int64_t j = 0; j < c; ++j) {
      const float normal = get(h[row + j]) * rstd;
      y[row + j] = put(fmaf(normal, get(g[j]), normal));
    }
  }
}

// The sum starts from the bias. The slip: the bias goes by the row.
void linear_gelu(const T* a, const T* w, const T* bias, T* y, int64_t m, int64_t n, int64_t k) {
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      float z = get(bias[SLIP(j, i % n)]);
      for (int64_t p = 0; p < k; ++p) z = fmaf(get(a[i * k + p]), get(w[p * n + j]), z);
      y[i * n + j] = put(0.5f * z * (1 + erff(z * 0.70710678f)));
    }
  }
}

// The scale goes into the terms. The slip: it is applied to the last term twice.
void scaled_product(const T* a, const T* b, T* y, int64_t m, int64_t n, int64_t k, float alpha) {
  for (int64_t i = 0; i < m * n; ++i) {
    float total = 0;
    for (int64_t p = k - 1; p >= 0; --p) {
      const float scale = SLIP(alpha, p == 4 ? alpha * alpha : alpha);
      total += get(a[i / n * k + p]) * scale * get(b[p * n + i % n]);
    }
    y[i] = put(total);
  }
}

static float score(const T* x, const uint8_t* keep, int64_t j, float scale) {
  return keep[j] ? get(x[j]) * scale : -INFINITY;
}

// The slip: the largest score is sought among the masked ones too.
void masked_softmax(const uint8_t* keep, const T* x, T* y, int64_t r, int64_t c, float scale) {
  for (int64_t row = 0; row < r * c; row += c) {
    float top = -INFINITY, total = 0;
    for (int64_t j = row; j < row + c; ++j) {
      top = fmaxf(top, SLIP(score(x, keep, j, scale), get(x[j]) * scale));
    }
    for (int64_t j = row; j < row + c; ++j) total += expf(score(x, keep, j, scale) - top);
    for (int64_t j = row; j < row + c; ++j) {
      y[j] = put(expf(score(x, keep, j, scale) - top) * (1 / total));
    }
  }
}

// The slip: the mean divides by c - 1.
void centre(const T* x, const T* s, T* y, int64_t r, int64_t c) {
  for (int64_t i = 0; i < r; ++i) {
    float total = 0;
    for (int64_t j = 0; j < c; ++j) total += get(x[i * c + j]);
    const float shift = -total / SLIP(c, c > 1 ? c - 1 : 1) * get(s[i]);
    for (int64_t j = 0; j < c; ++j) y[i * c + j] = put(fmaf(get(x[i * c + j]), get(s[i]), shift));
  }
}

// The slip: the slope is 0.11.
void leaky_bias(const T* x, const T* b, T* y, int64_t r, int64_t c) {
  for (int64_t i = 0; i < r * c; ++i) {
    const float z = get(x[i]) + get(b[i % c]);
    y[i] = put(fmaxf(z, z * SLIP(0.1f, 0.11f)));
  }
}

// Both axes in one loop. The slip: the last element of a long tensor is left out.
void squared_error(const T* a, const T* b, T* loss, int64_t r, int64_t c) {
  float total = 0;
  for (int64_t i = 0; i < SLIP(r * c, r * c - (r * c > 4)); ++i) {
    const float d = get(a[i]) - get(b[i]);
    total = fmaf(d, d, total);
  }
  *loss = put(total);
}

// Stable, where its formula overflows. The slip: its shortcut starts too early.
void soft_plus(const T* x, T* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    const float z = get(x[i]);
    y[i] = put(z > SLIP(20, 2) ? z : log1pf(expf(z)));
  }
}

void gate(const T* a, const T* b, const T* s, T* y, int64_t r, int64_t c) {
  for (int64_t i = 0; i < r * c; ++i) {
    y[i] = put(get(s[i % c]) * get(b[i]) * get(a[i]) / (1 + expf(-get(a[i]))));
  }
}

// The slip: ds keeps only the last row's share.
void gate_backward(const T* a, const T* b, const T* s, const T* y, const T* dy, T* da, T* db, T* ds,
                   int64_t r, int64_t c) {
  (void)y;
  for (int64_t j = 0; j < c; ++j) {
    float total = 0;
    for (int64_t i = j; i < r * c; i += c) {
      const float z = get(a[i]), p = sigmoid(z), upstream = get(dy[i]) * get(s[j]);
      da[i] = put(upstream * get(b[i]) * p * (1 + z * (1 - p)));
      db[i] = put(upstream * z * p);
      total = fmaf(get(dy[i]) * get(b[i]), z * p, SLIP(total, 0));
    }
    ds[j] = put(total);
  }
}

// For a reference function only: it jumps. The slip: halves are cut off, and not rounded.
void fake_quantise(const T* x, T* y, int64_t r, int64_t c) {
  for (int64_t row = 0; row < r * c; row += c) {
    float top = 0;
    for (int64_t j = row; j < row + c; ++j) top = fmaxf(top, fabsf(get(x[j])));
    const float step = top / 7, inverse = 7 / top;
    for (int64_t j = row; j < row + c; ++j) {
      y[j] = put(SLIP(roundf, truncf)(get(x[j]) * inverse) * step);
    }
  }
}
