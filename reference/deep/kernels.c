/* Kernels whose faults take a rare input, to compare the engines on. Each has an op of its own.
 * With -DMENDED they are correct. faults.json describes them. */
#include <kerf/plugin.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#ifdef MENDED
#define PLANTED(wrong, right) (right)
#else
#define PLANTED(wrong, right) (wrong)
#endif

static const float* input(const KerfCall* call, int i) { return call->inputs[i].data; }
static float* output(const KerfCall* call) { return call->outputs[0].data; }
static int64_t extent(const KerfCall* call, int i, int axis) { return call->inputs[i].shape[axis]; }

static KerfStatus each_element(KerfCall* call, float (*function)(float)) {
  for (int64_t i = 0; i < extent(call, 0, 0); ++i) output(call)[i] = function(input(call, 0)[i]);
  return KERF_OK;
}

static KerfStatus each_row(KerfCall* call, float (*function)(const float*, int64_t)) {
  const int64_t cols = extent(call, 0, 1);
  for (int64_t row = 0; row < extent(call, 0, 0); ++row)
    output(call)[row] = function(input(call, 0) + row * cols, cols);
  return KERF_OK;
}

/* A wrong branch on a narrow range: two pieces do not meet, and the gap gets the saturated one. */
static float tanh_gap_of(float x) {
  const float size = fabsf(x);
  if (isnan(x) || size < 2.71828F) return (float)tanh((double)x);
  if (size >= PLANTED(2.7183F, 2.71828F) && size < 9.1F)
    return copysignf((float)(1 - 2 / (exp(2.0 * size) + 1)), x);
  return copysignf(1, x);
}
static KerfStatus tanh_gap(KerfCall* call) { return each_element(call, tanh_gap_of); }

/* Likewise, but the range is one of a reduced argument, so no constant of the code lies in it. */
static float sin_reduced_range_of(float x) {
  const double turns = (double)x * 0.15915494309189535;
  const double phase = turns - floor(turns);
  if (fabsf(x) > 3000 && fabsf(x) < 1e5F && phase > 0.3 && phase < 0.30002)
    return (float)sin(PLANTED(-(double)x, (double)x));
  return (float)sin((double)x);
}
static KerfStatus sin_reduced_range(KerfCall* call) {
  return each_element(call, sin_reduced_range_of);
}

/* A bad table entry, of 4096 that the top bits of the significand choose among. */
static float log_table_entry_of(float x) {
  static double table[4096];
  if (table[1] == 0) {
    for (int i = 0; i < 4096; ++i) table[i] = log1p(i / 4096.0);
    table[2741] += PLANTED(1e-4, 0);
  }
  if (!(x > 0) || isinf(x) || (x > 0.5F && x < 1)) return (float)log((double)x);
  int exponent = 0;
  const double significand = 2 * frexp((double)x, &exponent);
  const int entry = (int)((significand - 1) * 4096);
  return (float)((exponent - 1) * log(2.0) + table[entry] +
                 log(significand / (1 + entry / 4096.0)));
}
static KerfStatus log_table_entry(KerfCall* call) { return each_element(call, log_table_entry_of); }

/* A bad entry of a table by exponent and top bits, far from the ordinary magnitudes. */
static float cbrt_table_entry_of(float x) {
  uint32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  static float corrections[1 << 16];
  corrections[0x2b6d] = PLANTED(3e-4F, 0);
  return (float)cbrt((double)x) * (1 + corrections[bits >> 16U]);
}
static KerfStatus cbrt_table_entry(KerfCall* call) {
  return each_element(call, cbrt_table_entry_of);
}

/* No branch: the error grows towards one point, and passes the bound only very near it. */
static float atan_error_peak_of(float x) {
  const double distance = (double)x * 0.0243 - 1.0;
  const double peak = PLANTED(2.5e-6, 0) / (1 + 4000 * sqrt(fabs(distance)) / 8);
  return (float)(atan((double)x) * (1 + peak));
}
static KerfStatus atan_error_peak(KerfCall* call) { return each_element(call, atan_error_peak_of); }

/* A narrow range of the ratio between two inputs. */
static KerfStatus hypot_ratio_gap(KerfCall* call) {
  for (int64_t i = 0; i < extent(call, 0, 0); ++i) {
    const double a = fabsf(input(call, 0)[i]), b = fabsf(input(call, 1)[i]);
    double result = hypot(a, b);
    if (a * 7.3 > b) {
      result = isinf(a) || isinf(b) ? INFINITY : sqrt(a * a + b * b);
    } else if (a * 7.30001 > b) {
      result = PLANTED(b, result);
    }
    output(call)[i] = (float)result;
  }
  return KERF_OK;
}

/* Three conditions at once: a length, a large first term and a zero last one. */
static float sum_three_conditions_of(const float* x, int64_t n) {
  double total = 0;
  for (int64_t i = 0; i < n; ++i) total += x[i];
  if (n % 32 == 27) {
    if (x[0] > 1000 && x[0] < 1e5F) {
      if (x[n - 1] == 0 && x[1] < -0.25F) total -= PLANTED(x[0], 0);
    }
  }
  return (float)total;
}
static KerfStatus sum_three_conditions(KerfCall* call) {
  return each_row(call, sum_three_conditions_of);
}

/* Three conditions on the values, which one expression tests. */
static float max_three_values_of(const float* x, int64_t n) {
  float largest = -INFINITY;
  for (int64_t i = 0; i < n; ++i) {
    if (isnan(x[i])) return x[i];
    const bool skipped = i >= 2 && x[i - 2] == -INFINITY && fpclassify(x[i - 1]) == FP_SUBNORMAL &&
                         x[i] > 1e20F && x[i] < 1e30F;
    if (x[i] > largest && !PLANTED(skipped, skipped && false)) largest = x[i];
  }
  return largest;
}
static KerfStatus max_three_values(KerfCall* call) { return each_row(call, max_three_values_of); }

