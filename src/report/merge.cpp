#include "report/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "numeric/error.h"
#include "report/report_folder.h"
#include "report/standing.h"
#include "store/run_result.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

// Counts add up, in lists and objects too.
void add_counts(Json& sum, const Json& other) {
  if (other.is_array() && sum.is_null()) sum = Json::array();
  if (other.is_number() && sum.is_null()) {
    sum = other;
  } else if (other.is_number()) {
    const bool are_whole = sum.is_number_integer() && other.is_number_integer();
    sum = are_whole ? Json(sum.get<uint64_t>() + other.get<uint64_t>())
                    : Json(sum.get<double>() + other.get<double>());
  }
  for (size_t i = 0; other.is_array() && i < other.size(); ++i) add_counts(sum[i], other[i]);
  if (!other.is_object()) return;
  if (sum.is_null()) sum = Json::object();
  for (const auto& item : other.items()) add_counts(sum[item.key()], item.value());
}

double pooled_share(double a, double a_count, double b, double b_count) {
  return a_count + b_count == 0 ? 0
                                : std::min((a * a_count + b * b_count) / (a_count + b_count), 1.0);
}

void add_tally(Json& sum, const Json& other) {
  sum["judged_share"] =
      pooled_share(sum.value("judged_share", 0.0), sum.value("compared", 0.0),
                   other.value("judged_share", 0.0), other.value("compared", 0.0));
  const Json counts = other.value("compared_by_class", Json::object());
  for (const auto& item : counts.items()) {
    const std::string& name = item.key();
    Json& shares = *sum.emplace("judged_share_by_class", Json::object()).first;
    const double before = shares.value(name, 0.0),
                 share = other.at("judged_share_by_class").at(name);
    const double count = sum.value("compared_by_class", Json::object()).value(name, 0.0);
    shares[name] = pooled_share(before, count, share, item.value());
  }
  sum["worst_ratio"] = std::max(sum.value("worst_ratio", 0.0), other.value("worst_ratio", 0.0));
  for (const char* key :
       {"cases", "elements", "compared", "compared_by_class", "failed", "refused", "unsupported",
        "skipped", "engines", "cases_by_ratio", "gradient_cases", "gradients_declined", "nonempty",
        "ordinary", "gradients", "first_pass"}) {
    if (other.contains(key)) add_counts(sum[key], other[key]);
  }
}

void widen_coverage(Json& sum, const Json& other) {
  const auto keep_larger = [](Json& kept, const Json& size) { kept = std::max(kept, size); };
  if (other.contains("most_elements")) keep_larger(sum["most_elements"], other["most_elements"]);
  const Json sizes = other.value("largest", Json::object());
  for (const auto& size : sizes.items()) keep_larger(sum["largest"][size.key()], size.value());
  if (!other.value("optional", false)) sum.erase("optional");
}

void keep_worse_sweep(Json& kept, const Json& other) {
  const auto worst = [](const Json& entry) {
    return magnitude_of(entry.value(Json::json_pointer("/sweep/worst/ulps"), Json(-1)));
  };
  if (other.contains("sweep") && (!kept.contains("sweep") || worst(other) > worst(kept)))
    kept["sweep"] = other["sweep"];
}

// As much of a finding as it takes to tell which others it explains.
Finding outline_of(const Json& json, uint32_t kernel) {
  Finding finding{.id = json["id"],
                  .kernel = kernel,
                  .input = InputClass::parse(json.value("input_class", "")),
                  .known = json.value("entry", 0U)};
  finding.known_by_condition = json.contains("when");
  Verdict& verdict = finding.verdict;
  verdict.check = parse_check(json["check"].get<std::string>());
  verdict.severity = json["severity"] == "error" ? Severity::error : Severity::warning;
  verdict.symptom = json.value("symptom", "");
  verdict.message = json["message"];
  verdict.grade =
      parse_grade(json.value(Json::json_pointer("/fails/grade"), std::string(kGradeNames[1])));
  finding.input_elements = json["input_elements"];
  const Json worst = json.value("worst", Json{{"message", verdict.message}});
  finding.worst = {worst.value("input", ""), worst.value("message", ""),
                   worst.value("wrongness", 0.0)};
  for (const std::string& name : json.value("also_named", std::vector<std::string>()))
    verdict.also_named.push_back(parse_check(name));
  return finding;
}

// Its id is not enough, since a run gives another to the second of two faults that share one.
std::string fault_of(const Finding& f) {
  return to_wire(f.kernel, f.known, f.verdict.check, f.input.text(), f.verdict.is_in_gradient(),
                 f.verdict.grade, f.verdict.manner());
}

