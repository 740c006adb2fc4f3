#include "store/finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "frontend/lookup.h"
#include "numeric/error.h"
#include "signature/structure.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

// How plainly a check shows that an input was not checked.
int gravity(Check check) {
  if (check == Check::memory) return 3;
  if (check == Check::crash) return 2;
  return check == Check::accepted ? 1 : 0;
}

// Where wrong numbers are an error, some of them land within a laxer model by chance.
bool spills_into(const Verdict& error, const Verdict& warning) {
  if (error.check == Check::gradient) return warning.is_in_gradient();
  if (error.check == Check::nonfinite) return warning.symptom == kInNonfinite;
  return judges_numbers(error.check) || error.check == Check::state;
}

// Whether `other` is an error that would be lost if it were taken for `cause`.
bool hides(const Finding& cause, const Finding& other) {
  const Verdict &a = cause.verdict, &b = other.verdict;
  if (a.check == b.check && a.manner() != b.manner()) return true;
  if (b.severity != Severity::error || a.grade == b.grade) return false;
  if (a.grade != Grade::leading_digits) return true;
  // A dropped term may be small, but then it also is on a case of the same size.
  if (b.grade == Grade::last_digits) return cause.input_elements > 2 * other.input_elements;
  return cause.input == other.input;
}

void keep_worse(Finding& finding, const Finding& other) {
  const Verdict &a = finding.verdict, &b = other.verdict;
  const bool alike =
      a.check == b.check && a.severity == b.severity && a.is_in_gradient() == b.is_in_gradient();
  if (alike && finding.is_outdone_by(other.worst.wrongness)) finding.worst = other.worst;
}

std::string id_with(const std::string& stem, uint64_t hash) {
  return fmt::format("{}-{:08x}", stem, static_cast<uint32_t>(hash ^ hash >> 32U));
}

// A condition says how far a known fault goes.
bool lie_apart(const Finding& cause, const Finding& other) {
  if (other.known == 0)
    return cause.known_by_condition && std::ranges::count(other.within, cause.known) == 0;
  return other.known_by_condition && cause.known != 0 && cause.known != other.known;
}

// Whether `other` is what the fault behind `cause` does to another input.
bool explains(const Finding& cause, const Finding& other) {
  if (cause.kernel != other.kernel || hides(cause, other)) return false;
  if (cause.id == other.id && cause.verdict.grade == other.verdict.grade) return false;
  if (lie_apart(cause, other)) return false;
  const Verdict& a = cause.verdict;
  const Verdict& b = other.verdict;
  // A small slip of one tolerated kind, say, often lands within an earlier model too.
  if (std::find(b.also_named.begin(), b.also_named.end(), a.check) != b.also_named.end())
    return true;
  const bool same_kind = cause.input.kind == other.input.kind;
  if (a.check == b.check && cause.overflows_16_bits() != other.overflows_16_bits())
    return cause.overflows_16_bits() && same_kind && !b.is_in_gradient();
  if ((cause.input.values & ~other.input.values) != 0) return false;
  // A missing check lets one bad index through, and the next one run off the buffer.
  if (same_kind && !cause.input.kind.empty() && gravity(b.check) > 0 &&
      gravity(a.check) > gravity(b.check)) {
    return true;
  }
  if (!same_kind && !cause.input.kind.empty()) return false;
  if (is_tolerated(b.check) && a.severity == Severity::error) return spills_into(a, b);
  // These do not depend on the values.
  if (a.check == Check::shape || a.check == Check::dtype || a.check == Check::unwritten)
    return a.same_failure(b);
  // The very same refusal or wrong number does not come from the special input's own code.
  if ((a.check == Check::rejected || a.check == Check::value) && b.check == a.check && !same_kind)
    return a.message == b.message;
  if (a.is_in_gradient() != b.is_in_gradient()) return false;
  // A fault that shows on plainer magnitudes is the same fault.
  return same_kind && a.check == b.check && a.severity == b.severity &&
         (cause.input.shades_into(other.input) || is_tolerated(a.check));
}

int64_t elements_of(const Finding& finding) {
  int64_t count = 0;
  for (const Case& c : finding.calls) {
    const Op& op = find_op(c.op);
    count += input_elements(op, c) + static_cast<int64_t>(footprint(op, sizes_of(op, c)));
  }
  return count;
}

}  // namespace

