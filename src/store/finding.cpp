#include "store/finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "numeric/error.h"
#include "signature/structure.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

std::string id_with(const std::string& stem, uint64_t hash) {
  return fmt::format("{}-{:08x}", stem, static_cast<uint32_t>(hash ^ hash >> 32U));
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
  finding.kernel_key =
      hash_of(kernel.info.name, kernel.op->name, kernel.dtype(), kernel.side == Side::second);
  finding.input_elements = input_elements(*kernel.op, finding.calls.back());
  finding.worst = instance_of(*kernel.op, finding.calls.back(), finding.verdict);
  return finding;
}

std::string second_id(const Finding& finding) {
  return id_with(finding.id.substr(0, finding.id.rfind('-')),
                 hash_of(finding.id, finding.verdict.grade, finding.verdict.manner()));
}

SavedCase saved_case(const Kernel& kernel, const Finding& finding) {
  SavedCase saved = saved_case(kernel, finding.calls);
  saved.finding = finding.id;
  saved.flaky = finding.flaky;
  return saved;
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
