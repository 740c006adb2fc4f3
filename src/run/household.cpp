#include "run/household.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "run/process.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

// A look at the household reads a file for each of its threads, so it is not taken more often.
constexpr double kShortestInterval = 0.008;
constexpr double kMemoryInterval = 0.03;

pid_t head = getpid();
uint64_t limit = kDefaultMemoryLimit;

struct Stat {
  char state = '?';
  pid_t parent = 0;
};

Stat stat_in(const fs::path& folder) {
  std::string line;
  std::getline(std::ifstream(folder / "stat"), line);
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string::npos || name_end + 4 >= line.size()) return {};
  return {line[name_end + 2], static_cast<pid_t>(std::strtol(&line[name_end + 4], nullptr, 10))};
}

fs::path folder_of(pid_t pid) { return fmt::format("/proc/{}", pid); }

// Its process may end at any moment.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone); !gone && entry != fs::end(entry);
       entry.increment(gone)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// Below the head, and without the process that asks.
std::vector<pid_t> members() {
  std::vector<pid_t> found = children_of(head);
  for (size_t i = 0; i < found.size(); ++i) {
    const std::vector<pid_t> children = children_of(found[i]);
    found.insert(found.end(), children.begin(), children.end());
  }
  std::erase(found, getpid());
  return found;
}

// Running, or waiting for a core or a disk.
bool is_busy(const fs::path& thread) {
  const char state = stat_in(thread).state;
  return state == 'R' || state == 'D';
}

bool has_busy_thread(pid_t pid) {
  const std::vector<fs::path> threads = entries_of(folder_of(pid) / "task");
  return std::any_of(threads.begin(), threads.end(), is_busy);
}

uint64_t own_memory_of(pid_t pid) {
  uint64_t mapped = 0, resident = 0, shared = 0;
  std::ifstream(folder_of(pid) / "statm") >> mapped >> resident >> shared;
  return (resident - std::min(shared, resident)) * getpagesize();
}

}  // namespace

void found_household() { head = getpid(); }

uint64_t memory_limit() { return limit; }
void set_memory_limit(uint64_t bytes) { limit = bytes; }

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  // Linux can be built without these lists.
  static const bool has_lists = access("/proc/thread-self/children", R_OK) == 0;
  for (const fs::path& entry : entries_of(has_lists ? folder_of(parent) / "task" : "/proc")) {
    if (has_lists) {
      std::ifstream list(entry / "children");
      for (pid_t child = 0; list >> child;) children.push_back(child);
    } else if (const auto pid = std::strtol(entry.filename().c_str(), nullptr, 10);
               pid > 0 && stat_in(entry).parent == parent) {
      children.push_back(static_cast<pid_t>(pid));
    }
  }
  return children;
}

double cpu_seconds_of(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

double Stopwatch::read() {
  const double now = now_seconds(), cpu = cpu_seconds_of(pid_), passed = now - last_read_;
  // Many threads' CPU time must not add up to more than has passed.
  double spent = std::min(cpu - last_cpu_, passed);
  double household_cpu = -1;
  if (last_read_ < 0) {
    elapsed_ = spent = 0;
  } else if (!is_busy(folder_of(pid_))) {
    if (passed < kShortestInterval) return elapsed_;
    const std::vector<pid_t> all = members();
    household_cpu = 0;
    for (const pid_t member : all) household_cpu += cpu_seconds_of(member);
    if (std::none_of(all.begin(), all.end(), has_busy_thread)) {
      // A long gap between readings means that this process was held up too.
      spent = std::min(passed, 0.1);
    } else if (last_household_cpu_ >= 0) {
      spent = std::min(household_cpu - last_household_cpu_, passed);
    }
  }
  elapsed_ += std::max(spent, 0.0);
  last_read_ = now;
  last_cpu_ = cpu;
  last_household_cpu_ = household_cpu;
  return elapsed_;
}

uint64_t MemoryGauge::read() {
  const double now = now_seconds();
  if (last_read_ < 0) last_read_ = now;
  if (now - last_read_ < (least_ == UINT64_MAX ? kShortestInterval : kMemoryInterval))
    return growth_;
  uint64_t memory = 0;
  for (const pid_t member : members()) memory += own_memory_of(member);
  last_read_ = now;
  least_ = std::min(least_, memory);
  return growth_ = memory - least_;
}

void MemoryGauge::reset() { *this = {}; }

Pause::Pause(pid_t pid) : stopped_(members()) {
  std::erase_if(stopped_, [&](pid_t member) { return member != pid && !has_busy_thread(member); });
  for (const pid_t member : stopped_) kill(member, SIGSTOP);
}

Pause::~Pause() {
  for (const pid_t member : stopped_) kill(member, SIGCONT);
}

}  // namespace kerf
