// group_norm and batch_norm, which differ in the entries that share a mean and a variance.
#include "kernels/wide_rows.h"

namespace reference {
namespace {

struct Entry {
  size_t element, channel;
};
using Set = std::vector<Entry>;

std::vector<Set> sets_of(const KerfCall* call) {
  const DLTensor& x = call->inputs[0];
  const size_t channels = extent(x, 1);
  const size_t length = extent(x, 2);
  const KerfAttr* attribute = kerf_attr(call, "groups");
  const size_t groups = attribute == nullptr ? 0 : static_cast<size_t>(attribute->integer);
  std::vector<Set> sets(groups == 0 ? channels : extent(x, 0) * groups);
  for (size_t i = 0; i < extent(x, 0) * channels * length; ++i) {
    const size_t channel = i / length % channels;
    sets[groups == 0 ? channel : i / (channels / groups * length)].push_back({i, channel});
  }
  return sets;
}

bool has_given_statistics(const KerfCall* call) {
  const KerfAttr* training = kerf_attr(call, "training");
  return training != nullptr && training->integer == 0;
}

template <class Real>
struct Statistics {
  using Work = Wide<Real>;
  Work mean = 0;
  Work deviation = 0;

  Work standardized(Real x) const { return (x - mean) / deviation; }
};

template <class Real>
std::vector<Statistics<Real>> statistics_of(const KerfCall* call, const Input<Real>& x,
                                            const std::vector<Set>& sets) {
  using Work = Wide<Real>;
  const Work eps = kerf_attr(call, "eps")->real;
  std::vector<Statistics<Real>> all(sets.size());
  if (has_given_statistics(call)) {
    const Input<Real> mean(call->inputs[3]);
    const Input<Real> variance(call->inputs[4]);
    for (size_t s = 0; s < sets.size(); ++s) all[s] = {mean[s], std::sqrt(variance[s] + eps)};
    return all;
  }
  for (size_t s = 0; s < sets.size(); ++s) {
    const auto count = static_cast<Work>(sets[s].size());
    Work total = 0;
    for (const Entry& entry : sets[s]) total += x[entry.element];
    const Work mean = total / count;
    Work squares = 0;
    for (const Entry& entry : sets[s]) {
      squares += (x[entry.element] - mean) * (x[entry.element] - mean);
    }
    all[s] = {mean, std::sqrt((squares / count) + eps)};
  }
  return all;
}

template <class Real>
KerfStatus channel_norm_forward(KerfCall* call) {
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> beta(call->inputs[2]);
  const Output<Real> y(call->outputs[0]);
  const std::vector<Set> sets = sets_of(call);
  const auto statistics = statistics_of(call, x, sets);
  for (size_t s = 0; s < sets.size(); ++s) {
    for (const auto [i, c] : sets[s]) {
      y[i] = static_cast<Real>((statistics[s].standardized(x[i]) * gamma[c]) + beta[c]);
    }
  }
  return KERF_OK;
}

// The given statistics count as constants.
template <class Real>
KerfStatus channel_norm_backward(KerfCall* call) {
  using Work = Wide<Real>;
  const Input<Real> x(call->inputs[0]);
  const Input<Real> gamma(call->inputs[1]);
  const Input<Real> dy(call->output_grads[0]);
  const Output<Real> dx(call->input_grads[0]);
  const std::vector<Set> sets = sets_of(call);
  const auto statistics = statistics_of(call, x, sets);
  std::vector<std::vector<Work>> totals(call->num_inputs, std::vector<Work>(gamma.size()));
  const bool given = has_given_statistics(call);
  for (size_t s = 0; s < sets.size(); ++s) {
    const auto count = static_cast<Work>(sets[s].size());
    Work common = 0;
    Work along = 0;
    for (const auto [i, c] : sets[s]) {
      const Work share = dy[i] * statistics[s].standardized(x[i]);
      totals[1][c] += share;
      totals[2][c] += dy[i];
      common += dy[i] / count * gamma[c];
      along += share / count * gamma[c];
    }
    for (const auto [i, c] : sets[s]) {
      const Work removed = given ? 0 : common + (statistics[s].standardized(x[i]) * along);
      const Work direct = static_cast<Work>(dy[i]) * gamma[c];
      dx[i] = static_cast<Real>((direct - removed) / statistics[s].deviation);
    }
  }
  for (int input = 1; input < call->num_inputs; ++input) {
    const Output<Real> gradient(call->input_grads[input]);
    for (size_t c = 0; c < gamma.size(); ++c) gradient[c] = static_cast<Real>(totals[input][c]);
  }
  return KERF_OK;
}

constexpr KerfFunction kForward =
    in_either<channel_norm_forward<float>, channel_norm_forward<double>>;
constexpr KerfFunction kBackward =
    in_either<channel_norm_backward<float>, channel_norm_backward<double>>;

const Offers kChannelNormsOffers(Kind::correct,
                                 {
                                     offer("group_norm", nullptr, kFloats, kForward, kBackward),
                                     offer("batch_norm", nullptr, kFloats, kForward, kBackward,
                                           "batch_norm.statistics_gradient=zero"),
                                 });

}  // namespace
}  // namespace reference
