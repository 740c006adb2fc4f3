#include <fmt/format.h>

#include <map>
#include <set>

#include "frontend/lookup.h"
#include "numeric/number_text.h"
#include "report/coverage_text.h"
#include "report/plots.h"
#include "report/render.h"
#include "report/summary_text.h"
#include "store/run_result.h"

namespace kerf {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; background: #fff; max-width: 72em; margin: 2em auto; padding: 0 1em }
h1, h3, pre, th { overflow-wrap: anywhere }
h3, pre, .tensor { font-family: ui-monospace, monospace }
h3 { font-size: 15px; margin: 0 } h4 { margin: .8em 0 .2em }
pre { white-space: pre-wrap; font-size: 13px }
table { border-collapse: collapse } td, th { border: 1px solid #d5dae1; padding: .15em .6em; text-align: right }
th { font-weight: 500; background: #f4f6f8 } th[scope=row] { text-align: left }
section { border-left: 4px solid #b42318; padding: .2em 0 .2em 1em; margin: 1.6em 0 }
section.warning { border-color: #b7791f } section.known { border-color: #667085 }
td.clean { background: #e3f4e7 } td.warning { background: #fdf0cf } td.known { background: #e6e9ee }
td.thin { background: repeating-linear-gradient(135deg, #fff, #fff 5px, #fbd9b5 5px, #fbd9b5 10px) }
td.error, td.wrong, .caveat { background: #fde0dc; color: #8a1c12; font-weight: 600 } td a { color: inherit }
.caveat { padding: .4em .8em } .scroll { overflow-x: auto } .tensor { font-size: 13px; white-space: nowrap }
.tensor small { display: block; font-weight: 400; color: #4b5565 } .note { color: #4b5565 }
svg { width: 530px; max-width: 100%; font-size: 11px; fill: #4b5565 } line { stroke: #e6e9ee } .axis { stroke: #98a2b3 }
.limit { stroke: #b42318; stroke-dasharray: 4 3 } svg .right { fill: #2f6fb3 } svg .wrong { fill: #b42318 }
</style>
)";

constexpr int64_t kWidestRow = 16;

std::string text_at(const Json& object, const char* key) {
  return markup_escaped(object.value(key, ""));
}

// The findings and the known ones, in the order of their anchors.
std::vector<const Json*> all_findings(const SavedReport& report) {
  std::vector<const Json*> all;
  for (const char* list : {"findings", "known"}) {
    for (const Json& finding : report.json[list]) all.push_back(&finding);
  }
  return all;
}

std::string style_of(const Json& finding) {
  if (finding.contains("entry")) return "known";
  return finding["severity"] == "error" ? "error" : "warning";
}

std::string grid_cell(const Json& entry, const std::vector<const Json*>& findings) {
  std::string style, links;
  for (size_t i = 0; i < findings.size(); ++i) {
    if (!is_same_kernel(entry, *findings[i])) continue;
    links += fmt::format(R"({}<a href="#finding-{}">{}</a>)", style.empty() ? "" : ", ", i + 1,
                         text_at(*findings[i], "check"));
    if (style.empty()) style = style_of(*findings[i]);
  }
  const std::string title =
      fmt::format("{}; worst error {} of its bound", counted(entry["cases"], "case"),
                  rounded_text(entry["worst_ratio"], 2));
  if (style.empty() && entry["standing"] == "lacking") return "<td>unsupported</td>";
  if (entry.contains("lacks")) {
    return fmt::format(R"(<td class="thin" title="{}">{}{}{}</td>)", text_at(entry, "lacks"),
                       text_at(entry, "standing"), links.empty() ? "" : ", ", links);
  }
  const Json& nonempty = entry["nonempty"];
  if (style.empty()) {
    links = fmt::format("{:.0f}%", std::floor(100 * nonempty.value("judged", 0.0) /
                                              std::max(1.0, nonempty.value("cases", 0.0))));
  }
  return fmt::format(R"(<td class="{}" title="{}">{}</td>)", style.empty() ? "clean" : style, title,
                     links);
}

std::string row_name(const SavedReport& report, const Json& entry) {
  std::string name = entry["op"];
  if (entry.contains("target") || entry.contains("side"))
    return name + " in " + report.place_of(entry) +
           (entry.contains("side") ? " (" + entry.value("side", "") + ")" : "");
  return entry["kernel"] == name ? name : name + ": " + entry.value("kernel", "");
}

std::string grid(const SavedReport& report) {
  const std::vector<const Json*> findings = all_findings(report);
  std::set<DType> dtypes;
  std::map<std::string, std::map<DType, std::string>> rows;
  for (const Json& entry : report.json["ops"]) {
    const DType dtype = *dtypes.insert(parse_dtype(entry.value("dtype", ""))).first;
    rows[row_name(report, entry)][dtype] = grid_cell(entry, findings);
  }
  std::string html =
      R"(<h2>Kernels</h2><p class="note">A green cell gives the share of cases that were judged, and a striped one was not checked enough. Red is an error, yellow a warning, and grey a known finding.</p><div class="scroll"><table><tr><th></th>)";
  for (const DType dtype : dtypes) html += fmt::format("<th>{}</th>", name_of(dtype));
  for (auto& [name, cells] : rows) {
    html += fmt::format("</tr>\n<tr><th scope=\"row\">{}</th>", markup_escaped(name));
    for (const DType dtype : dtypes) html += cells.contains(dtype) ? cells[dtype] : "<td></td>";
  }
  return html + "</tr></table></div>\n";
}

// Rows follow the last axis, and each starts with the position of its first element.
std::string tensor_table(const std::string& name, const Shape& shape, int64_t first,
                         const std::vector<std::string>& cells) {
  std::string html = fmt::format(
      R"(<h4>{} <span class="note">{}</span></h4><div class="scroll"><table class="tensor"><tr>)",
      markup_escaped(name), to_text(shape));
  const int64_t length = shape.rank() == 0 ? 1 : std::max<int64_t>(shape[shape.rank() - 1], 1);
  for (int64_t i = first; i < first + std::ssize(cells); ++i) {
    if (i == first || i % length % kWidestRow == 0) {
      html += fmt::format(R"({}<th scope="row">{}</th>)", i == first ? "" : "</tr><tr>",
                          element_name("", shape, i));
    }
    html += cells[i - first];
  }
  html += "</tr></table></div>";
  if (std::ssize(cells) < shape.elements())
    html +=
        fmt::format(R"(<p class="note">{} of {} elements.</p>)", cells.size(), shape.elements());
  return html;
}

std::string input_tables(const SavedCase& saved) {
  constexpr int64_t kMostShown = 256;
  const Case& c = saved.last();
  const Op& op = find_op(c.op);
  std::string html;
  const auto add = [&](const std::string& name, const Tensor& tensor) {
    std::vector<std::string> cells;
    for (int64_t i = 0; i < std::min(tensor.size(), kMostShown); ++i)
      cells.push_back("<td>" + element_text(tensor, i) + "</td>");
    html += tensor_table(name, tensor.shape(), 0, cells);
  };
  for (size_t i = 0; i < op.inputs.size(); ++i) add(op.inputs[i].name, c.operands[i]);
  for (size_t i = 0; i < c.output_grads.size(); ++i)
    add("d" + op.outputs[i].name, c.output_grads[i]);
  return html;
}

std::string result_view(const Json& result) {
  Shape shape;
  for (const int64_t size : result.at("shape")) shape.push_back(size);
  const int64_t first = result.at("first");
  const Json& got = result.at("got");
  if (!shape.within_limits() || first < 0 || first + std::ssize(got) > shape.elements() ||
      got.empty())
    return "";
  const std::set<int64_t> wrong = result.at("wrong");
  const std::string name = result.at("tensor");
  std::vector<std::string> cells;
  std::vector<Mark> marks;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    const bool is_wrong = wrong.contains(first + i);
    const std::string value = got[i], expected = result.at("expected").at(i);
    cells.push_back(fmt::format(R"(<td{}>{}<small>{}</small></td>)",
                                is_wrong ? R"( class="wrong")" : "", markup_escaped(value),
                                markup_escaped(expected)));
    // A NaN or inf out of place has no ratio, and goes to the top.
    const double ratio = magnitude_of(result.at("ratios").at(i));
    marks.push_back({static_cast<double>(i), is_wrong && ratio == 0 ? kInfinity : ratio,
                     element_name(name, shape, first + i) + " = " + value, is_wrong});
  }
  std::string html =
      tensor_table(name + ", with what was expected below each element", shape, first, cells);
  if (marks.size() < 2) return html;
  return html + scatter_plot(marks, {"element", "error / bound", element_name(name, shape, first),
                                     element_name(name, shape, first + std::ssize(got) - 1)});
}

std::string finding_section(const SavedReport& report, const Json& finding, size_t number) {
  const std::string text = report.text_of(finding);
  std::string html = fmt::format("<section id=\"finding-{}\" class=\"{}\"><h3>{}</h3>", number,
                                 style_of(finding), markup_escaped(report.headline(finding)));
  if (finding.contains("entry"))
    html +=
        fmt::format("<p>Known: {} {}</p>", text_at(finding, "reason"), text_at(finding, "link"));
  html += fmt::format("<pre>{}</pre>", markup_escaped(text.substr(text.find('\n') + 1)));
  if (const std::optional<SavedCase> saved = report.case_of(finding)) html += input_tables(*saved);
  if (finding.contains("result")) html += result_view(finding["result"]);
  return html + "</section>\n";
}

std::string ratio_plots(const SavedReport& report) {
  std::vector<Mark> bars, worst;
  const Json counts = report.json["summary"].value("cases_by_ratio", Json::array());
  for (size_t bin = 0; bin < std::min(counts.size(), kNumRatioBins); ++bin) {
    const bool beyond = bin == kNumRatioBins - 1;
    const unsigned divisor = beyond ? 1 : 1U << (kNumRatioBins - 2 - bin);
    bars.push_back({static_cast<double>(bin), counts[bin],
                    beyond         ? "> 1"
                    : divisor == 1 ? "≤ 1"
                                   : fmt::format("≤ 1/{}", divisor),
                    beyond});
  }
  for (const Json& entry : report.json["ops"]) {
    const double ratio = entry["worst_ratio"];
    worst.push_back({static_cast<double>(worst.size()), ratio,
                     row_name(report, entry) + " " + entry.value("dtype", ""), ratio > 1});
  }
  if (worst.empty()) return "";
  return "<h2>Error against bound</h2>" + bar_plot(bars, "cases, by their largest error / bound") +
         scatter_plot(worst, {"each kernel's worst case", "error / bound", worst.front().title,
                              worst.size() > 1 ? worst.back().title : ""}) +
         "\n";
}

// Along x the floats are evenly spaced, so each binade is as wide as the next.
std::string sweep_plot(const Json& sweep) {
  const Json& peaks = sweep.at("peaks");
  const Json& inputs = peaks.at("x");
  std::vector<Mark> marks;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double ulps = magnitude_of(peaks.at("ulps").at(i));
    marks.push_back({static_cast<double>(i), ulps,
                     fmt::format("{} ULP at x = {}", ulps, inputs[i].get<std::string>()),
                     peaks.at("fails").at(i)});
  }
  if (marks.empty()) return "";
  return scatter_plot(marks, {"x, over the floats in order", "worst error in ULP", inputs.front(),
                              inputs.back(), 0.5});
}

std::string sweep_sections(const SavedReport& report) {
  std::string html;
  for (const Json& entry : report.json["ops"]) {
    if (!entry.contains("sweep")) continue;
    const Json& sweep = entry["sweep"];
    html += fmt::format("<h4>{} {}</h4>", markup_escaped(row_name(report, entry)),
                        text_at(entry, "dtype"));
    if (sweep.contains("worst")) {
      html += fmt::format("<p>Of {}, the worst is {} ULP off, at x = {}.</p>",
                          counted(sweep.at("compared"), "input"),
                          rounded_text(magnitude_of(sweep["worst"].at("ulps")), 4),
                          text_at(sweep["worst"], "x"));
    }
    html += sweep_plot(sweep) + "\n";
  }
  if (html.empty()) return "";
  return R"(<h2>Sweeps</h2><p class="note">The line is half an ULP, the most that correct rounding loses.</p>)" +
         html;
}

}  // namespace

std::string render_html(const SavedReport& report) {
  const Json& json = report.json;
  const std::string title = fmt::format("kerf on {} {}", text_at(json["target"], "name"),
                                        text_at(json["target"], "version"));
  std::string html = fmt::format(
      "{0}<title>{1}</title></head><body>\n<h1>{1}</h1><p><b>{4}.</b> {2}. Seed {3}.</p>\n", kHead,
      title, report.summary(), json.value("seed", uint64_t{0}), report.outcome());
  for (const std::string& caveat : report.caveats())
    html += fmt::format(R"(<p class="caveat">Incomplete: {}</p>)", markup_escaped(caveat));
  for (const std::string& line : coverage_lines(report))
    html += fmt::format(R"(<p class="note">{}</p>)", markup_escaped(line));
  for (const Json& entry : json["stale"])
    html += fmt::format("<p>Known {} no longer fails: {}</p>", text_at(entry, "title"),
                        text_at(entry, "reason"));

  for (size_t number = 1; const Json* finding : all_findings(report)) {
    if (number == 1) html += "<h2>Findings</h2>\n";
    html += finding_section(report, *finding, number++);
  }
  return html + grid(report) + ratio_plots(report) + sweep_sections(report) + "</body></html>\n";
}

}  // namespace kerf
