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

std::string style_of(const reported::Finding& finding) {
  if (finding.is_known()) return "known";
  return finding.is_error() ? "error" : "warning";
}

std::string grid_cell(const reported::Kernel& entry, const FindingIndex& index) {
  std::string style, links;
  for (const auto& [finding, number] : index.of(entry)) {
    links += fmt::format(R"({}<a href="#finding-{}">{}</a>)", style.empty() ? "" : ", ", number,
                         markup_escaped(finding->check));
    if (style.empty()) style = style_of(*finding);
  }
  const std::string title =
      fmt::format("{}; worst error {} of its bound", counted(entry.cases, "case"),
                  rounded_text(entry.worst_ratio, 2));
  if (style.empty() && entry.standing == "lacking") return "<td>unsupported</td>";
  if (!entry.lacks.empty()) {
    return fmt::format(R"(<td class="thin" title="{}">{}{}{}</td>)", markup_escaped(entry.lacks),
                       markup_escaped(entry.standing), links.empty() ? "" : ", ", links);
  }
  const reported::Share& nonempty = entry.nonempty;
  if (style.empty()) {
    links = fmt::format("{:.0f}%", std::floor(100 * nonempty.judged /
                                              std::max(1.0, static_cast<double>(nonempty.cases))));
  }
  return fmt::format(R"(<td class="{}" title="{}">{}</td>)", style.empty() ? "clean" : style, title,
                     links);
}

std::string row_name(const SavedReport& report, const reported::Kernel& entry) {
  const std::string& name = entry.op;
  if (!entry.target.empty() || !entry.side.empty())
    return name + " in " + report.place_of(entry) +
           (entry.side.empty() ? "" : " (" + entry.side + ")");
  return entry.kernel == name ? name : name + ": " + entry.kernel;
}

std::string grid(const SavedReport& report) {
  const FindingIndex index(report);
  std::set<DType> dtypes;
  std::map<std::string, std::map<DType, std::string>> rows;
  for (const reported::Kernel& entry : report.ops) {
    const DType dtype = *dtypes.insert(parse_dtype(entry.dtype)).first;
    rows[row_name(report, entry)][dtype] = grid_cell(entry, index);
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

std::string result_view(const reported::Result& result) {
  Shape shape;
  for (const uint64_t size : result.shape) shape.push_back(static_cast<int64_t>(size));
  const auto first = static_cast<int64_t>(result.first);
  const std::vector<std::string>& got = result.got;
  if (!shape.within_limits() || first + std::ssize(got) > shape.elements() || got.empty())
    return "";
  const std::set<uint64_t> wrong(result.wrong.begin(), result.wrong.end());
  const std::string& name = result.tensor;
  std::vector<std::string> cells;
  std::vector<Mark> marks;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    const bool is_wrong = wrong.contains(first + i);
    const std::string &value = got[i], &expected = result.expected[i];
    cells.push_back(fmt::format(R"(<td{}>{}<small>{}</small></td>)",
                                is_wrong ? R"( class="wrong")" : "", markup_escaped(value),
                                markup_escaped(expected)));
    // A NaN or inf out of place has no ratio, and goes to the top.
    const double ratio = result.ratios[i].value;
    marks.push_back({static_cast<double>(i), is_wrong && ratio == 0 ? kInfinity : ratio,
                     element_name(name, shape, first + i) + " = " + value, is_wrong});
  }
  std::string html =
      tensor_table(name + ", with what was expected below each element", shape, first, cells);
  if (marks.size() < 2) return html;
  return html + scatter_plot(marks, {"element", "error / bound", element_name(name, shape, first),
                                     element_name(name, shape, first + std::ssize(got) - 1)});
}

std::string finding_section(const SavedReport& report, const reported::Finding& finding,
                            size_t number) {
  const std::string text = report.text_of(finding);
  std::string html = fmt::format("<section id=\"finding-{}\" class=\"{}\"><h3>{}</h3>", number,
                                 style_of(finding), markup_escaped(report.headline(finding)));
  if (finding.is_known())
    html += fmt::format("<p>Known: {} {}</p>", markup_escaped(finding.reason),
                        markup_escaped(finding.link));
  html += fmt::format("<pre>{}</pre>", markup_escaped(text.substr(text.find('\n') + 1)));
  if (const std::optional<SavedCase> saved = report.case_of(finding)) html += input_tables(*saved);
  if (finding.result) html += result_view(*finding.result);
  return html + "</section>\n";
}

std::string ratio_plots(const SavedReport& report) {
  std::vector<Mark> bars, worst;
  const std::vector<uint64_t>& counts = report.summary.cases_by_ratio;
  for (size_t bin = 0; bin < std::min(counts.size(), kNumRatioBins); ++bin) {
    const bool beyond = bin == kNumRatioBins - 1;
    const unsigned divisor = beyond ? 1 : 1U << (kNumRatioBins - 2 - bin);
    bars.push_back({static_cast<double>(bin), static_cast<double>(counts[bin]),
                    beyond         ? "> 1"
                    : divisor == 1 ? "≤ 1"
                                   : fmt::format("≤ 1/{}", divisor),
                    beyond});
  }
  for (const reported::Kernel& entry : report.ops) {
    const double ratio = entry.worst_ratio;
    worst.push_back({static_cast<double>(worst.size()), ratio,
                     row_name(report, entry) + " " + entry.dtype, ratio > 1});
  }
  if (worst.empty()) return "";
  return "<h2>Error against bound</h2>" + bar_plot(bars, "cases, by their largest error / bound") +
         scatter_plot(worst, {"each kernel's worst case", "error / bound", worst.front().title,
                              worst.size() > 1 ? worst.back().title : ""}) +
         "\n";
}

// Along x the floats are evenly spaced, so each binade is as wide as the next.
std::string sweep_plot(const reported::Sweep::Peaks& peaks) {
  const std::vector<std::string>& inputs = peaks.x;
  std::vector<Mark> marks;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double ulps = peaks.ulps[i].value;
    marks.push_back({static_cast<double>(i), ulps, fmt::format("{} ULP at x = {}", ulps, inputs[i]),
                     peaks.fails[i]});
  }
  if (marks.empty()) return "";
  return scatter_plot(marks, {"x, over the floats in order", "worst error in ULP", inputs.front(),
                              inputs.back(), 0.5});
}

