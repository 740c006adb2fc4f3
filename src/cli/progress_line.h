#pragma once

#include <string>

#include "search/worker.h"
#include "store/run_result.h"

namespace kerf {

// On standard error: one line that is redrawn on a terminal, and a plain line now and then in a
// log.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void update(const RunResult& result, double share_done, Activity activity);
  // A line that stays.
  void say(const std::string& line);

 private:
  void erase();

  bool live_;
  bool drawn_ = false;
  double start_;
  double next_update_ = 0;  // since the start
};

}  // namespace kerf
