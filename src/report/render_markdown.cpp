#include <fmt/format.h>

#include "numeric/error.h"
#include "report/coverage_text.h"
#include "report/render.h"

// Foreign text only stands in code spans and blocks, where nothing is a link, a tag or a mention.
namespace kerf {
namespace {

std::string fence_for(std::string_view text, size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string code(const std::string& foreign) {
  const std::string text = printable(foreign), fence = fence_for(text, 1);
  const std::string padding = fence.size() > 1 || text.empty() ? " " : "";
  return fence + padding + text + padding + fence;
}

std::string block(const std::string& text) {
  return fmt::format("{0}\n{1}{0}\n", fence_for(text, 3), text);
}

}  // namespace

std::string render_markdown(const SavedReport& report) {
  const std::string& version = report.target.version;
  std::string text =
      fmt::format("## kerf on {}{}\n\n**{}.** {}. Seed {}.\n", code(report.target.name),
                  version.empty() ? "" : " " + code(version), report.outcome(),
                  report.summary_line(), report.seed);
  for (const std::string& caveat : report.caveats())
    text += fmt::format("\n**Incomplete:** {}\n", code(caveat));
  for (const std::string& line : coverage_lines(report))
    text += fmt::format("\n- {}\n", code(line));
  std::string warnings;
  for (const reported::Finding& finding : report.findings) {
    if (!report.fails(finding)) {
      warnings +=
          fmt::format("- {}: {}\n", code(report.headline(finding)), code(report.worst_of(finding)));
      continue;
    }
    const std::string whole = report.text_of(finding);
    text += fmt::format("\n### {}\n\n{}", code(report.headline(finding)),
                        block(whole.substr(whole.find('\n') + 1)));
  }
  if (!warnings.empty()) text += "\n### Warnings\n\n" + warnings;
  if (!report.known.empty()) text += "\n### Known findings\n\n";
  for (const reported::Finding& finding : report.known) {
    const std::string link = finding.link;
    text += fmt::format("- {}: {}{}\n", code(report.headline(finding)), code(finding.reason),
                        link.empty() ? "" : " " + code(link));
  }
  if (!report.stale.empty()) text += "\n### Known findings that no longer fail\n\n";
  for (const reported::StaleEntry& entry : report.stale)
    text += fmt::format("- {}: {}\n", code(entry.title), code(entry.reason));
  return text;
}

}  // namespace kerf
