// Fuzzes kerf's own readers of .npy, .npz and safetensors files.
#include <cstdint>

#include "numeric/error.h"
#include "store/dump.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  kerf::parse_dump({reinterpret_cast<const char*>(data), size}, std::nullopt, "x",
                   kerf::DType::f8e4m3);
  return 0;
} catch (const kerf::Error&) {
  return 0;
}
