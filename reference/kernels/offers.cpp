#include "kernels/offers.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace reference {
namespace {

std::vector<KerfKernel>& kernels_of(Kind kind) {
  static std::map<Kind, std::vector<KerfKernel>> by_kind;
  return by_kind[kind];
}

}  // namespace

Offers::Offers(Kind kind, const std::vector<KerfKernel>& kernels) {
  kernels_of(kind).insert(kernels_of(kind).end(), kernels.begin(), kernels.end());
}

const KerfPlugin* plugin_of(Kind kind, const char* name) {
  std::vector<KerfKernel>& kernels = kernels_of(kind);
  const auto key = [](const KerfKernel& k) {
    return std::tuple<std::string_view, std::string_view, std::string_view>(k.op, k.name, k.dtypes);
  };
  std::sort(kernels.begin(), kernels.end(),
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
  static const KerfPlugin plugin = KERF_PLUGIN_INIT(name, "1", kernels.data(), kernels.size());
  return &plugin;
}

}  // namespace reference