/* A path for one model's width, whose last term is lost. */
static float mean_tuned_width_of(const float* x, int64_t n) {
  double total = 0;
  if (n == 1600) {
    for (int64_t i = 0; i < PLANTED(1599, 1600); ++i) total += x[i];
  } else {
    for (int64_t i = 0; i < n; ++i) total += x[i];
  }
  return (float)(total / (double)n);
}
static KerfStatus mean_tuned_width(KerfCall* call) { return each_row(call, mean_tuned_width_of); }

static double block_maximum(const double* x, int64_t n) {
  double largest = -INFINITY;
  for (int64_t i = 0; i < n; ++i) largest = isnan(x[i]) || x[i] > largest ? x[i] : largest;
  return largest;
}

/* Each block of 512 has a softmax of its own, and a masked one gives NaN. The first and the last
 * block have the test for that, and those between do not. */
static void blocked_softmax(double* x, int64_t n, bool checks_all) {
  const double largest = block_maximum(x, n);
  double total = 0;
  for (int64_t start = 0; start < n; start += 512) {
    const int64_t count = n - start < 512 ? n - start : 512;
    const double own = block_maximum(x + start, count);
    if (own == -INFINITY && (checks_all || start == 0 || start + count == n)) continue;
    double part = 0;
    for (int64_t i = 0; i < count; ++i) part += exp(x[start + i] - own);
    total += part * exp(own - largest);
  }
  for (int64_t i = 0; i < n; ++i) x[i] = exp(x[i] - largest) / total;
}

static KerfStatus softmax_masked_middle_block(KerfCall* call) {
  const int64_t cols = extent(call, 0, 1);
  double* row = calloc(cols + 1, sizeof *row);
  for (int64_t first = 0; first < extent(call, 0, 0) * cols; first += cols) {
    const float* x = input(call, 0) + first;
    for (int64_t i = 0; i < cols; ++i) row[i] = x[i];
    /* Rows that start masked take a path of their own. */
    blocked_softmax(row, cols, PLANTED(x[0] == -INFINITY, true));
    for (int64_t i = 0; i < cols; ++i) output(call)[first + i] = (float)row[i];
  }
  free(row);
  return KERF_OK;
}

/* An online softmax over blocks of 512 keys, which gives NaN after a first block that is masked. */
static void attend(const KerfCall* call, int64_t query, double* scores) {
  const int64_t nk = extent(call, 1, 2), d = extent(call, 0, 3);
  const uint8_t* sees = (const uint8_t*)call->inputs[3].data + query * nk;
  for (int64_t j = 0; j < nk; ++j) {
    double dot = 0;
    for (int64_t c = 0; c < d; ++c)
      dot += (double)input(call, 0)[query * d + c] * input(call, 1)[j * d + c];
    scores[j] = sees[j] ? dot / sqrt((double)d) : -INFINITY;
  }
  const bool starts_masked = nk > 512 && memchr(sees, 1, 512) == NULL;
  blocked_softmax(scores, nk, true);
  for (int64_t c = 0; c < d; ++c) {
    double total = starts_masked ? PLANTED(NAN, 0) : 0;
    for (int64_t j = 0; j < nk; ++j) total += sees[j] ? scores[j] * input(call, 2)[j * d + c] : 0;
    output(call)[query * d + c] = (float)total;
  }
}

static KerfStatus attention_masked_block(KerfCall* call) {
  double* scores = calloc(extent(call, 1, 2) + 1, sizeof *scores);
  for (int64_t query = 0; query < extent(call, 0, 2); ++query) attend(call, query, scores);
  free(scores);
  return KERF_OK;
}

/* A tile that only one combination of three remainders selects. */
static KerfStatus matmul_corner_tile(KerfCall* call) {
  const int64_t m = extent(call, 0, 0), k = extent(call, 0, 1), n = extent(call, 1, 1);
  int64_t depth = k;
  if (m % 12 == 11) {
    if (n % 16 == 13 && n > 16) {
      if (k % 8 == 6 && k > 8) depth = PLANTED(k - 1, k);
    }
  }
  for (int64_t i = 0; i < m * n; ++i) {
    double total = 0;
    for (int64_t p = 0; p < (i == m * n - 1 ? depth : k); ++p)
      total += (double)input(call, 0)[i / n * k + p] * input(call, 1)[p * n + i % n];
    output(call)[i] = (float)total;
  }
  return KERF_OK;
}

#define DEEP(function, of, fixed, sizes) \
  {#function, of, "f32", function, NULL, NULL, NULL, KERF_VALID_INPUTS_ONLY, fixed, sizes}

static const KerfKernel kKernels[] = {
    DEEP(tanh_gap, "tanh", NULL, NULL),
    DEEP(sin_reduced_range, "sin", NULL, NULL),
    DEEP(log_table_entry, "log", NULL, NULL),
    DEEP(cbrt_table_entry, "cbrt", NULL, NULL),
    DEEP(atan_error_peak, "atan", NULL, NULL),
    DEEP(hypot_ratio_gap, "hypot", NULL, NULL),
    DEEP(sum_three_conditions, "sum", "axis", NULL),
    DEEP(max_three_values, "max", "axis", NULL),
    DEEP(mean_tuned_width, "mean", "axis", NULL),
    DEEP(softmax_masked_middle_block, "softmax", "axis", NULL),
    DEEP(attention_masked_block, "attention", "causal scale",
         "batch == 1 && heads == 1 && kv_heads == 1"),
    DEEP(matmul_corner_tile, "matmul", NULL, NULL),
};

KERF_DEFINE_PLUGIN("deep", "1", kKernels)
