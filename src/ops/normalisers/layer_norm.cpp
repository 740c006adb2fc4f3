#include "numeric/centring.h"
#include "numeric/functions.h"
#include "numeric/summation.h"
#include "ops/families.h"

namespace kerf {
namespace {

enum : uint8_t { kX, kGamma, kBeta, kEps };

template <class R>
struct Standardised {
  Standardised(const Evaluation<R>& e, int64_t row) {
    Centred<R> centred = centre(e.m, e.in[kX].row(row));
    const Bound<R> spread = sqrt(e.m, e.m.add(centred.variance, e.m.rounded(e.in[kEps][0])));
    deviations = std::move(centred.deviations);
    scale = e.m.div(Bound<R>::exact(1), spread);
  }

  Bounds<R> deviations;
  Bound<R> scale;  // 1 / sqrt(variance + eps)
};

template <class R>
void forward(Evaluation<R>& e) {
  for (int64_t row = 0; row < e.in[kX].rows() && e.in[kX].cols() > 0; ++row) {
    const Standardised<R> x(e, row);
    for (int64_t i = 0; i < e.in[kX].cols(); ++i) {
      const Bound<R> scaled = e.m.mul(x.deviations[i], x.scale, e.in[kGamma][i]);
      // Beta rounds once more when it is folded into a bias with the mean.
      e.out[0].at(row, i) = e.m.add(scaled, e.m.rounded(e.in[kBeta][i]));
    }
  }
}

// Ways of writing the derivative multiply g by n, by x - mean and by scale up to three times, in
// any order, and add up the row. Any of those products can leave the range.
template <class R>
bool gradient_may_overflow(const Arithmetic<R>& m, const Standardised<R>& x, const Bounds<R>& g) {
  R total = 0, spread = 0;
  for (size_t i = 0; i < g.size(); ++i) {
    total += g[i].magnitude();
    spread = real::max(spread, x.deviations[i].magnitude());
  }
  const R n = g.size();
  const R cube = x.scale.ideal * x.scale.ideal * x.scale.ideal;
  const R most = real::max(total, 1) * n * real::max(spread, 1) * real::max(cube, 1);
  const R least = real::min(total, 1) / n * real::min(cube, 1) * real::min(spread, 1);
  return most > m.working.max || (least > 0 && least < m.working.min_normal);
}

// With z the standardised row and g = dy·gamma: dx = scale · (g - mean(g) - z · mean(g·z)).
template <class R>
void backward(Evaluation<R>& e) {
  const Arithmetic<R>& m = e.m;
  const BoundTensor<R>& dy = e.out_grad[0];
  BoundTensor<R> z;
  z.resize(dy.shape);
  Bounds<R> g(dy.cols()), gz(dy.cols());
  for (int64_t row = 0; row < dy.rows() && dy.cols() > 0; ++row) {
    const Standardised<R> x(e, row);
    for (int64_t i = 0; i < dy.cols(); ++i) {
      z.at(row, i) = m.mul(x.deviations[i], x.scale);
      g[i] = m.mul(dy.at(row, i), e.in[kGamma][i]);
      gz[i] = m.mul(g[i], z.at(row, i));
    }
    const Bound<R> mean_g = mean(m, line_of(g));
    const Bound<R> mean_gz = mean(m, line_of(gz));
    const bool excused = m.model.overflow && gradient_may_overflow(m, x, g);
    for (int64_t i = 0; i < dy.cols(); ++i) {
      // Each term rounds twice more, for kernels that scale the terms before they add them.
      const Bound<R> centred = m.sub(m.rounded(g[i], 2), m.rounded(mean_g, 2));
      const Bound<R> along_z = m.rounded(m.mul(z.at(row, i), mean_gz), 2);
      const Bound<R> dx = m.rounded(m.mul(x.scale, m.sub(centred, along_z)), 2);
      e.in_grad[kX].at(row, i) = dx.is_finite() && !excused ? dx : Bound<R>::anything(dx.ideal);
    }
  }
  for (int64_t i = 0; i < dy.cols(); ++i) {
    e.in_grad[kGamma][i] = dot(m, dy.column(i), z.column(i));
    e.in_grad[kBeta][i] = sum(m, dy.column(i));
  }
}

const Registration kLayerNorm(
    along_last_axis({
        .name = "layer_norm",
        .aliases = {"LayerNormalization", "layernorm"},
        .formula =
            "y = (x - mean(x)) / sqrt(var(x) + eps) * gamma + beta, along each row; var is biased",
        .inputs = {{"x", {"rows", "cols"}}, {"gamma", {"cols"}}, {"beta", {"cols"}}},
        .attributes = {{.name = "eps", .role = Role::option, .values = {1e-5, 1e-6, 1e-3, 1e-12}}},
        .outputs = {{"y", {"rows", "cols"}}},
        .notes = {{kNanClass | kInfinities, "NaN or inf in a row of x makes that whole row NaN"},
                  {kHuge, "the result does not depend on a row's offset, and hardly on its scale"}},
        .validity = [](const Case& c, const Choices&) -> Validity {
          if (!(c.operands[kEps].real(0) >= 0)) {
            return {Demand::nothing, "bad-eps", "eps is negative or NaN"};
          }
          if (!has_empty_rows(c)) return {};
          return {Demand::optional, "empty-axis",
                  "an empty axis gives an empty result, or a refusal"};
        },
    }),
    []<class R>(Evaluation<R>& e) { forward(e); }, []<class R>(Evaluation<R>& e) { backward(e); });

}  // namespace
}  // namespace kerf
