#include "run/sanitizer_report.h"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "numeric/error.h"

namespace kerf {
namespace {

constexpr off_t kLongestReport = 1 << 16;
constexpr size_t kLongestLine = 400;
constexpr size_t kMostFrames = 6;

std::vector<std::string> last_lines(const Descriptor& log) {
  const off_t size = std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0);
  std::string text(std::min(size, kLongestReport), '\0');
  if (pread(log.get(), text.data(), text.size(), size - std::ssize(text)) <= 0) return {};
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream >> std::ws, line);) {
    line.erase(std::min(line.find(" (BuildId:"), line.find_last_not_of(' ') + 1));
    lines.push_back(printable(line.substr(0, kLongestLine)));
  }
  return lines;
}

bool contains(const std::string& line, const char* part) {
  return line.find(part) != std::string::npos;
}

bool is_callers_frame(const std::string& line) {
  // addr2line names libffi's inner functions after whichever symbol is nearest.
  return contains(line, "kerf::") || contains(line, "ffi_call") ||
         (contains(line, " in ffi_") && line.ends_with('?'));
}

// Without addresses, which change from run to run, and without kerf's own frames.
std::vector<std::string> first_stack(const std::vector<std::string>& lines) {
  std::vector<std::string> frames;
  for (const std::string& line : lines) {
    const size_t name = line.find(" in ");
    if (line.starts_with('#') && name != std::string::npos && !is_callers_frame(line) &&
        frames.size() < kMostFrames) {
      frames.push_back(line.substr(name + 1));
    } else if (!frames.empty()) {
      break;
    }
  }
  return frames;
}

}  // namespace

std::optional<Outcome> sanitizer_outcome(const Descriptor& log) {
  constexpr std::string_view kLabel = "SUMMARY: ";
  const std::vector<std::string> lines = last_lines(log);
  const auto summary = std::find_if(lines.rbegin(), lines.rend(), [&](const std::string& line) {
    return line.starts_with(kLabel) && contains(line, "Sanitizer: ");
  });
  if (summary == lines.rend()) return std::nullopt;

  Outcome outcome{.status = Status::crashed, .message = summary->substr(kLabel.size())};
  std::string tool;
  std::istringstream(outcome.message) >> tool >> outcome.symptom;
  if (tool != "AddressSanitizer:") {
    const auto cause = std::find_if(summary, lines.rend(), [](const std::string& line) {
      return contains(line, "runtime error: ");
    });
    if (cause != lines.rend()) outcome.detail = {cause->substr(cause->find("runtime error: "))};
    return outcome;
  }
  outcome.status = Status::stray_access;
  outcome.detail = first_stack(lines);
  // These are GuardedBuffer's canaries, so it is the fault that a guard page would show.
  if (outcome.symptom == "use-after-poison") {
    outcome.symptom = "outside";
    outcome.message = "touches memory beside a tensor or between its rows: " + outcome.message;
  }
  return outcome;
}

}  // namespace kerf