std::string InputClass::text() const {
  std::vector<std::string> names = names_of_classes(values);
  if (!kind.empty()) names.push_back(kind);
  return names.empty() ? "ordinary" : fmt::format("{}", fmt::join(names, ","));
}

InputClass InputClass::parse(std::string_view text) {
  InputClass input;
  const std::vector<std::string> names = names_of_classes(UINT8_MAX);
  for (const std::string& word : split_list(lowercase(text))) {
    const auto found = std::find(names.begin(), names.end(), word == "inf" ? "+inf" : word);
    if (found != names.end()) {
      input.values |= 1U << (found - names.begin());
    } else if (word != "ordinary") {
      input.kind = word;
    }
  }
  return input;
}

bool InputClass::shades_into(const InputClass& other) const {
  return kind == other.kind && (values & ~other.values) == 0 &&
         (other.values & ~values & ~kMagnitudes) == 0;
}

InputClass input_class(const Kernel& kernel, const Case& c, Check check) {
  // The cause of stale state lies between calls, and not in the last one's input.
  if (check == Check::state) return {};
  InputClass input{value_classes(*kernel.op, c),
                   std::string(validity_of(*kernel.op, c, kernel.choices.front()).kind)};
  // These come from code of their own on an empty input. Other failures merely shrink there.
  const bool computes = judges_numbers(check) || check == Check::unwritten ||
                        check == Check::gradient || check == Check::rejected;
  const auto is_empty = [](const Tensor& operand) { return operand.size() == 0; };
  if (input.kind.empty() && computes &&
      std::any_of(c.operands.begin(), c.operands.end(), is_empty)) {
    input.kind = "empty";
  }
  return input;
}

Instance instance_of(const Op& op, const Case& c, const Verdict& verdict) {
  constexpr int64_t kMostShown = 8;
  std::vector<std::string> parts;
  const bool one_element = op.is_elementwise() && verdict.element >= 0 && form_of(op, c).is_plain();
  for (size_t i = 0; i < op.inputs.size() + c.output_grads.size(); ++i) {
    const bool upstream = i >= op.inputs.size();
    if (upstream && !verdict.is_in_gradient() && verdict.check != Check::gradient) break;
    const Tensor& x = upstream ? c.output_grads[i - op.inputs.size()] : c.operands[i];
    const std::string name =
        upstream ? "d" + op.outputs[i - op.inputs.size()].name : op.inputs[i].name;
    if (one_element && verdict.element < x.size()) {
      parts.push_back(fmt::format("{} = {}", name, element_text(x, verdict.element)));
    } else if (x.size() <= kMostShown) {
      parts.push_back(fmt::format("{} = {}", name, to_text(x)));
    } else {
      parts.push_back(fmt::format("{} of shape {}", name, to_text(x.shape())));
    }
  }
  for (size_t i = op.inputs.size(); i < c.operands.size(); ++i) {
    const Operand& attribute = op.operand(i);
    if (op.inputs.empty() ||
        (attribute.role != Role::seed && c.operands[i].real(0) != attribute.values.front()))
      parts.push_back(fmt::format("{} = {}", attribute.name, attribute.text(c.operands[i])));
  }
  return {fmt::format("{}", fmt::join(parts, ", ")), verdict.message, verdict.wrongness};
}

bool Finding::is_outdone_by(double wrongness) const {
  // For a warning, it matters whether any digit is left.
  return wrongness > 4 * worst.wrongness ||
         (verdict.severity == Severity::warning && wrongness == 1 && worst.wrongness < 1);
}

bool Finding::is_same_fault(const Finding& other) const {
  return id == other.id && known == other.known && verdict.grade == other.verdict.grade &&
         verdict.manner() == other.verdict.manner();
}

bool Finding::overflows_16_bits() const {
  return verdict.check == Check::precision && verdict.symptom == kInNonfinite &&
         (input.values & ~kMagnitudes) == 0;
}

bool Finding::is_better_than(const Finding& other) const {
  const auto rank = [](const Finding& f) {
    return std::tuple(f.verdict.severity != Severity::error, f.flaky.is_flaky(),
                      !f.overflows_16_bits(), !f.verdict.also_named.empty(),
                      !f.verdict.is_convincing(), f.calls.size(), elements_of(f));
  };
  return rank(*this) < rank(other);
}

