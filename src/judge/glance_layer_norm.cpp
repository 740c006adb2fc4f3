// centre() of numeric/centring.cpp and the forward pass of ops/normalisers/standardisers.cpp for
// exact inputs, to first order.
#include "judge/glance_lanes.h"

namespace kerf {
namespace {

using namespace lanes;

struct Statistics {
  double mean, most_variance;
  double lost;                            // in each deviation
  double scale, least_scale, most_scale;  // 1 / sqrt(variance + eps), and what a kernel may get
};

// The mean is not finite if an entry is not.
KERF_INLINED Statistics statistics_of(const Arithmetic<double>& m, const Row& x, double eps) {
  const auto n = static_cast<double>(x.size());
  Lanes sum{}, sizes{}, squares{};
  for (int64_t i = 0; i < x.size(); i += kWidth) {
    sum += x.at(i);
    sizes = max(sizes, abs(x.at(i)));
  }
  const double mean = total(sum) / n, size = largest(sizes);
  for (int64_t i = 0; i < x.size(); i += kWidth) {
    const Lanes deviation = where(x.live(i), x.at(i) - mean);
    squares += deviation * deviation;
  }
  const double u = m.step.u, variance = total(squares) / n, spread = std::sqrt(variance);
  const double lost = (n + 3) * u * size + (size > 0 ? n * m.step.tiny : 0);
  const double least = std::max(0.0, spread - lost), most = spread + lost, rounding = (n + 5) * u;
  // The root, which is off by at least a roundoff for each ULP, and the division.
  const double in_scale = (m.model.function_ulps + 2) * u;
  return {mean,
          most * most,
          lost,
          1 / std::sqrt(variance + eps),
          (1 - in_scale) / std::sqrt(most * most * (1 + rounding) + eps),
          (1 + in_scale) / std::sqrt(least * least * std::max(0.0, 1 - rounding) + eps)};
}

struct Rows {
  Row x, gamma, beta, y;
};

KERF_INLINED void score_row(const Arithmetic<double>& m, const Rows& rows, const Statistics& s,
                            Score& score) {
  const double u = m.step.u;
  for (int64_t i = 0; i < rows.x.size(); i += kWidth) {
    const Lanes deviation = rows.x.at(i) - s.mean, size = abs(deviation);
    const Lanes gamma = rows.gamma.at(i), beta = rows.beta.at(i), got = rows.y.at(i);
    const Lanes ideal = deviation * s.scale * gamma + beta;
    const Lanes folding = where((gamma != 0) & (beta != 0), abs(ideal));
    const Lanes last = u * (abs(beta) + folding) + where(gamma != 0, splat(m.step.tiny));
    // How far the normalised value may lie from its ideal, away from zero and towards it.
    const Lanes nearest = size - s.lost, normalised = size * s.scale;
    const Lanes outward = (size + s.lost) * s.most_scale - normalised;
    const Lanes inward = normalised - min(nearest * s.least_scale, nearest * s.most_scale);
    const Lanes reach = select((got - ideal) * gamma * deviation > 0, outward, inward);
    const Lanes radius = abs(gamma) * (reach + 2 * u * normalised) + last;
    const Lanes half_width = abs(gamma) * (outward + inward) * 0.5 + last;
    // An infinite gamma may give NaN, and either infinity if the deviation's sign is in doubt.
    const Mask either = (nearest < 0) & (abs(got) == kInfinity) & (abs(beta) < kInfinity);
    const Mask open = (abs(gamma) == kInfinity) & (is_nan(got) | either);
    score.add(rows.x.live(i), got, select(open, got, ideal), where(radius < kInfinity, radius),
              half_width);
  }
}

// Once the squares overflow a deviation may be anything, which only gamma and beta can limit.
bool is_excused(const Rows& rows, const Statistics& s) {
  const auto n = static_cast<double>(rows.x.size());
  if (s.most_variance * n * n <= kSingle.max()) return false;
  for (int64_t i = 0; i < rows.x.size(); ++i) {
    const double gamma = rows.gamma[i], beta = rows.beta[i], got = rows.y[i];
    const bool limited = gamma == 0 || !std::isfinite(beta);
    if (!std::isnan(got) && (std::isnan(gamma) || (limited && got != beta))) return false;
  }
  return true;
}

KERF_INLINED Glance glance_at_rows(const Glimpse& g) {
  const int64_t cols = g.rows.length;
  const Rows rows{Row(cols), Row(cols), Row(cols), Row(cols)};
  const double eps = g.c.operands[3].real(0);
  if (!(eps >= kSingle.min_normal() && eps <= 1)) return {};
  rows.gamma.read(g.c.operands[1]);
  rows.beta.read(g.c.operands[2]);
  Score score(g.m.storage.format);
  for (int64_t first = 0; first < g.y.size(); first += cols) {
    rows.x.read(g.c.operands[0], first);
    rows.y.read(g.y, first);
    const Statistics statistics = statistics_of(g.m, rows.x, eps);
    if (!std::isfinite(statistics.mean)) {
      if (!rows.y.all_nan()) return {};
      score.add_exact(cols);
      continue;
    }
    score_row(g.m, rows, statistics, score);
    if (!score.has_failed()) continue;
    if (!g.excuses_overflow || !is_excused(rows, statistics)) return {};
    score.excuse();
  }
  return score.result();
}

}  // namespace

Glance glance_at_layer_norm(const Glimpse& glimpse) { return dispatched<glance_at_rows>(glimpse); }

}  // namespace kerf
