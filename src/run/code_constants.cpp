#include "run/code_constants.h"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>

namespace kerf {
namespace {

using Bytes = std::span<const uint8_t>;

#if defined(__x86_64__)
constexpr size_t kMostCode = size_t{32} << 20U;
#else
constexpr size_t kMostCode = 0;
#endif
constexpr size_t kMostHints = 4096;
constexpr int64_t kLongestLength = 1 << 18;

template <class Number>
Number number_at(const uint8_t* address) {
  Number number;
  std::memcpy(&number, address, sizeof number);
  return number;
}

// Text, offsets and halves of wider numbers read as floats too, but seldom as ones of this size.
void add_if_plausible(double value, Hints& hints) {
  if (std::abs(value) >= 0x1p-100 && std::abs(value) <= 0x1p100)
    hints.reals.push_back(std::abs(value));
}

// `at` may be a ModRM byte that addresses memory relative to the next instruction.
void add_loaded(const uint8_t* at, const std::vector<Bytes>& constants, Hints& hints) {
  if ((*at & 0xc7U) != 5) return;
  // An immediate byte may follow the displacement, and constants are aligned.
  const uintptr_t address =
      (reinterpret_cast<uintptr_t>(at) + 5 + number_at<int32_t>(at + 1) + 1) & ~uintptr_t{3};
  for (const Bytes segment : constants) {
    const uintptr_t offset = address - reinterpret_cast<uintptr_t>(segment.data());
    if (offset >= segment.size() || segment.size() - offset < sizeof(double)) continue;
    add_if_plausible(number_at<float>(&segment[offset]), hints);
    if (address % sizeof(double) == 0) add_if_plausible(number_at<double>(&segment[offset]), hints);
  }
}

// `at` may start a comparison of a register with an immediate, which a use of the flags follows.
void add_compared(const uint8_t* at, Hints& hints) {
  const bool any_register = (at[0] == 0x81 || at[0] == 0x83) && at[1] >= 0xf8;
  if (!any_register && at[0] != 0x3d) return;
  const uint8_t* immediate = at + (any_register ? 2 : 1);
  const bool narrow = at[0] == 0x83;
  const uint8_t next = immediate[narrow ? 1 : 4];
  if (next != 0x0f && (next & 0xf0U) != 0x70) return;
  const int32_t value = narrow ? *immediate : number_at<int32_t>(immediate);
  if (value > 1 && value <= kLongestLength) hints.lengths.push_back(value);
  // Maths libraries compare the bits of floats.
  add_if_plausible(std::bit_cast<float>(value), hints);
}

void add_constants(const dl_phdr_info& library, Hints& hints) {
  std::vector<Bytes> code, constants;
  for (const ElfW(Phdr) & header : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (header.p_type != PT_LOAD || (header.p_flags & (PF_R | PF_W)) != PF_R) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const Bytes segment(reinterpret_cast<const uint8_t*>(library.dlpi_addr + header.p_vaddr),
                        header.p_filesz);
    // Some linkers put the constants with the code.
    constants.push_back(segment);
    if ((header.p_flags & PF_X) != 0) code.push_back(segment);
  }
  constexpr size_t kLongestPattern = 7;
  for (const Bytes segment : code) {
    for (size_t i = 0; i + kLongestPattern <= std::min(segment.size(), kMostCode); ++i) {
      add_loaded(&segment[i], constants, hints);
      add_compared(&segment[i], hints);
    }
  }
}

template <class Number>
void sort_and_thin(std::vector<Number>& numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  const size_t count = numbers.size(), kept = std::min(count, kMostHints);
  for (size_t i = 0; i < kept; ++i) numbers[i] = numbers[i * count / kept];
  numbers.resize(kept);
}

using Visit = std::function<void(const dl_phdr_info&)>;

void for_each_library(Visit visit) {
  const auto call = [](dl_phdr_info* library, size_t, void* context) {
    (*static_cast<Visit*>(context))(*library);
    return 0;
  };
  dl_iterate_phdr(call, &visit);
}

}  // namespace

LibraryAddresses loaded_libraries() {
  LibraryAddresses addresses;
  for_each_library([&](const dl_phdr_info& library) { addresses.insert(library.dlpi_phdr); });
  return addresses;
}

Hints constants_in(const LibraryAddresses& libraries) {
  Hints hints;
  for_each_library([&](const dl_phdr_info& library) {
    if (libraries.contains(library.dlpi_phdr)) add_constants(library, hints);
  });
  sort_and_thin(hints.reals);
  sort_and_thin(hints.lengths);
  return hints;
}

}  // namespace kerf
