#pragma once

#include <algorithm>
#include <cmath>

namespace kerf {

// How the time of something has grown with its amount. All zeros is no measurement yet, so it can
// lie in shared memory.
class Growth {
 public:
  double seconds_for(double amount) const {
    if (amount_ == 0) return 0;
    return seconds_ * std::pow(amount / amount_, amount > amount_ ? exponent_ : 1);
  }

  void note(double amount, double seconds) {
    if (amount < amount_) return;
    if (amount_ == 0) {
      exponent_ = 1.5;
    } else if (amount > 1.5 * amount_ && seconds_ > 0) {
      exponent_ = std::clamp(std::log(seconds / seconds_) / std::log(amount / amount_), 1.0, 3.0);
    }
    amount_ = amount;
    seconds_ = seconds;
  }

 private:
  double amount_, seconds_;  // the largest so far
  double exponent_;
};

// How far one series of large cases has come with a kernel.
struct SeriesProgress {
  Growth calls, judging;
  bool is_closed;  // it has shown an error, which larger cases would only repeat
};

}  // namespace kerf
