#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "numeric/error.h"
#include "report/json_fields.h"
#include "report/render.h"
#include "store/known_file.h"

namespace kerf {
namespace {

// In a message, [text](target) is a link and {0} a placeholder.
std::string plain_message(const std::string& text) {
  const bool has_link = text.find("](") != std::string::npos;
  std::string escaped;
  for (const char letter : text) {
    if (has_link && (letter == '[' || letter == ']' || letter == '\\')) escaped += '\\';
    if (letter == '{' || letter == '}') escaped += letter;
    escaped += letter;
  }
  return escaped;
}

std::string uri_of(const Path& path) {
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char letter : path.lexically_normal().string()) {
    const bool plain =
        std::isalnum(letter) != 0 ||
        std::string_view("-._~/").find(static_cast<char>(letter)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return uri;
}

void write_result(reported::Sink result, const SavedReport& report,
                  const reported::Finding& finding) {
  result.with("ruleId", finding.check).with("level", finding.is_error() ? "error" : "warning");
  result.member("message").with("text", plain_message(report.text_of(finding)));
  const reported::Sink location = result.member("locations").item();
  const reported::Sink physical = location.member("physicalLocation");
  physical.member("artifactLocation").with("uri", uri_of(report.case_path(finding)));
  physical.member("region").with("startLine", uint64_t{1});
  location.member("logicalLocations")
      .item()
      .with("name", finding.kernel)
      .with("fullyQualifiedName", report.place_of(finding))
      .with("kind", "function");
  // The id holds no value and no version, so a fault keeps it from run to run.
  const std::string fingerprint = portable_name(report.target_of(finding)) + "/" + finding.id;
  for (const char* key : {"fingerprints", "partialFingerprints"})
    result.member(key).with("kerfFinding/v1", fingerprint);
  if (finding.is_known())
    result.member("suppressions")
        .item()
        .with("kind", "external")
        .with("justification", finding.reason);
}

void write_tool(reported::Sink driver, const SavedReport& report, const reported::Strings& checks) {
  driver.with("name", "kerf")
      .with("version", report.kerf_version.empty() ? KERF_VERSION : report.kerf_version);
  const reported::Sink rules = driver.member("rules");
  rules.start_list();
  for (const std::string& check : checks) {
    rules.item()
        .with("id", check)
        .member("shortDescription")
        .with("text", plain_message("The kernel fails kerf's " + check + " check."));
  }
}

void write_invocation(reported::Sink invocation, const reported::Strings& caveats) {
  invocation.with("executionSuccessful", caveats.empty());
  const reported::Sink notifications = invocation.member("toolExecutionNotifications");
  notifications.start_list();
  for (const std::string& caveat : caveats)
    notifications.item()
        .with("level", "error")
        .member("message")
        .with("text", plain_message(caveat));
}

}  // namespace

bool is_rendered_sarif(std::string_view contents) try {
  Json log = parse_json(contents);
  return string_of(log["runs"][0]["tool"]["driver"]["name"], "a name") == "kerf";
} catch (const Error&) {
  return false;
} catch (const Json::exception&) {
  return false;
}

std::string render_sarif(const SavedReport& report) {
  reported::Strings checks;
  for (const reported::Finding* finding : report.all_findings()) {
    if (std::ranges::count(checks, finding->check) == 0) checks.push_back(finding->check);
  }
  Json json;
  const reported::Sink log{json};
  log.with(
      "$schema",
      "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json");
  const reported::Sink run = log.with("version", "2.1.0").member("runs").item();
  write_tool(run.member("tool").member("driver"), report, checks);
  write_invocation(run.member("invocations").item(), report.caveats());
  const reported::Sink results = run.member("results");
  results.start_list();
  for (const reported::Finding* finding : report.all_findings()) {
    const reported::Sink result = results.item();
    write_result(result, report, *finding);
    result.with("ruleIndex",
                static_cast<uint64_t>(std::ranges::find(checks, finding->check) - checks.begin()));
  }
  return json_text(json);
}

}  // namespace kerf
