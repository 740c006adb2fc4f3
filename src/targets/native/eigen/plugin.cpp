// The `eigen` target: Eigen's array functions, reductions and linear algebra as shipped. The only
// checks are for what Eigen or C++ leaves undefined.
#include <string>
#include <vector>

#include "eigen.h"

namespace kerf::eigen {
namespace {

std::string library_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + '.' + std::to_string(EIGEN_MAJOR_VERSION) + '.' +
         std::to_string(EIGEN_MINOR_VERSION);
#endif
}

std::vector<KerfKernel> all_kernels() {
  std::vector<KerfKernel> kernels;
  for (const auto more : {unary_kernels(), binary_kernels(), reduction_kernels(), algebra_kernels(),
                          module_kernels()})
    kernels.insert(kernels.end(), more.begin(), more.end());
  return kernels;
}

}  // namespace
}  // namespace kerf::eigen

const KerfPlugin* kerf_plugin() {
  static const std::string version = kerf::eigen::library_version();
  static const std::vector<KerfKernel> kernels = kerf::eigen::all_kernels();
  static const KerfPlugin plugin =
      KERF_PLUGIN_INIT("eigen", version.c_str(), kernels.data(), kernels.size());
  return &plugin;
}
