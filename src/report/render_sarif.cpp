#include <fmt/format.h>

#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "numeric/error.h"
#include "report/render.h"
#include "store/known_file.h"

namespace kerf {
namespace {

// In a message, [text](target) is a link and {0} a placeholder.
Json plain_message(const std::string& text) {
  const bool has_link = text.find("](") != std::string::npos;
  std::string escaped;
  for (const char letter : text) {
    if (has_link && (letter == '[' || letter == ']' || letter == '\\')) escaped += '\\';
    if (letter == '{' || letter == '}') escaped += letter;
    escaped += letter;
  }
  return {{"text", escaped}};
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

Json result_of(const SavedReport& report, const reported::Finding& finding) {
  // The id holds no value and no version, so a fault keeps it from run to run.
  const std::string fingerprint =
      fmt::format("{}/{}", portable_name(report.target_of(finding)), finding.id);
  const Json physical = {{"artifactLocation", {{"uri", uri_of(report.case_path(finding))}}},
                         {"region", {{"startLine", 1}}}};
  const Json logical = {{"name", finding.kernel},
                        {"fullyQualifiedName", report.place_of(finding)},
                        {"kind", "function"}};
  Json result{{"ruleId", finding.check},
              {"level", finding.is_error() ? "error" : "warning"},
              {"message", plain_message(report.text_of(finding))},
              {"locations", Json::array({{{"physicalLocation", physical},
                                          {"logicalLocations", Json::array({logical})}}})},
              {"fingerprints", {{"kerfFinding/v1", fingerprint}}},
              {"partialFingerprints", {{"kerfFinding/v1", fingerprint}}}};
  if (finding.is_known()) {
    result["suppressions"] =
        Json::array({{{"kind", "external"}, {"justification", finding.reason}}});
  }
  return result;
}

}  // namespace

bool is_rendered_sarif(std::string_view contents) try {
  return parse_json(contents).at("runs").at(0).at("tool").at("driver").at("name") == "kerf";
} catch (const Error&) {
  return false;
} catch (const Json::exception&) {
  return false;
}

std::string render_sarif(const SavedReport& report) {
  Json results = Json::array(), rules = Json::array(), notifications = Json::array();
  std::map<std::string, size_t> positions;
  for (const reported::Finding* finding : report.all_findings()) {
    const std::string& check = finding->check;
    const auto [rule, is_new] = positions.emplace(check, rules.size());
    if (is_new)
      rules.push_back(
          {{"id", check},
           {"shortDescription", plain_message("The kernel fails kerf's " + check + " check.")}});
    results.emplace_back(result_of(report, *finding))["ruleIndex"] = rule->second;
  }
  for (const std::string& caveat : report.caveats())
    notifications.push_back({{"level", "error"}, {"message", plain_message(caveat)}});
  const Json invocation{{"executionSuccessful", notifications.empty()},
                        {"toolExecutionNotifications", notifications}};
  const Json run{{"tool",
                  {{"driver",
                    {{"name", "kerf"},
                     {"version", report.kerf_version.empty() ? KERF_VERSION : report.kerf_version},
                     {"rules", rules}}}}},
                 {"invocations", Json::array({invocation})},
                 {"results", results}};
  return json_text({{"$schema",
                     "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                     "sarif-schema-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}});
}

}  // namespace kerf
