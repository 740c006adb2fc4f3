#include "report/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "numeric/error.h"
#include "report/summary_text.h"

namespace kerf {
namespace {

constexpr size_t kMostWarningsInFull = 10;
constexpr size_t kLineWidth = 100;

// These say that a wrong number depends on the loop that the library chose for it.
bool blames_a_loop(Check check) { return check == Check::batch || check == Check::layout; }

bool is_repeat(const RunResult& result, const Finding& a, const Finding& b) {
  const Kernel &one = result.kernels[a.kernel], &other = result.kernels[b.kernel];
  if (one.info.name != other.info.name || one.op != other.op || one.side != other.side ||
      a.verdict.severity != b.verdict.severity || a.verdict.blame != b.verdict.blame) {
    return false;
  }
  // What is huge or subnormal in one dtype is plain in another.
  const auto special = [](const Finding& f) { return f.input.values & ~kMagnitudes; };
  if (a.input.kind != b.input.kind || special(a) != special(b)) return false;
  const Check first = a.verdict.check, second = b.verdict.check;
  if (first == second)
    return one.dtype() != other.dtype() && a.verdict.symptom == b.verdict.symptom;
  return judges_numbers(first) && judges_numbers(second) && a.input == b.input &&
         a.input.values != 0 && (blames_a_loop(first) || blames_a_loop(second));
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

std::string wrapped(const std::vector<std::string>& names) {
  std::string text, line = " ";
  for (const std::string& name : names) {
    if (line.size() + name.size() + 2 > kLineWidth) text += std::exchange(line, " ") + "\n";
    line += " " + name + (&name == &names.back() ? "" : ",");
  }
  return text + line + "\n";
}

}  // namespace

Digest digest_of(const RunResult& result, const std::vector<Finding>& findings, Severity fail_on) {
  const auto is_f32 = [&](const Finding& f) {
    return result.kernels[f.kernel].dtype() == DType::f32;
  };
  Digest digest;
  std::vector<Cause>& causes = digest.in_full;
  for (const Finding& finding : findings) {
    const auto cause = std::find_if(causes.begin(), causes.end(), [&](const Cause& earlier) {
      return is_repeat(result, *earlier.shown, finding);
    });
    if (cause == causes.end()) {
      causes.push_back({&finding, {}});
      continue;
    }
    cause->repeats.push_back(&finding);
    if (is_f32(finding) && !is_f32(*cause->shown)) std::swap(cause->shown, cause->repeats.back());
  }
  // Errors come first.
  const auto harmless = std::find_if(causes.begin(), causes.end(), [&](const Cause& cause) {
    return cause.shown->verdict.severity < fail_on;
  });
  if (static_cast<size_t>(causes.end() - harmless) > kMostWarningsInFull) {
    digest.in_brief.assign(harmless, causes.end());
    causes.erase(harmless, causes.end());
  }
  return digest;
}

std::string repeats_text(const RunResult& result, const Cause& cause) {
  std::vector<std::string> names;
  for (const Finding* repeat : cause.repeats) {
    const std::string_view dtype = name_of(result.kernels[repeat->kernel].dtype());
    const Check check = repeat->verdict.check;
    add_once(names, check == cause.shown->verdict.check
                        ? std::string(dtype)
                        : fmt::format("{} as {}", dtype, name_of(check)));
  }
  return names.empty() ? "" : fmt::format("  also in {}\n", fmt::join(names, ", "));
}

std::string brief_text(const RunResult& result, const Digest& digest) {
  std::map<Check, std::vector<std::string>> kernels;
  for (const Cause& cause : digest.in_brief) {
    add_once(kernels[cause.shown->verdict.check],
             printable(result.kernels[cause.shown->kernel].info.name));
  }
  std::string text;
  for (const auto& [check, names] : kernels) {
    text += fmt::format("\nwarning[{}] in {}\n{}", name_of(check), counted(names.size(), "kernel"),
                        wrapped(names));
  }
  if (text.empty()) return "";
  return text + "\nthe report has these warnings in full, and so has a run of one --op\n";
}

}  // namespace kerf
