#include "run/coverage.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace kerf {
namespace {

constexpr size_t kBlockCounters = 8192;
constexpr size_t kFeatureCounters = 1024;

// libFuzzer treats this section as more coverage.
alignas(64) __attribute__((section("__libfuzzer_extra_counters"),
                           used)) uint8_t extra_counters[kBlockCounters + kFeatureCounters];

std::vector<std::span<uint8_t>>& counter_regions() {
  static std::vector<std::span<uint8_t>> regions = {{extra_counters, kBlockCounters}};
  return regions;
}

void count_block(uint64_t identity) {
  uint8_t& counter = extra_counters[(identity * 0x9e3779b97f4a7c15 >> 32U) % kBlockCounters];
  if (counter != UINT8_MAX) ++counter;
}

// Relative to its library, so that where that was loaded makes no difference to the search.
uintptr_t library_offset(const void* code) {
  struct Page {
    uintptr_t number, library_base;
  };
  static thread_local Page pages[256];
  const auto address = reinterpret_cast<uintptr_t>(code);
  Page& page = pages[address / 4096 % std::size(pages)];
  if (page.number != address / 4096) {
    Dl_info library{};
    dladdr(code, &library);
    page = {address / 4096, reinterpret_cast<uintptr_t>(library.dli_fbase)};
  }
  return address - page.library_base;
}

}  // namespace

void clear_coverage() {
  for (const std::span<uint8_t> region : counter_regions()) {
    std::fill(region.begin(), region.end(), 0);
  }
}

std::vector<uint32_t> read_coverage() {
  std::vector<uint32_t> reached;
  uint32_t number = 0;
  for (const std::span<uint8_t> region : counter_regions()) {
    for (const uint8_t counter : region) {
      if (counter != 0) reached.push_back(number);
      ++number;
    }
  }
  return reached;
}

void signal_feature(uint64_t feature) {
  extra_counters[kBlockCounters + (feature * 0x9e3779b97f4a7c15 >> 32U) % kFeatureCounters] = 1;
}

}  // namespace kerf

// The build renames libFuzzer's own versions of these hooks (scripts/cmake/FuzzerRuntime.cmake): it
// ends the process on the callback styles, and does not tell where the counters are.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
extern "C" {

void libfuzzer_8bit_counters_init(uint8_t* start, uint8_t* stop);

void __sanitizer_cov_8bit_counters_init(uint8_t* start, uint8_t* stop) {
  auto& regions = kerf::counter_regions();
  if (regions.back().data() != start) regions.emplace_back(start, stop);
  libfuzzer_8bit_counters_init(start, stop);
}

void __sanitizer_cov_trace_pc() {
  kerf::count_block(kerf::library_offset(__builtin_return_address(0)));
}

void __sanitizer_cov_trace_pc_guard_init(uint32_t* start, uint32_t* stop) {
  static uint32_t count = 0;
  for (uint32_t* guard = start; guard < stop && *guard == 0; ++guard) *guard = ++count;
}

void __sanitizer_cov_trace_pc_guard(uint32_t* guard) { kerf::count_block(*guard); }

// gcc's trace-cmp also reports floats, which libFuzzer has no hooks for.
void __sanitizer_cov_trace_cmpf(float /*a*/, float /*b*/) {}
void __sanitizer_cov_trace_cmpd(double /*a*/, double /*b*/) {}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
