#include "cli/progress_line.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "report/summary_text.h"
#include "run/process.h"

namespace kerf {
namespace {

constexpr double kLiveInterval = 0.1;
constexpr double kFirstLogInterval = 5;
constexpr double kLongestLogInterval = 60;

bool on_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar(double share_done) {
  constexpr size_t kWidth = 16;
  const auto done = static_cast<size_t>(share_done * kWidth);
  return fmt::format("{:-<{}} ", std::string(done, '#'), kWidth);
}

std::string amount_text(const Tally& total) {
  const bool sweeps = total.by_engine[static_cast<size_t>(Engine::sweep)] > 0;
  return sweeps ? counted(total.elements, "input") : counted(total.cases, "case");
}

std::string_view activity_text(Activity activity) {
  if (activity == Activity::searching) return "";
  return activity == Activity::shrinking ? "; shrinking" : "; confirming a hang";
}

}  // namespace

ProgressLine::ProgressLine() : live_(on_terminal()), start_(now_seconds()) {
  if (!live_) next_update_ = kFirstLogInterval;
}

void ProgressLine::update(const RunResult& result, double share_done, Activity activity) {
  const double elapsed = now_seconds() - start_;
  if (elapsed < next_update_) return;
  next_update_ = elapsed + (live_ ? kLiveInterval : std::min(elapsed, kLongestLogInterval));
  const std::string line = fmt::format("[{:3.0f}% {:.0f}s] {}{}, {}{}", 100 * share_done, elapsed,
                                       live_ ? bar(share_done) : "", amount_text(result.total()),
                                       findings_count_text(result), activity_text(activity));
  if (!live_) {
    say(line);
    return;
  }
  // A line that wraps cannot be redrawn.
  std::fputs(fmt::format("\r{}\033[K", line.substr(0, terminal_width() - 1)).c_str(), stderr);
  drawn_ = true;
}

void ProgressLine::say(const std::string& line) {
  erase();
  std::fputs((line + "\n").c_str(), stderr);
}

void ProgressLine::erase() {
  if (drawn_) std::fputs("\r\033[K", stderr);
  drawn_ = false;
}

}  // namespace kerf
