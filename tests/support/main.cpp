#include <gmock/gmock.h>

#include "run/server.h"

int main(int argc, char** argv) {
  // An isolated call runs this program again, as the kernel's server.
  kerf::serve_if_asked(argc, argv);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
