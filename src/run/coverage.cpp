#include "run/coverage.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

extern "C" void libfuzzer_8bit_counters_init(uint8_t* start, uint8_t* stop);

namespace kerf {
namespace {

constexpr size_t kBlockCounters = 8192;
constexpr size_t kFeatureCounters = 512;

// libFuzzer treats this section as more coverage.
alignas(64) __attribute__((section("__libfuzzer_extra_counters"),
                           used)) uint8_t feature_counters[kFeatureCounters];
// For instrumentation that calls back and has no counters of its own.
alignas(64) uint8_t block_counters[kBlockCounters];

std::vector<std::span<uint8_t>>& counter_regions() {
  static std::vector<std::span<uint8_t>> regions = {{block_counters, kBlockCounters}};
  return regions;
}

void add_hits(std::span<const uint8_t> counters, uint32_t first, Recycled<Hit>& hits) {
  // Nearly all are zero.
  constexpr size_t kStride = 64;
  for (size_t start = 0; start < counters.size(); start += kStride) {
    uint64_t words[kStride / 8] = {};
    if (start + kStride <= counters.size()) {
      std::memcpy(words, &counters[start], kStride);
    } else {
      std::memcpy(words, &counters[start], counters.size() - start);
    }
    if (std::accumulate(words, std::end(words), uint64_t{0}, std::bit_or()) == 0) continue;
    for (size_t word = 0; word < std::size(words); ++word) {
      for (uint64_t rest = words[word]; rest != 0;) {
        const unsigned byte = std::countr_zero(rest) / 8;
        const size_t i = start + 8 * word + byte;
        hits.push_back({static_cast<uint32_t>(first + i), counters[i]});
        rest &= ~(uint64_t{0xff} << 8 * byte);
      }
    }
  }
}

bool counts_blocks = false;

void count_block(uint64_t identity) {
  counts_blocks = true;
  uint8_t& counter = block_counters[(identity * 0x9e3779b97f4a7c15 >> 32U) % kBlockCounters];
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

Recycled<Hit> read_hits() {
  Recycled<Hit> hits;
  hits.reserve(256);
  uint32_t first = 0;
  for (const std::span<uint8_t> region : counter_regions()) {
    if (counts_blocks || region.data() != block_counters) add_hits(region, first, hits);
    first += region.size();
  }
  return hits;
}

std::vector<uint32_t> read_coverage() {
  std::vector<uint32_t> reached;
  for (const Hit& hit : read_hits()) reached.push_back(hit.counter);
  return reached;
}

void show_blocks_to_libfuzzer() {
  static bool shown = false;
  if (counts_blocks && !std::exchange(shown, true))
    libfuzzer_8bit_counters_init(std::begin(block_counters), std::end(block_counters));
}

void signal_feature(uint64_t feature) {
  feature_counters[(feature * 0x9e3779b97f4a7c15 >> 32U) % kFeatureCounters] = 1;
}

}  // namespace kerf

// The build renames libFuzzer's own versions of these hooks (scripts/cmake/FuzzerRuntime.cmake): it
// ends the process on the callback styles, and does not tell where the counters are.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
extern "C" {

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

// libFuzzer notes these operands for its mutator of bytes, which never runs here, and that would
// double the time of a kernel's loops. gcc also reports floats, which libFuzzer has no hooks for.
#define KERF_IGNORE(hook, Operand) \
  void __sanitizer_cov_trace_##hook(Operand, Operand) {}
KERF_IGNORE(cmp1, uint8_t)
KERF_IGNORE(cmp2, uint16_t)
KERF_IGNORE(cmp4, uint32_t)
KERF_IGNORE(cmp8, uint64_t)
KERF_IGNORE(const_cmp1, uint8_t)
KERF_IGNORE(const_cmp2, uint16_t)
KERF_IGNORE(const_cmp4, uint32_t)
KERF_IGNORE(const_cmp8, uint64_t)
KERF_IGNORE(cmpf, float)
KERF_IGNORE(cmpd, double)
void __sanitizer_cov_trace_switch(uint64_t /*value*/, uint64_t* /*cases*/) {}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
