#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/expectation.h"
#include "numeric/number_text.h"
#include "signature/structure.h"
#include "triage/advice.h"

// How far off a kernel is that has promised nothing, and the promise that would cover it.
namespace kerf {
namespace {

// More than this share of a result, or than so many steps, is no approximation.
constexpr double kMostApproximate = 1.0 / 8, kMostSteps = 2;
// Of the cases in the sample. A fault of a few sizes or values spoils fewer.
constexpr double kLeastSpoilt = 0.2;
// A search finds worse than a sample does.
constexpr double kPromiseMargin = 1.5;
// Errors within this factor of each other are taken to be of one kind.
constexpr double kAlikeErrors = 4;
// Where an error grows more than this, a range keeps the promise sharp for the rest.
constexpr double kMostGrowth = 2;

struct Deviation {
  double size, error;  // of the ideal result, and the kernel's distance from that
};

struct Deviations {
  std::vector<Deviation> floats;  // of those outside their bounds
  std::vector<double> sizes;      // of all the floats but zeros
  double steps = 0;               // the most in an integer
  size_t cases = 0, spoilt = 0;

  bool add(const Recycled<ExpectedTensor>& expected, const Tensors& got) {
    bool has_miss = false;
    for (size_t t = 0; t < std::min(expected.size(), got.size()); ++t) {
      const ExpectedTensor& y = expected[t];
      const bool fits = y.shape == got[t].shape() && y.dtype == got[t].dtype();
      for (int64_t i = 0; fits && i < got[t].size(); ++i) {
        const double ideal = y.ideal(i), error = std::abs(got[t].real(i) - ideal);
        if (!is_ordinary_result(ideal, y.dtype) || !std::isfinite(error)) continue;
        if (is_float(y.dtype) && ideal != 0) sizes.push_back(std::abs(ideal));
        if (y.admits(got[t], i)) continue;
        has_miss = true;
        if (is_float(y.dtype)) floats.push_back({std::abs(ideal), error});
        if (!is_float(y.dtype)) steps = std::max(steps, error);
      }
    }
    return has_miss;
  }

  bool is_widespread() const {
    return spoilt > 0 && static_cast<double>(spoilt) >= kLeastSpoilt * static_cast<double>(cases);
  }
  bool is_gross() const {
    return steps > kMostSteps || std::ranges::any_of(floats, [](const Deviation& one) {
             return one.error > kMostApproximate * (1 + one.size);
           });
  }