std::string sweep_sections(const SavedReport& report) {
  std::string html;
  for (const reported::Kernel& entry : report.ops) {
    if (!entry.sweep) continue;
    const reported::Sweep& sweep = *entry.sweep;
    html += fmt::format("<h4>{} {}</h4>", markup_escaped(row_name(report, entry)),
                        markup_escaped(entry.dtype));
    if (sweep.worst) {
      html += fmt::format("<p>Of {}, the worst is {} ULP off, at x = {}.</p>",
                          counted(sweep.compared, "input"),
                          rounded_text(sweep.worst->ulps.value, 4), markup_escaped(sweep.worst->x));
    }
    html += sweep_plot(sweep.peaks) + "\n";
  }
  if (html.empty()) return "";
  return R"(<h2>Sweeps</h2><p class="note">The line is half an ULP, the most that correct rounding loses.</p>)" +
         html;
}

}  // namespace

std::string render_html(const SavedReport& report) {
  const std::string title = fmt::format("kerf on {} {}", markup_escaped(report.target.name),
                                        markup_escaped(report.target.version));
  std::string html = fmt::format(
      "{0}<title>{1}</title></head><body>\n<h1>{1}</h1><p><b>{4}.</b> {2}. Seed {3}.</p>\n", kHead,
      title, report.summary_line(), report.seed, report.outcome());
  for (const std::string& caveat : report.caveats())
    html += fmt::format(R"(<p class="caveat">Incomplete: {}</p>)", markup_escaped(caveat));
  for (const std::string& line : coverage_lines(report))
    html += fmt::format(R"(<p class="note">{}</p>)", markup_escaped(line));
  for (const reported::StaleEntry& entry : report.stale)
    html += fmt::format("<p>Known {} no longer fails: {}</p>", markup_escaped(entry.title),
                        markup_escaped(entry.reason));

  for (size_t number = 1; const reported::Finding* finding : report.all_findings()) {
    if (number == 1) html += "<h2>Findings</h2>\n";
    html += finding_section(report, *finding, number++);
  }
  return html + grid(report) + ratio_plots(report) + sweep_sections(report) + "</body></html>\n";
}

}  // namespace kerf
