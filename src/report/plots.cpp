#include "report/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "numeric/number_text.h"
#include "report/render.h"
#include "report/summary_text.h"

namespace kerf {
namespace {

constexpr double kLeft = 64, kRight = 540, kTop = 16, kBottom = 166;

std::string label(double x, double y, std::string_view anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     markup_escaped(text));
}

std::string level(double y, std::string_view style) {
  return fmt::format(R"(<line class="{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", style,
                     kLeft, kRight, y);
}

std::string chart(const std::string& x_label, const std::string& body) {
  return fmt::format(R"(<svg viewBox="0 0 560 206" role="img" aria-label="{}">{}{}{}</svg>)",
                     markup_escaped(x_label), body, level(kBottom, "axis"),
                     label((kLeft + kRight) / 2, kBottom + 34, "middle", x_label));
}

}  // namespace

std::string scatter_plot(const std::vector<Mark>& marks, const Axes& axes) {
  double first = kInfinity, last = -kInfinity, highest = axes.limit;
  for (const Mark& mark : marks) {
    first = std::min(first, mark.x);
    last = std::max(last, mark.x);
    if (std::isfinite(mark.y)) highest = std::max(highest, mark.y);
  }
  const double floor = std::floor(std::log10(axes.limit)) - 2,
               ceiling = std::min(std::floor(std::log10(highest)) + 1, floor + 12);
  const auto height = [&](double y) {
    return kBottom - (kBottom - kTop) *
                         (std::clamp(std::log10(std::max(y, 1e-300)), floor, ceiling) - floor) /
                         (ceiling - floor);
  };
  std::string body;
  const int step = ceiling - floor > 6 ? 2 : 1;
  for (auto decade = static_cast<int>(floor); decade <= ceiling; decade += step) {
    const double value = std::pow(10.0, decade);
    body += level(height(value), "grid") +
            label(kLeft - 6, height(value) + 4, "end",
                  (decade == floor ? "≤ " : "") + rounded_text(value, 4));
  }
  body += level(height(axes.limit), "limit");
  for (const Mark& mark : marks) {
    const double share = last > first ? (mark.x - first) / (last - first) : 0.5;
    body += fmt::format(
        R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3"><title>{}</title></circle>)",
        mark.wrong ? "wrong" : "right", kLeft + 8 + share * (kRight - kLeft - 16), height(mark.y),
        markup_escaped(mark.title));
  }
  body += label(kLeft, kBottom + 16, "start", axes.x_first) +
          label(kRight, kBottom + 16, "end", axes.x_last);
  body += fmt::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                      label(-(kTop + kBottom) / 2, 10, "middle", axes.y_label));
  return chart(axes.x_label, body);
}

std::string bar_plot(const std::vector<Mark>& marks, const std::string& x_label) {
  double highest = 1;
  for (const Mark& mark : marks) highest = std::max(highest, mark.y);
  const double width = (kRight - kLeft) / static_cast<double>(std::max<size_t>(marks.size(), 1));
  std::string body;
  for (const Mark& mark : marks) {
    const double left = kLeft + mark.x * width, height = (kBottom - kTop) * mark.y / highest;
    const std::string count = counted(static_cast<uint64_t>(mark.y), "");
    body +=
        fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                    mark.wrong ? "wrong" : "right", left + 3, kBottom - height, width - 6, height);
    body +=
        label(left + width / 2, kBottom - height - 4, "middle", count.substr(0, count.find(' ')));
    body += label(left + width / 2, kBottom + 16, "middle", mark.title);
  }
  return chart(x_label, body);
}

}  // namespace kerf
