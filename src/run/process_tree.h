#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

// A process tree is a process that calls on a target, and all below it. A call's work may be done
// anywhere in there: in a thread, in an adapter, or in a compiler that the adapter runs.
namespace kerf {

// Makes this process the head of one, for itself and its forks. The program starts as a head.
void become_tree_root();

// What one call may add to a process tree's memory, in bytes.
constexpr uint64_t kDefaultMemoryLimit = uint64_t{4} << 30U;
uint64_t memory_limit();
void set_memory_limit(uint64_t bytes);
// What many calls may add, before their process is replaced.
inline uint64_t leak_limit() { return memory_limit() / 4; }

// `proc` is where the system lists its processes.
std::vector<pid_t> children_of(pid_t parent, const std::string& proc = "/proc");
std::vector<pid_t> descendants_of(pid_t ancestor);
// Whether it has let go of its memory, its files and its locks.
bool is_gone(pid_t pid);
// The processes that are there now belong to the target. A later program is one that a call runs.
void note_residents();
double cpu_seconds_of(pid_t pid);

// Measures how long a process has been at something: the CPU time that went into it, plus the time
// in which nothing could run. Waiting for a core or a disk does not count, so a loaded machine does
// not look like a hang. While a program that the call runs is busy, as a compiler is, time counts a
// tenth.
class Stopwatch {
 public:
  explicit Stopwatch(pid_t pid) : pid_(pid) {}

  // Call it now and then. It counts from the first call after a reset.
  double read();
  void reset() { last_read_ = -1; }

 private:
  pid_t pid_;
  double last_read_ = -1, last_cpu_ = 0, elapsed_ = 0;
  double last_tree_cpu_ = -1;  // if the last reading took it
};

// Measures by how much the process tree's memory has grown. Mapped files do not count.
class MemoryGauge {
 public:
  // Call it now and then. It counts from the least that it has read since a reset.
  uint64_t read();
  void reset();

 private:
  double last_read_ = -1;
  uint64_t least_ = UINT64_MAX, growth_ = 0;
};

}  // namespace kerf
