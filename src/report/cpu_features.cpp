#include "report/cpu_features.h"

#include <algorithm>
#include <fstream>

#include "signature/conventions.h"

namespace kerf {

std::vector<std::string> cpu_features() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  std::string line;
  while (std::getline(cpuinfo, line) && !line.starts_with("flags") &&
         !line.starts_with("Features")) {
  }
  std::vector<std::string> features = split_list(line);
  std::erase_if(features, [](const std::string& feature) {
    const auto prefixes = {"sse", "ssse",  "avx", "fma", "f16c",
                           "amx", "asimd", "sve", "sme", "bf16"};
    return std::none_of(prefixes.begin(), prefixes.end(),
                        [&](const char* prefix) { return feature.starts_with(prefix); });
  });
  std::sort(features.begin(), features.end());
  return features;
}

}  // namespace kerf
