#pragma once

#include <cstdint>

#include <span>
#include "judge/verdict.h"
#include "plan/plan.h"

namespace kerf {

// Counters by key, which a worker shares with the processes that it forks.
class Buckets {
 public:
  struct Bucket {
    uint64_t key;
    uint32_t hits;
    uint32_t deaths_in_a_row;
  };

  static constexpr size_t kSize = 4096;
  explicit Buckets(std::span<Bucket> table) : table_(table) {}

  Bucket& operator[](uint64_t key) const;

  // A broken kernel fails by the million, so only the first few failures of a kind are examined,
  // and then ever fewer. The later ones may show a second fault that the first hid.
  bool is_worth_a_look(uint64_t failure_key) const;

  // Cases of a kind that keeps crashing or hanging are skipped, but for ever rarer samples.
  bool is_quarantined(uint64_t input_key) const;

 private:
  std::span<Bucket> table_;
};

// Alike for inputs that probably take the same path.
uint64_t input_key(const Kernel& kernel, const Case& c);

}  // namespace kerf
