#include "cli/report.h"

#include <fmt/format.h>

#include "cli/judged_run.h"
#include "cli/options.h"
#include "numeric/error.h"
#include "report/coverage_text.h"
#include "report/digest.h"
#include "report/merge.h"
#include "report/render.h"
#include "report/summary_text.h"
#include "store/corpus.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

// Only the fields that every report has are checked as it is read.
template <class Work>
int with_reports(Work work) try {
  return work();
} catch (const Json::exception& error) {
  throw Error(
      fmt::format("a report is malformed ({}); give one that kerf wrote", printable(error.what())));
}

Json known_entry(const SavedReport& report, const Json& finding, const Arguments& arguments) {
  Json entry{{"target", report.target_of(finding)}};
  for (const char* key : {"kernel", "op", "dtype", "check", "input_class"}) {
    if (finding.contains(key)) entry[key] = finding[key];
  }
  // Whether a bias shows with plainer attributes too is a matter of chance.
  if (finding["check"] == "distribution") entry.erase("input_class");
  const Json scope = finding.value("scope", Json::object());
  if (scope.contains("when")) entry["when"] = scope["when"];
  entry["reason"] = arguments.reason.value_or(finding["message"]);
  entry["link"] = arguments.link.value_or("");
  const std::optional<SavedCase> saved = report.case_of(finding);
  if (!saved) {
    throw Error(
        fmt::format("there is no file {}, which an entry needs as its example; keep the folder "
                    "cases beside its report",
                    printable(report.case_path(finding).string())));
  }
  entry["example"] = example_json(*saved);
  if (finding.contains("fails")) entry["fails"] = finding["fails"];
  for (const char* key : {"passes", "plain_passes"}) {
    if (scope.contains(key)) entry[key] = scope[key];
  }
  return entry;
}

// The corpus that a run used, if it is still where its report says.
std::optional<Path> corpus_of(const SavedReport& report) {
  const Path folder = report.path.parent_path() / report.json.value("corpus", "");
  return report.json.contains("corpus") && fs::is_directory(folder) ? std::optional(folder)
                                                                    : std::nullopt;
}

int merge(const Arguments& arguments) {
  const Path out = arguments.out.value_or("");
  const auto is_in_out = [&](const Path& path) {
    std::error_code missing;
    return fs::equivalent(path, out, missing) || fs::equivalent(path, out / "report.json", missing);
  };
  if (std::ranges::none_of(arguments.reports, is_in_out)) withdraw_report(out, "merge");
  std::vector<SavedReport> reports;
  std::vector<Path> corpora;
  for (const Path path : arguments.reports) {
    if (fs::is_directory(path) && !fs::exists(path / "report.json")) {
      corpora.push_back(path);
    } else if (const std::optional<Path> corpus =
                   corpus_of(reports.emplace_back(read_report(path)))) {
      corpora.push_back(*corpus);
    }
  }
  if (reports.empty())
    throw Error("none of these folders has a report.json; give the folders that --out named");
  for (SavedReport& report : reports) {
    if (!arguments.fail_on) break;
    report.json["fail_on"] = name_of(failing_severity(arguments));
    for (Json& finding : report.json["findings"]) finding.erase("fail_on");
  }
  check_report_is_kerfs(out);
  const SavedReport merged = merge_reports(reports, out, true);
  std::string warnings;
  for (const Json& finding : merged.json["findings"]) {
    if (merged.fails(finding) || arguments.verbose) {
      print(merged.text_of(finding) + "\n");
    } else {
      warnings += fmt::format("{}: {}\n", merged.headline(finding), merged.worst_of(finding));
    }
  }
  if (!warnings.empty()) print(warnings + kWarningsHint + "\n");
  for (const std::string& line : coverage_lines(merged)) print(line + "\n");
  const Path joined = arguments.corpus.value_or(out / "corpus");
  size_t added = 0;
  for (const Path& corpus : corpora) added += join_corpus(joined, corpus);
  if (!corpora.empty())
    print(fmt::format("added {} to {}\n", counted(added, "file"), printable(joined.string())));
  return conclude_merge(merged);
}

void write_output(const Path& path, const std::string& text) {
  if (fs::is_directory(path))
    throw Error(fmt::format("--out is the folder {}; name a file", printable(path.string())));
  if (!fs::exists(path) && path.has_parent_path()) prepare_folder(path.parent_path(), "--out");
  check_replaceable(path, is_rendered_report, "give --out another name, or append with >>");
  write_file(path, text);
}

int render(const Arguments& arguments) {
  const std::map<std::string, std::string (*)(const SavedReport&)> renderers = {
      {"html", render_html},
      {"junit", render_junit},
      {"markdown", render_markdown},
      {"sarif", render_sarif}};
  const std::string format = lowercase(arguments.format.value_or(""));
  const auto renderer = renderers.find(format == "md" ? "markdown" : format);
  if (renderer == renderers.end())
    throw unknown_name("format", format, {"junit", "sarif", "markdown", "html"});
  const SavedReport report = read_report(arguments.subject);
  const std::string text = renderer->second(report);
  if (!arguments.out) {
    print(text);
  } else if (fs::exists(*arguments.out) && fs::equivalent(*arguments.out, report.path)) {
    throw Error("--out is the report itself; give another file");
  } else {
    write_output(*arguments.out, text);
  }
  return kExitClean;
}

int accept(const Arguments& arguments) {
  const SavedReport report = read_report(arguments.subject);
  std::vector<Json> entries;
  std::vector<std::string> ids;
  for (const Json& finding : report.json["findings"]) {
    const std::string& id = ids.emplace_back(finding["id"]);
    if (arguments.ids.empty() || std::count(arguments.ids.begin(), arguments.ids.end(), id) > 0) {
      entries.push_back(known_entry(report, finding, arguments));
    }
  }
  for (const std::string& id : arguments.ids) {
    if (std::count(ids.begin(), ids.end(), id) == 0) throw unknown_name("finding", id, ids);
  }
  const std::string path = arguments.known.value_or("");
  print(fmt::format("added {} to {}\n", counted(add_known(path, entries), "finding"),
                    printable(path)));
  return kExitClean;
}

}  // namespace

int conclude_merge(const SavedReport& merged) {
  print_caveats(merged);
  for (const Json& entry : merged.json["stale"]) {
    print(fmt::format("stale: {} no longer fails in any of these runs\n",
                      printable(entry.value("title", ""))));
  }
  print(fmt::format("{}\nreport: {}\n", merged.summary(), printable(merged.path.string())));
  return exit_status(merged);
}

int report_merge_command(const Arguments& arguments) {
  return with_reports([&] { return merge(arguments); });
}
int report_render_command(const Arguments& arguments) {
  return with_reports([&] { return render(arguments); });
}
int report_accept_command(const Arguments& arguments) {
  return with_reports([&] { return accept(arguments); });
}

}  // namespace kerf
