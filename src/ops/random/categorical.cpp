#include "ops/random/sampling.h"

namespace kerf::sampling {
namespace {

enum : uint8_t { kLogits, kCount };

// Up to this many classes are each tested on their own. More are cut into as many even shares.
constexpr int64_t kMostClasses = 40;

int64_t classes_of(const Case& c) {
  const Shape& shape = c.operands[kLogits].shape();
  return shape[shape.rank() - 1];
}

// NaN if the row has one.
double largest_logit(const Case& c, int64_t row) {
  const int64_t classes = classes_of(c);
  double largest = -kInfinity;
  for (int64_t k = 0; k < classes; ++k) {
    const double logit = c.operands[kLogits].real(row * classes + k);
    if (std::isnan(logit)) return logit;
    largest = std::max(largest, logit);
  }
  return largest;
}

Validity logits_validity(const Case& c, const Choices& /*choices*/) {
  const int64_t rows = c.operands[kLogits].shape()[0];
  const bool draws = rows > 0 && c.operands[kCount].integer(0) > 0;
  if (classes_of(c) == 0) {
    return {draws ? Demand::refuse : Demand::optional, "empty-axis",
            "an empty row has no class to give, so it must be refused"};
  }
  for (int64_t row = 0; row < rows; ++row) {
    if (std::isfinite(largest_logit(c, row))) continue;
    return {Demand::nothing, "undefined", "a row with NaN, inf, or only -inf has no distribution"};
  }
  if (draws) return {};
  return {Demand::compute_or_refuse, "", "a call for no samples may be refused"};
}

SampleLaw categorical_law(const Case& c, int64_t row, const Choices& /*choices*/) {
  const int64_t classes = classes_of(c);
  const double largest = largest_logit(c, row);
  // Gumbel-max adds noise of up to 16 to each logit, and rounds both.
  const double moved = format_of(c.dtype).roundoff() * (2 * std::abs(largest) + 16);
  if (moved > 2) return {};
  std::vector<double> cumulative(classes);
  double total = 0;
  for (int64_t k = 0; k < classes; ++k)
    cumulative[k] = total += std::exp(c.operands[kLogits].real(row * classes + k) - largest);

  // The second term is for a running sum of the weights in f32.
  SampleLaw law{.coarseness = 4 * uniform_step(c.dtype) +
                              2 * static_cast<double>(classes) * kSingle.roundoff()};
  const double odds = std::exp(2 * moved);
  const auto bin_of = [&](int64_t k) { return std::floor(cumulative[k] / total * kMostClasses); };
  for (int64_t k = 0; k + 1 < classes; ++k) {
    const bool near_an_end = k < 2 || k + 3 >= classes;
    if (classes > kMostClasses && !near_an_end && bin_of(k - 1) == bin_of(k + 1)) continue;
    const double p = cumulative[k] / total;
    add_quantile(law, k, p, p / (p + (1 - p) * odds), p / (p + (1 - p) / odds));
  }
  return law;
}

constexpr Distribution kCategorical{categorical_law};

const Registration kCategoricalOp(
    along_last_axis(sampler({
        .name = "categorical",
        .aliases = {"Multinomial", "random_categorical"},
        .summary = "for each row, n independent classes with the probabilities softmax(logits)",
        .inputs = {{"logits", {"rows", "classes"}}},
        .outputs = {{"y", {"rows", "n"}, DType::i64}},
        .distribution = &kCategorical,
        .notes = {{kNegativeInfinity, "a class whose logit is -inf is never drawn"}},
        .thresholds = exp_thresholds,
        .validity = logits_validity,
    })),
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& y = e.out[0];
      for (int64_t row = 0; row < y.rows() && y.cols() > 0; ++row) {
        const Line<R> logits = e.in[kLogits].row(row);
        std::vector<int64_t> possible;
        int64_t likeliest = 0;
        for (int64_t k = 0; k < logits.size; ++k) {
          if (logits[k].hi > -kInfinity) possible.push_back(k);
          if (logits[k].ideal > logits[likeliest].ideal) likeliest = k;
        }
        y.one_of.add(std::move(possible), y.cols());
        std::fill_n(&y.at(row, 0), y.cols(), Bound<R>::exact(R(likeliest)));
      }
    });

}  // namespace
}  // namespace kerf::sampling