Finding make_finding(const Kernel& kernel, uint32_t position, Verdict verdict,
                     std::vector<Case> calls) {
  Finding finding{.kernel = position, .verdict = std::move(verdict), .calls = std::move(calls)};
  finding.input = input_class(kernel, finding.calls.back(), finding.verdict.check);
  const std::string stem = fmt::format("{}-{}-{}", kernel.op->name, name_of(kernel.dtype()),
                                       name_of(finding.verdict.check));
  const uint64_t hash =
      stable_hash(fmt::format("{}\n{}\n{}{}{}", kernel.info.name, stem, finding.input.text(),
                              kernel.side == Side::second ? "\nsecond" : "",
                              finding.verdict.is_in_gradient() ? "\nbackward" : ""));
  finding.id = id_with(stem, hash);
  finding.input_elements = input_elements(*kernel.op, finding.calls.back());
  finding.worst = instance_of(*kernel.op, finding.calls.back(), finding.verdict);
  return finding;
}

SavedCase saved_case(const Kernel& kernel, const Finding& finding) {
  SavedCase saved = saved_case(kernel, finding.calls);
  saved.finding = finding.id;
  saved.flaky = finding.flaky;
  return saved;
}

bool add_finding(std::vector<Finding>& findings, const Finding& finding) {
  for (Finding& known : findings) {
    if (!known.is_same_fault(finding)) continue;
    const bool better = finding.is_better_than(known);
    const bool worse = known.is_outdone_by(finding.worst.wrongness);
    const Finding other = better ? std::exchange(known, finding) : finding;
    keep_worse(known, other);
    return better || worse;
  }
  findings.push_back(finding);
  return true;
}

bool covers(const Finding& known, const Finding& other) {
  return known.is_same_fault(other) ||
         ((other.known == 0 || other.known == known.known) && explains(known, other));
}

std::vector<Finding> by_cause(const std::vector<Finding>& findings) {
  std::vector<Finding> causes;
  for (const Finding& finding : findings) {
    const auto explains_it = [&](const Finding& cause) { return explains(cause, finding); };
    if (std::any_of(findings.begin(), findings.end(), explains_it)) continue;
    Finding& cause = causes.emplace_back(finding);
    for (const Finding& other : findings) {
      if (explains(finding, other)) keep_worse(cause, other);
    }
  }
  std::ranges::sort(causes, {}, [](const Finding& f) {
    return std::tuple(f.verdict.severity != Severity::error, f.input != InputClass(), f.kernel,
                      f.id, f.known, f.verdict.grade != Grade::leading_digits, f.verdict.grade,
                      f.verdict.manner());
  });
  std::set<std::tuple<uint32_t, std::string, uint32_t>> ids;
  for (Finding& cause : causes) {
    if (ids.emplace(cause.kernel, cause.id, cause.known).second) continue;
    cause.id = id_with(cause.id.substr(0, cause.id.rfind('-')),
                       hash_of(cause.id, cause.verdict.grade, cause.verdict.manner()));
  }
  return causes;
}

std::vector<Finding> new_findings(const std::vector<Finding>& findings) {
  std::vector<Finding> causes = by_cause(findings);
  std::erase_if(causes, [](const Finding& finding) { return finding.known != 0; });
  return causes;
}

std::vector<Finding> known_findings(const std::vector<Finding>& findings) {
  std::vector<Finding> causes = by_cause(findings);
  std::erase_if(causes, [](const Finding& finding) { return finding.known == 0; });
  return causes;
}

Check parse_check(std::string_view name) {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(kLastCheck); ++i) {
    if (names.emplace_back(name_of(static_cast<Check>(i))) == lowercase(name))
      return static_cast<Check>(i);
  }
  throw unknown_name("check", name, names);
}

bool has_finding(const std::vector<Finding>& findings, Severity at_least) {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return finding.verdict.severity >= at_least; });
}

size_t count_severity(const std::vector<Finding>& findings, Severity severity) {
  return std::count_if(findings.begin(), findings.end(), [&](const Finding& finding) {
    return finding.verdict.severity == severity;
  });
}

}  // namespace kerf
