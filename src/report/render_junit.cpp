#include <fmt/format.h>

#include "numeric/error.h"
#include "report/render.h"

namespace kerf {
namespace {

struct SuiteCounts {
  size_t tests = 0, failures = 0, errors = 0, skipped = 0;

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures,
                       errors, skipped);
  }
};

std::string test_case(const SavedReport& report, const reported::Kernel& entry,
                      const FindingIndex& index, SuiteCounts& counts) {
  const reported::Finding* first_failure = nullptr;
  std::string failures, remarks;
  for (const auto& [finding, number] : index.of(entry)) {
    if (number > report.findings.size()) {
      remarks += "known: " + report.text_of(*finding);
    } else if (!report.fails(*finding)) {
      remarks += fmt::format("warning[{}]: {}\n", finding->check, report.worst_of(*finding));
    } else {
      failures += report.text_of(*finding);
      if (first_failure == nullptr) first_failure = finding;
    }
  }
  ++counts.tests;
  std::string body;
  if (first_failure != nullptr) {
    ++counts.failures;
    body = fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n",
                       markup_escaped(first_failure->check), markup_escaped(first_failure->message),
                       markup_escaped(failures));
  } else if (!entry.lacks.empty()) {
    ++counts.errors;
    body = fmt::format("      <error message=\"{}\"/>\n", markup_escaped(entry.lacks));
  } else if (entry.standing == "lacking") {
    ++counts.skipped;
    body = "      <skipped message=\"the library does not support it\"/>\n";
  }
  if (!remarks.empty())
    body += fmt::format("      <system-out>{}</system-out>\n", markup_escaped(remarks));
  const std::string side = entry.side.empty() ? "" : " (" + entry.side + ")";
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n{}    </testcase>\n",
                     markup_escaped(report.place_of(entry) + side),
                     markup_escaped(entry.op + " " + entry.dtype), body);
}

}  // namespace

std::string markup_escaped(std::string_view text) {
  std::string escaped;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    for (const char letter : printable(text.substr(start, end - start))) {
      const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
      escaped += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
      // XML has no U+FFFE or U+FFFF.
      if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf"))
        escaped.back() = '\xbd';
    }
    if (end < text.size()) escaped += '\n';
    start = end + 1;
  }
  return escaped;
}

bool is_rendered_report(std::string_view contents) {
  const auto has = [&](std::string_view mark) {
    return contents.find(mark) != std::string_view::npos;
  };
  if (contents.starts_with("<?xml")) return has(R"(<testsuites name="kerf")");
  if (contents.starts_with("<!DOCTYPE html>")) return has("<title>kerf on ");
  return contents.starts_with("## kerf on ") || is_rendered_sarif(contents);
}

std::string render_junit(const SavedReport& report) {
  SuiteCounts counts;
  std::string cases;
  const FindingIndex index(report);
  for (const reported::Kernel& entry : report.ops) cases += test_case(report, entry, index, counts);
  size_t problems = 0;
  for (const std::string& caveat : report.caveats()) {
    ++counts.tests;
    ++counts.errors;
    cases += fmt::format(
        "    <testcase classname=\"kerf\" name=\"problem {}\">\n      <error message=\"{}\"/>\n    "
        "</testcase>\n",
        ++problems, markup_escaped(caveat));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="kerf" {0}>
  <testsuite name="{1}" {0} time="{2:.3f}">
{3}  </testsuite>
</testsuites>
)",
                     counts.attributes(), markup_escaped(report.target.name),
                     report.summary.cpu_seconds, cases);
}

}  // namespace kerf
