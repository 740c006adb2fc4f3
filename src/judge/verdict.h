#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace kerf {

enum class Check : uint8_t {
  value,
  nonfinite,
  shape,
  dtype,
  crash,
  hang,
  memory,
  unwritten,
  rejected,
  accepted,
  gradient,
  batch,
  state,
  range,
  layout,
  consistency,
  distribution,
  convention,  // in a diff: the two sides differ, and both may
  // Each of these names the laxer model that admits a result.
  flush,
  tail,
  overflow,
  precision,
  conditioning,
  limit,
};
constexpr Check kLastCheck = Check::limit;

constexpr std::string_view name_of(Check check) {
  constexpr std::string_view kNames[] = {
      "value",  "nonfinite", "shape",    "dtype",       "crash",        "hang",
      "memory", "unwritten", "rejected", "accepted",    "gradient",     "batch",
      "state",  "range",     "layout",   "consistency", "distribution", "convention",
      "flush",  "tail",      "overflow", "precision",   "conditioning", "limit"};
  static_assert(std::size(kNames) == static_cast<size_t>(kLastCheck) + 1, "name each check");
  return kNames[static_cast<int>(check)];
}

constexpr bool is_tolerated(Check check) { return check >= Check::flush; }

// Whether the check is about the numbers that a forward pass gave.
constexpr bool judges_numbers(Check check) {
  return check == Check::value || check == Check::nonfinite || check == Check::batch ||
         check == Check::range || check == Check::layout || is_tolerated(check);
}

enum class Severity : uint8_t { warning, error };

constexpr std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

// In a diff, who the oracle finds at fault.
enum class Blame : uint8_t { none, this_side, both, neither };

// Shrinking tends to the edge of the bound, where a failure convinces nobody.
constexpr double kConvincingRatio = 4;

// The symptoms of the warnings: where the kernel's result lies.
constexpr const char* kInNumber = "number";
constexpr const char* kInNonfinite = "nonfinite";
constexpr const char* kInGradient = "gradient";

// Part of a wrong result, for people to look at.
struct Evidence {
  struct Element {
    std::string got, expected;
    double ratio = 0;  // its error over the allowed error, if both are numbers
    bool wrong = false;
  };

  std::string tensor;
  Shape shape;
  int64_t first = 0;  // the row-major position of elements[0]
  std::vector<Element> elements;
};

void describe(auto& wire, Evidence::Element& e) { wire(e.got, e.expected, e.ratio, e.wrong); }
void describe(auto& wire, Evidence& e) { wire(e.tensor, e.shape, e.first, e.elements); }

// One way in which a kernel was wrong on one case.
struct Verdict {
  Check check = Check::value;
  Severity severity = Severity::error;
  // Tells failures of one check apart, and stays the same while a case shrinks.
  std::string symptom;
  std::string message;
  std::string why;

  // For a wrong number: which element of its tensor, and its error over the allowed error.
  int64_t element = -1;
  double ratio = 0;
  // Not even the first digit is right.
  bool gross = false;
  // The call did not return, whichever check names that.
  bool timed_out = false;
  // Other checks that could name this failure, such as later models that would admit it alone.
  std::vector<Check> also_named;

  std::vector<std::string> detail;  // further lines from the kernel, such as a traceback
  Blame blame = Blame::none;
  std::string other_side;  // what is wrong there, if anything
  int64_t slice = -1;      // of the batch, that holds the element
  Evidence evidence;       // only under Scrutiny::exact

  bool is_convincing() const { return ratio == 0 || ratio >= kConvincingRatio; }

  bool same_failure(const Verdict& other) const {
    return check == other.check && severity == other.severity && symptom == other.symptom &&
           timed_out == other.timed_out && blame == other.blame;
  }
};

void describe(auto& wire, Verdict& v) {
  wire(v.check, v.severity, v.symptom, v.message, v.why, v.element, v.ratio, v.gross, v.timed_out,
       v.also_named, v.detail, v.blame, v.other_side, v.evidence);
}

// What became of a case.
enum class Fate : uint8_t {
  compared,     // its results were held against the oracle
  refused,      // rightly or wrongly
  unsupported,  // the kernel does not implement it
  survived,     // any answer would do, and the kernel gave one
  broke,        // it gave nothing that could be compared
};

struct Judgement {
  Fate fate = Fate::broke;
  std::optional<Verdict> verdict;
  int64_t elements = 0;        // that were compared
  int64_t sharp_elements = 0;  // those whose bound is narrow enough to count as judged
  double worst_ratio = 0;
  int64_t worst_element = -1;  // of the first output, if that has the worst ratio and it is known
  // It fails, but only as the kernel is known to be warned for, and so has no verdict.
  bool tolerated = false;
  uint8_t classes = 0;  // the ValueClasses of its input
};

// The screen passes nothing that MPFR would fail, and asks MPFR when a failure is a close call.
// `exact` uses MPFR throughout.
enum class Scrutiny : uint8_t { screen, exact };

}  // namespace kerf
