#include <fmt/format.h>

#include "numeric/error.h"
#include "report/render.h"

namespace kerf {
namespace {

struct Counts {
  size_t tests = 0, failures = 0, errors = 0, skipped = 0;

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures,
                       errors, skipped);
  }
};

std::string test_case(const SavedReport& report, const Json& entry, Counts& counts) {
  const Json* first_failure = nullptr;
  std::string failures, remarks;
  for (const Json& finding : report.json["findings"]) {
    if (!is_same_kernel(entry, finding)) continue;
    const bool fails = report.fails(finding);
    (fails ? failures : remarks) += report.text_of(finding);
    if (fails && first_failure == nullptr) first_failure = &finding;
  }
  for (const Json& finding : report.json["known"]) {
    if (is_same_kernel(entry, finding)) remarks += "known: " + report.text_of(finding);
  }
  ++counts.tests;
  std::string body;
  if (first_failure != nullptr) {
    ++counts.failures;
    body =
        fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n",
                    markup_escaped(first_failure->value("check", "")),
                    markup_escaped(first_failure->value("message", "")), markup_escaped(failures));
  } else if (entry.value("compared", entry["cases"].get<uint64_t>()) == 0) {
    ++counts.skipped;
    body = "      <skipped message=\"no result was judged\"/>\n";
  }
  if (!remarks.empty())
    body += fmt::format("      <system-out>{}</system-out>\n", markup_escaped(remarks));
  const std::string side = entry.contains("side") ? " (" + entry.value("side", "") + ")" : "";
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n{}    </testcase>\n",
                     markup_escaped(report.place_of(entry) + side),
                     markup_escaped(entry.value("op", "") + " " + entry.value("dtype", "")), body);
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

std::string render_junit(const SavedReport& report) {
  Counts counts;
  std::string cases;
  for (const Json& entry : report.json["ops"]) cases += test_case(report, entry, counts);
  for (const std::string& caveat : report.caveats()) {
    ++counts.tests;
    cases += fmt::format(
        "    <testcase classname=\"kerf\" name=\"problem {}\">\n      <error message=\"{}\"/>\n    "
        "</testcase>\n",
        ++counts.errors, markup_escaped(caveat));
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="kerf" {0}>
  <testsuite name="{1}" {0} time="{2:.3f}">
{3}  </testsuite>
</testsuites>
)",
                     counts.attributes(), markup_escaped(report.json["target"].value("name", "")),
                     report.json["summary"].value("cpu_seconds", 0.0), cases);
}

}  // namespace kerf
