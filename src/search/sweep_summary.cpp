#include "search/sweep_summary.h"

#include <fmt/format.h>

#include "search/sweep.h"
#include "triage/causes.h"

namespace kerf {
namespace {

constexpr uint64_t kMostPeaks = 256;

class Summariser {
 public:
  Summariser(const Task& task, const Sweep& sweep) : kernel_(task.kernel), sweep_(sweep) {}

  SweepResult run() const {
    SweepResult result;
    for (uint64_t number = 0; number < sweep_.size(); ++number) {
      const Sweep::PartResult& found = sweep_.result(number);
      result.is_exhaustive &= sweep_.part(number).is_exhaustive();
      result.inputs += sweep_.part(number).count;
      result.compared += found.compared;
      result.errors += found.failures[static_cast<size_t>(Severity::error)].count;
      result.warnings += found.failures[static_cast<size_t>(Severity::warning)].count;
    }
    const Case c = sweep_.case_of(0);
    for (size_t i = 1; i < c.operands.size(); ++i) {
      const Operand& attribute = kernel_.op->operand(i);
      result.attributes.push_back(attribute.name + "=" + attribute.text(c.operands[i]));
    }
    add_intervals(Severity::error, result);
    add_intervals(Severity::warning, result);
    add_peaks(result);
    return result;
  }

 private:
  double input(uint64_t number, uint64_t i) const {
    return sweep_.case_of(sweep_.part(number).bits(i)).operands[0].real(0);
  }

  // Failures in neighbouring parts make one interval.
  void add_intervals(Severity severity, SweepResult& result) const {
    bool open = false;
    uint64_t beyond = 0;  // the inputs after the open interval's last failure
    for (uint64_t number = 0; number < sweep_.size(); ++number) {
      const Grades::Failures& failures =
          sweep_.result(number).failures[static_cast<size_t>(severity)];
      const bool continues = std::exchange(open, failures.count > 0);
      if (!open) continue;
      const uint64_t count = sweep_.part(number).count;
      double from = input(number, failures.first), to = input(number, failures.last);
      uint64_t before = failures.first, after = count - 1 - failures.last;
      // The bits of negative numbers descend.
      if (std::signbit(from) && !std::isnan(from)) {
        std::swap(from, to);
        std::swap(before, after);
      }
      if (continues && std::isnan(from) == std::isnan(result.intervals.back().from)) {
        result.intervals.back().inputs += beyond + before;
      } else {
        result.intervals.push_back({severity, from});
      }
      SweepResult::Interval& interval = result.intervals.back();
      interval.to = to;
      interval.failing += failures.count;
      interval.inputs += count - before - after;
      beyond = after;
    }
  }

  void add_peaks(SweepResult& result) const {
    const uint64_t group = sweep_.size() / kMostPeaks + 1;
    std::optional<uint64_t> worst;
    for (uint64_t number = 0, last_group = UINT64_MAX; number < sweep_.size(); ++number) {
      const Sweep::PartResult& found = sweep_.result(number);
      if (found.compared == 0 || found.worst_ulps < 0) continue;
      if (std::exchange(last_group, number / group) != number / group)
        result.peaks.push_back({0, -1, false});
      SweepResult::Peak& peak = result.peaks.back();
      peak.fails |= found.failures[0].count + found.failures[1].count > 0;
      if (found.worst_ulps > peak.ulps)
        peak = {input(number, found.worst_input), found.worst_ulps, peak.fails};
      if (!worst || found.worst_ulps > sweep_.result(*worst).worst_ulps) worst = number;
    }
    if (worst) add_worst(*worst, result);
  }

  // With MPFR, as everything that is reported.
  void add_worst(uint64_t number, SweepResult& result) const {
    const Sweep::PartResult& found = sweep_.result(number);
    const Case c = sweep_.case_of(sweep_.part(number).bits(found.worst_input));
    result.worst_input = c.operands[0].real(0);
    result.worst_result = found.worst_result;
    // Of the conventions that the kernel may follow, the nearest.
    for (const Choices& choices : kernel_.choices) {
      const ExpectedTensor exact =
          expect(*kernel_.op, c, kernel_.model, choices, Enclosure::exact, false).outputs[0];
      const double ulps =
          error_in_ulps(found.worst_result, exact.floats[0], format_of(exact.dtype));
      if (ulps < 0 || (result.worst_ulps >= 0 && ulps >= result.worst_ulps)) continue;
      result.worst_ulps = ulps;
      result.worst_exact = exact.floats[0].ideal;
    }
  }

  const Kernel& kernel_;
  const Sweep& sweep_;
};

// Empty if the findings account for the sweep.
std::string gap_in(const SweepResult& sweep, const RunResult& result, size_t task) {
  const auto has = [&](Severity severity) {
    return std::any_of(result.findings.begin(), result.findings.end(), [&](const Finding& finding) {
      return finding.kernel == task && finding.verdict.severity >= severity;
    });
  };
  if ((sweep.errors > 0 && !has(Severity::error)) ||
      (sweep.warnings > 0 && !has(Severity::warning)))
    return "failed on some inputs, but not again in a fresh process";
  const bool unsupported = result.tallies[task].unsupported == result.tallies[task].cases;
  // A known crash excuses itself, and not the inputs that were lost with it.
  const std::vector<Finding> fresh = new_findings(result.findings);
  const bool is_red = std::any_of(fresh.begin(), fresh.end(), [&](const Finding& finding) {
    return finding.kernel == task && finding.verdict.severity == Severity::error;
  });
  if (sweep.compared < sweep.inputs && !unsupported && !is_red) {
    return fmt::format(
        "gave no result for {} of its inputs; sweep around those with --from and --to",
        sweep.inputs - sweep.compared);
  }
  return "";
}

}  // namespace

void add_sweep_results(const Plan& plan, RunResult& result) {
  for (size_t i = 0; i < plan.tasks.size(); ++i) {
    const Task& task = plan.tasks[i];
    if (!task.sweep) return;
    result.sweeps.push_back(Summariser(task, *task.sweep).run());
    // An explorer that dies has not counted its last part.
    result.tallies[i].elements = result.sweeps.back().compared;
    const std::string gap = gap_in(result.sweeps.back(), result, i);
    if (gap.empty() || result.interrupted || result.stopped_early) continue;
    result.problems.push_back(fmt::format("{} {} in {} {}", task.kernel.op->name,
                                          name_of(task.kernel.dtype()), task.kernel.place(), gap));
  }
}

}  // namespace kerf
