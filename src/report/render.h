#pragma once

#include <string>

#include "report/saved_report.h"

// A report for other programs and for people. Whatever came from a target stays text in each.
namespace kerf {

std::string render_junit(const SavedReport& report);
std::string render_sarif(const SavedReport& report);
std::string render_markdown(const SavedReport& report);
// One page that loads nothing and runs nothing.
std::string render_html(const SavedReport& report);

// Whether one of those has written this.
bool is_rendered_report(std::string_view contents);
bool is_rendered_sarif(std::string_view contents);

// For the text and the attributes of XML and HTML.
std::string markup_escaped(std::string_view text);

}  // namespace kerf