  // Among the results of at least `least`, and of at most `most`.
  double worst_relative(double least = 0) const {
    double worst = 0;
    for (const auto& [size, error] : floats)
      worst = std::max(worst, size >= least ? error / size : 0);
    return worst;
  }
  double worst_absolute(double most = kInfinity) const {
    double worst = 0;
    for (const auto& [size, error] : floats) worst = std::max(worst, size <= most ? error : 0);
    return worst;
  }
};

Deviations deviations_on(AdviceProbes& probes, const std::vector<Case>& cases) {
  const Kernel& kernel = probes.task.kernel;
  Deviations found;
  for (const Case& c : cases) {
    const std::optional<Outcome> outcome = probes.outcome_of(c);
    if (!outcome) continue;
    const Expectation expected = expect(*kernel.op, c, kernel.model, kernel.choices.front(),
                                        Enclosure::outer, !outcome->input_grads.empty());
    const bool forward = found.add(expected.outputs, outcome->outputs);
    const bool backward = found.add(expected.gradients, outcome->input_grads);
    ++found.cases;
    found.spoilt += forward || backward ? 1 : 0;
  }
  return found;
}

// The one of the two that describes the errors, or else both. Nothing if they are gross.
std::optional<Tolerance> fitted_tolerance(Deviations& seen) {
  if (seen.floats.empty()) return Tolerance();
  if (seen.sizes.empty()) return std::nullopt;
  // The upper quartile, since most of a row of probabilities may be next to nothing.
  const auto typical = seen.sizes.begin() + std::ssize(seen.sizes) * 3 / 4;
  std::ranges::nth_element(seen.sizes, typical);
  const double knee = std::min(*typical, 1.0);
  Tolerance fit{seen.worst_relative(knee), seen.worst_absolute(knee)};
  if (seen.worst_relative() <= std::min(kAlikeErrors * fit.relative, kMostApproximate)) {
    fit = {seen.worst_relative(), 0};
  } else if (seen.worst_absolute() <= kAlikeErrors * fit.absolute) {
    fit = {0, seen.worst_absolute()};
  }
  const bool is_small = fit.relative <= kMostApproximate && fit.absolute <= kMostApproximate * knee;
  return is_small ? std::optional(fit) : std::nullopt;
}

// An error may grow somewhat beyond the ordinary numbers. What is far worse is another fault.
double growth_beyond(const Tolerance& fit, const Deviations& wide) {
  double growth = 1;
  for (const auto& [size, error] : wide.floats) {
    const double ratio = error / (fit.absolute + fit.relative * size);
    if (ratio <= kMostGrowth && error <= kMostApproximate * std::max(size, 1.0))
      growth = std::max(growth, ratio);
  }
  return growth;
}

// To two digits.
std::string rounded_up(double x) {
  const double unit = std::pow(10, std::floor(std::log10(x)) - 1);
  return rounded_text(std::ceil(x / unit) * unit, 2);
}

std::string measured_text(const Deviations& seen, const Tolerance& fit) {
  if (seen.floats.empty()) return fmt::format("the worst error seen is {}", seen.steps);
  // Each of the two covers only some results, so the worst of all would exceed the promise.
  if (fit.relative > 0 && fit.absolute > 0) {
    return fmt::format(
        "the worst errors seen are {} relative in large results and {} absolute in small ones",
        rounded_text(fit.relative, 2), rounded_text(fit.absolute, 2));
  }
  const double relative = seen.worst_relative();
  return fmt::format("the worst errors seen are {} relative and {} absolute",
                     relative < 1 ? rounded_text(relative, 2) : "1 or more",
                     rounded_text(seen.worst_absolute(), 2));
}

bool may_be_approximate(const Kernel& kernel, const Verdict& verdict) {
  const bool is_about_digits = verdict.check == Check::value || verdict.check == Check::nonfinite ||
                               verdict.check == Check::gradient;
  // The catalogue's ops on integers have nothing to round.
  const bool rounds = is_float(kernel.dtype()) || !kernel.op->definition.empty();
  // A convention that would admit it says more than a number does, unless it is this one.
  const bool has_cause =
      !verdict.declaration.empty() && !verdict.declaration.starts_with("functions");
  return is_about_digits && rounds && !has_cause && !kernel.peer && !kernel.op->samples &&
         !kernel.op->selects && !kernel.model.tolerance.is_given() &&
         kernel.model.claimed_ulps == 0;
}

}  // namespace

std::optional<FittedPromise> fit_promise(AdviceProbes& probes) {
  const Kernel& kernel = probes.task.kernel;
  if (!may_be_approximate(kernel, probes.verdict)) return {};
  const Space& space = probes.space;
  // Most errors are no approximation, which a few small cases show.
  const Deviations few =
      deviations_on(probes, sample_ordinary(space, probes.pass(), &probes.own, 0));
  const bool has_integer_output = std::ranges::any_of(kernel.op->outputs, [&](const Output& y) {
    return !is_float(y.dtype.value_or(kernel.dtype()));
  });
  if (few.is_gross() || (!has_integer_output && few.spoilt == 0)) return {};
  // Without the finding's own case where that can be, so that each finding gets the same answer.
  const Case* own = probes.shapes == 0 ? &probes.own : nullptr;
  const Pass pass = space.gradients ? Pass::backward : Pass::forward;
  Deviations seen = deviations_on(probes, sample_ordinary(space, pass, own, probes.shapes));
  const std::optional<Tolerance> fit = fitted_tolerance(seen);
  // Only a few integers are near enough to a half to be rounded the other way.
  if (!fit || seen.is_gross() || (seen.steps == 0 && !seen.is_widespread())) return {};
  const double margin =
      kPromiseMargin *
      growth_beyond(*fit, deviations_on(probes, sample_box(space, open_box(space), pass, own,
                                                           std::min(probes.shapes, 1))));
  Settings promise;
  if (fit->relative > 0) promise["rtol"] = rounded_up(margin * fit->relative);
  if (fit->absolute > 0) promise["atol"] = rounded_up(margin * fit->absolute);
  if (seen.steps > 0) promise["atol"] = rounded_text(seen.steps, 1);

  Kernel promising = kernel;
  promising.settings.insert(promise.begin(), promise.end());
  promising.model.tolerance = declared_model(kernel.model.storage, promise).tolerance;
  std::vector<std::string> options;
  for (const std::string name : kPromises) {
    if (promise.contains(name)) options.insert(options.end(), {"--" + name, promise[name]});
  }
  return FittedPromise{std::move(promising), "on ordinary input " + measured_text(seen, *fit),
                       std::move(options)};
}

}  // namespace kerf