// Shards may find one library at different paths. Two paths in one shard, or in runs without
// shards, are two targets.
class TargetNames {
 public:
  explicit TargetNames(const std::vector<SavedReport>& reports) {
    std::map<std::pair<std::string, uint64_t>, std::string> by_shard;
    for (const SavedReport& report : reports) {
      const auto shards =
          report.json.value(Json::json_pointer("/shards/numbers"), std::vector<uint64_t>{0});
      for (const Json& target :
           report.json.value("targets", Json::array({report.json["target"]}))) {
        const std::string name = target["name"];
        for (const uint64_t shard : shards) {
          if (by_shard.emplace(std::pair(portable_name(name), shard), name).first->second != name)
            ambiguous_.insert(portable_name(name));
        }
      }
    }
  }

  std::string key(const std::string& name) const {
    return ambiguous_.contains(portable_name(name)) ? name : portable_name(name);
  }

 private:
  std::set<std::string> ambiguous_;
};

class Merger {
 public:
  Merger(const std::vector<SavedReport>& reports, const Path& folder)
      : reports_(reports), names_(reports), merged_{folder / "report.json", reports.front().json} {
    for (const SavedReport& report : reports) {
      const std::string name = report.json["target"]["name"];
      const auto is_same = [&](const Json& target) {
        return names_.key(target["name"]) == names_.key(name);
      };
      if (std::none_of(targets_.begin(), targets_.end(), is_same))
        targets_.push_back(report.json["target"]);
    }
    Json& json = merged_.json;
    for (const char* list : {"ops", "findings", "known", "problems", "stale", "matched_entries"})
      json[list] = Json::array();
    json["summary"] = {{"cases", 0}, {"elements", 0}, {"cpu_seconds", 0.0}, {"interrupted", false}};
    for (const char* key : {"corpus", "notes"}) json.erase(key);
    if (targets_.size() == 1) return;
    std::vector<std::string> names;
    names.reserve(targets_.size());
    for (const Json& target : targets_) names.push_back(target["name"]);
    json["target"] = {{"name", fmt::format("{}", fmt::join(names, ", "))}, {"version", ""}};
    json["targets"] = targets_;
    json.erase("second_target");
  }

  SavedReport run(bool all_shards) {
    for (const SavedReport& report : reports_) add(report);
    join_shards(all_shards);
    join_findings();
    join_known_entries();
    add_verdict(merged_);
    write_file(merged_.path, json_text(merged_.json));
    forget_earlier_report(merged_.path.parent_path());
    return merged_;
  }

 private:
  struct Sighting {
    const SavedReport* report;
    Json json;
    Finding outline;
  };

  Json with_target(const SavedReport& report, Json item) const {
    if (targets_.size() > 1) item["target"] = report.target_of(item);
    return item;
  }

  uint32_t position_of(const Json& item) {
    const auto key = [&](const char* name) { return item.value(name, ""); };
    const std::string identity =
        to_wire(names_.key(key("target")), key("kernel"), key("op"), key("dtype"), key("side"));
    return positions_.emplace(identity, positions_.size()).first->second;
  }

  void add(const SavedReport& report) {
    Json& json = merged_.json;
    const Json& totals = report.json["summary"];
    add_tally(json["summary"], totals);
    json["summary"]["cpu_seconds"] =
        json["summary"].value("cpu_seconds", 0.0) + totals.value("cpu_seconds", 0.0);
    if (totals.contains("seconds"))
      json["summary"]["seconds"] = std::max(json["summary"]["seconds"], totals["seconds"]);
    for (const char* flag : {"interrupted", "stopped_early"}) {
      if (totals.value(flag, false)) json["summary"][flag] = true;
    }
    for (const Json& problem : report.json["problems"]) {
      if (!string_of(problem, "a problem").starts_with(kMissing))
        json["problems"].push_back(problem);
    }
    for (const Json& note : report.json.value("notes", Json::array())) {
      Json& notes = json["notes"];
      if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
    }
    for (const Json& entry : report.json["ops"]) {
      const Json named = with_target(report, entry);
      const uint32_t position = position_of(named);
      if (position < json["ops"].size()) {
        add_tally(json["ops"][position], entry);
        widen_coverage(json["ops"][position], entry);
        keep_worse_sweep(json["ops"][position], entry);
      } else {
        json["ops"].push_back(named);
      }
    }
  }

  void join_shards(bool all_shards) {
    std::map<std::string, std::set<uint64_t>> seen;
    uint64_t count = 0;
    for (const SavedReport& report : reports_) {
      if (!report.json.contains("shards")) continue;
      const Json& shards = report.json["shards"];
      const std::string path = printable(report.path.string());
      const uint64_t own_count = shards.at("count");
      if (count == 0) count = std::min(own_count, kMostShards);
      if (own_count != count)
        throw Error(fmt::format(
            "{} is one of {} shards, unlike the reports before it; merge one run at a time", path,
            own_count));
      for (const uint64_t number : shards.at("numbers")) {
        if (seen[names_.key(report.json["target"]["name"])].insert(number).second) continue;
        throw Error(
            fmt::format("{} repeats shard {}/{}; give each shard once", path, number, count));
      }
    }
    merged_.json.erase("shards");
    if (count == 0) return;
    std::vector<uint64_t> present, missing;
    for (uint64_t number = 1; number <= count; ++number) {
      const auto has_it = [&](const auto& target) { return target.second.contains(number); };
      (std::all_of(seen.begin(), seen.end(), has_it) ? present : missing).push_back(number);
    }
    merged_.json["shards"] = {{"count", count}, {"numbers", present}};
    if (missing.empty() || !all_shards) return;
    merged_.json["problems"].push_back(
        fmt::format("{} {} of {}", kMissing, fmt::join(missing, ", "), count));
  }

