#include "report/coverage_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "numeric/error.h"
#include "report/summary_text.h"

namespace kerf {
namespace {

constexpr size_t kMostSizesNamed = 6;

std::string name_in(const Json& entry) {
  return printable(entry.value("kernel", "") + " " + entry.value("dtype", ""));
}

std::string sizes_line(const Json& ops) {
  Json largest = Json::object();
  uint64_t elements = 0, longest = 0;
  for (const Json& entry : ops) {
    elements = std::max(elements, entry.value("most_elements", uint64_t{0}));
    const Json sizes = entry.value("largest", Json::object());
    for (const auto& size : sizes.items()) {
      largest[size.key()] =
          std::max<uint64_t>(largest.value(size.key(), uint64_t{0}), size.value());
      longest = std::max<uint64_t>(longest, size.value());
    }
  }
  if (elements == 0) return "";
  std::vector<std::string> parts;
  for (const auto& size : largest.items())
    parts.push_back(fmt::format("{} = {}", printable(size.key()), grouped(size.value())));
  if (parts.size() > kMostSizesNamed) parts = {"an axis of " + grouped(longest)};
  return fmt::format("largest judged: {}{}{} in one case", fmt::join(parts, ", "),
                     parts.empty() ? "" : "; ", counted(elements, "input element"));
}

std::string gradients_line(const Json& ops) {
  uint64_t judged = 0, absent = 0, declined = 0;
  std::vector<std::string> unanswered;
  for (const Json& entry : ops) {
    if (!entry.contains("has_backward") || entry.value("compared", 0.0) == 0) continue;
    if (entry.value("gradient_cases", 0.0) > 0) {
      ++judged;
      declined += entry.value("gradients_declined", uint64_t{0});
    } else if (entry["has_backward"] == true) {
      unanswered.push_back(name_in(entry));
    } else {
      ++absent;
    }
  }
  std::vector<std::string> parts;
  if (judged > 0)
    parts.push_back(ops.size() == 1 ? "judged" : "judged in " + counted(judged, "kernel"));
  if (declined > 0) parts.push_back(counted(declined, "case") + " got none");
  if (absent > 0) {
    parts.push_back(ops.size() == 1 ? "not judged, since there is no backward pass"
                                    : counted(absent, "kernel") + " with no backward pass");
  }
  if (!unanswered.empty()) parts.push_back("none was compared in " + some_of(unanswered));
  return parts.empty() ? "" : fmt::format("gradients: {}", fmt::join(parts, "; "));
}

std::string fixed_line(const Json& ops) {
  std::vector<std::string> things;
  std::map<std::string, size_t> kernels;
  for (const Json& entry : ops) {
    for (const std::string& thing : entry.value("held_fixed", std::vector<std::string>())) {
      if (kernels[thing]++ == 0) things.push_back(thing);
    }
  }
  std::ranges::sort(things, {}, [&](const std::string& thing) {
    return std::pair(ops.size() - kernels[thing], thing);
  });
  for (std::string& thing : things) {
    const size_t count = kernels[thing];
    thing = printable(thing) + (count == ops.size() ? "" : " in " + counted(count, "kernel"));
  }
  return things.empty() ? "" : "held fixed: " + some_of(things);
}

}  // namespace

std::vector<std::string> coverage_lines(const SavedReport& report) {
  const Json& ops = report.json["ops"];
  if (!ops.empty() && ops[0].contains("sweep")) return {};
  std::vector<std::string> lines = {sizes_line(ops), gradients_line(ops), fixed_line(ops)};
  std::erase(lines, "");
  return lines;
}

}  // namespace kerf
