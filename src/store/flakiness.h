#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace kerf {

// How often a case failed when it was given again. All zero if it was not, or never passed.
struct Flakiness {
  uint64_t failed = 0;
  uint64_t of = 0;
  bool in_calls = false;  // otherwise `of` counts processes, which fail at once or not at all

  bool is_flaky() const { return failed > 0 && failed < of; }
  // Of calls or of processes: enough for all but one in 150 to fail at a quarter of this rate.
  uint64_t tries_to_fail() const;
  // "fails in 20 of 204 calls (about 10%)"
  std::string text() const;
};

void describe(auto& wire, Flakiness& f) { wire(f.failed, f.of, f.in_calls); }

nlohmann::ordered_json flakiness_json(const Flakiness& rate);
// Throws Error.
Flakiness parse_flakiness(const nlohmann::ordered_json& json);

}  // namespace kerf