  // The smallest case for each id, of those that always fail if there is one.
  std::vector<Sighting> best_sightings() {
    const auto rank = [](const Json& finding) {
      return std::pair(finding.contains("flaky"), finding["input_elements"].get<uint64_t>());
    };
    std::map<std::string, Sighting> best;
    const auto offer = [&](const SavedReport& report, const Json& json) {
      const Finding outline = outline_of(json, position_of(json));
      const Sighting sighting{&report, json, outline};
      Sighting& kept = best.emplace(fault_of(outline), sighting).first->second;
      const Instance worst =
          kept.outline.is_outdone_by(outline.worst.wrongness) ? outline.worst : kept.outline.worst;
      // A condition that one shard has drawn may not hold for what another has met.
      const Json::json_pointer when("/scope/when");
      const bool agree = kept.json.value(when, "") == json.value(when, "");
      if (rank(json) < rank(kept.json)) kept = sighting;
      kept.outline.worst = worst;
      if (!agree && kept.json.contains(when)) kept.json["scope"].erase("when");
    };
    for (const SavedReport& report : reports_) {
      for (const char* list : {"findings", "known"}) {
        for (Json finding : report.json[list]) {
          const std::string level = report.json.value("fail_on", "error");
          if (level != merged_.json.value("fail_on", "error")) finding.emplace("fail_on", level);
          offer(report, with_target(report, std::move(finding)));
        }
      }
    }
    std::vector<Sighting> sightings;
    sightings.reserve(best.size());
    for (auto& entry : best) sightings.push_back(std::move(entry.second));
    return sightings;
  }

  void copy_case(const Sighting& sighting, Json& finding) const {
    const Path source = sighting.report->case_path(sighting.json);
    // A link there must not carry another file into the result.
    if (!sighting.report->case_of(sighting.json)) {
      throw Error(fmt::format("there is no file {}; keep the folder cases beside its report",
                              printable(source.string())));
    }
    finding["case"] = "cases" / add_file(merged_.case_path(finding), read_file(source)).filename();
  }

  void join_findings() {
    const std::vector<Sighting> sightings = best_sightings();
    std::vector<Finding> outlines;
    outlines.reserve(sightings.size());
    for (const Sighting& sighting : sightings) outlines.push_back(sighting.outline);
    Json& json = merged_.json;
    for (const Finding& cause : by_cause(outlines)) {
      const Sighting& sighting =
          *std::find_if(sightings.begin(), sightings.end(),
                        [&](const Sighting& s) { return fault_of(s.outline) == fault_of(cause); });
      Json& finding = json[cause.known == 0 ? "findings" : "known"].emplace_back(sighting.json);
      finding["id"] = cause.id;
      if (finding.contains("worst"))
        finding["worst"] = {{"input", cause.worst.input},
                            {"message", cause.worst.message},
                            {"wrongness", cause.worst.wrongness}};
      copy_case(sighting, finding);
    }
    const size_t errors = count_severity(new_findings(outlines), Severity::error);
    json["summary"].update({{"errors", errors},
                            {"warnings", json["findings"].size() - errors},
                            {"known", json["known"].size()}});
  }

  // An entry is stale only if no part of the whole run met it.
  void join_known_entries() {
    std::set<uint32_t> settled;
    for (const SavedReport& report : reports_) {
      for (const uint32_t number : report.json["matched_entries"]) settled.insert(number);
    }
    merged_.json["matched_entries"] = settled;
    if (!merged_.json["problems"].empty() || merged_.json["summary"].value("interrupted", false))
      return;
    for (const SavedReport& report : reports_) {
      for (const Json& entry : report.json["stale"]) {
        if (settled.insert(entry.at("entry").get<uint32_t>()).second)
          merged_.json["stale"].push_back(entry);
      }
    }
  }

  static constexpr std::string_view kMissing = "missing shards:";

  const std::vector<SavedReport>& reports_;
  TargetNames names_;
  SavedReport merged_;
  std::vector<Json> targets_;
  std::map<std::string, uint32_t> positions_;  // of the kernels in "ops"
};

}  // namespace

SavedReport merge_reports(const std::vector<SavedReport>& reports, const Path& folder,
                          bool all_shards) {
  prepare_folder(folder / "cases", "--out");
  return Merger(reports, folder).run(all_shards);
}

}  // namespace kerf
