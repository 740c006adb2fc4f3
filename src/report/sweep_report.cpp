#include "report/sweep_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "numeric/number_text.h"
#include "report/summary_text.h"

namespace kerf {
namespace {

constexpr size_t kMostPrinted = 8;

std::string input_text(const Kernel& kernel, double x) {
  return shortest_text(x, format_of(kernel.dtype()));
}

// A result may have another dtype than the input.
std::string result_text(double y) {
  return shortest_text(y, kSingle.round(y) == y ? kSingle : kDouble);
}

std::string ulps_text(double ulps) {
  return ulps < 1000 ? fmt::format("{:.3f}", ulps) : rounded_text(ulps, 3);
}

std::string interval_text(const Kernel& kernel, const SweepResult::Interval& interval) {
  const std::string from = input_text(kernel, interval.from);
  const bool single = interval.inputs == 1 || std::isnan(interval.from);
  const std::string where =
      single ? "x = " + from : fmt::format("x in [{}, {}]", from, input_text(kernel, interval.to));
  const std::string all = counted(interval.inputs, "input");
  const std::string how_many = interval.inputs == 1 ? ""
                               : interval.failing == interval.inputs
                                   ? ": all " + all
                                   : fmt::format(": {} of {}", grouped(interval.failing), all);
  return fmt::format("  {} for {}{}\n", name_of(interval.severity), where, how_many);
}

std::string sweep_text(const Kernel& kernel, const SweepResult& sweep) {
  std::string text =
      fmt::format("{} {}{}{}: {}", kernel.info.name, name_of(kernel.dtype()),
                  sweep.attributes.empty() ? "" : " with ", fmt::join(sweep.attributes, ", "),
                  counted(sweep.inputs, sweep.is_exhaustive ? "input" : "sample"));
  if (sweep.compared < sweep.inputs)
    text += fmt::format(", with no result for {}", counted(sweep.inputs - sweep.compared, "input"));
  text +=
      sweep.intervals.empty() && sweep.compared == sweep.inputs ? ", all within the bound\n" : "\n";
  if (sweep.worst_ulps >= 0) {
    text += fmt::format("  worst error: {} ULP at x = {}, where y = {} and exactly {}\n",
                        ulps_text(sweep.worst_ulps), input_text(kernel, sweep.worst_input),
                        result_text(sweep.worst_result),
                        rounded_text(sweep.worst_exact, kernel.dtype() == DType::f64 ? 17 : 11));
  }
  for (const Severity severity : {Severity::error, Severity::warning}) {
    size_t count = 0;
    for (const SweepResult::Interval& interval : sweep.intervals) {
      if (interval.severity == severity && ++count <= kMostPrinted)
        text += interval_text(kernel, interval);
    }
    if (count > kMostPrinted) {
      text += fmt::format("  and {} with {}s, which the report lists\n",
                          counted(count - kMostPrinted, "more interval"), name_of(severity));
    }
  }
  return text;
}

}  // namespace

std::string sweeps_text(const RunResult& result) {
  std::string text;
  for (size_t i = 0; i < result.sweeps.size(); ++i) {
    if (result.tallies[i].compared + result.tallies[i].failed > 0)
      text += sweep_text(result.kernels[i], result.sweeps[i]);
  }
  return text;
}

reported::Sweep reported_sweep(const Kernel& kernel, const SweepResult& sweep) {
  reported::Sweep out{sweep.attributes, sweep.is_exhaustive, sweep.inputs,
                      sweep.compared,   sweep.errors,        sweep.warnings};
  if (sweep.worst_ulps >= 0) {
    out.worst = reported::Sweep::Worst{{sweep.worst_ulps},
                                       input_text(kernel, sweep.worst_input),
                                       result_text(sweep.worst_result),
                                       shortest_text(sweep.worst_exact, kDouble)};
  }
  for (const SweepResult::Interval& interval : sweep.intervals) {
    out.intervals.push_back({std::string(name_of(interval.severity)),
                             input_text(kernel, interval.from), input_text(kernel, interval.to),
                             interval.failing, interval.inputs});
  }
  for (const SweepResult::Peak& peak : sweep.peaks) {
    out.peaks.x.push_back(input_text(kernel, peak.x));
    out.peaks.ulps.push_back({parse_real(rounded_text(peak.ulps, 4)).value_or(peak.ulps)});
    out.peaks.fails.push_back(peak.fails);
  }
  return out;
}

}  // namespace kerf
