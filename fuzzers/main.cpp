// kerf's copy of libFuzzer has no main function. The engine that build.sh links brings its own.
#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv);
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*callback)(const uint8_t*, size_t));

int main(int argc, char** argv) {
  // Before libFuzzer prints anything, so that a complaint stands alone.
  LLVMFuzzerInitialize(&argc, &argv);
  return LLVMFuzzerRunDriver(&argc, &argv, LLVMFuzzerTestOneInput);
}
