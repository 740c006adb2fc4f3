#include "signature/indexing.h"

namespace kerf {

std::vector<Convention> index_conventions() {
  return {
      {"indices.out_of_range",
       {"refuse", "skip", "clamp", "fill"},
       1,
       "what an index beyond the axis does; only gather tells `fill` from `skip`"},
      {"indices.negative", {"out_of_range", "wrap"}, 1, "whether -1 stands for the last position"},
  };
}

int64_t resolve_index(int64_t index, int64_t size, const Choices& choices) {
  if (index < 0 && choices.is("indices.negative", "wrap")) index += size;
  if (index >= 0 && index < size) return index;
  if (size == 0 || !choices.is("indices.out_of_range", "clamp")) return -1;
  return index < 0 ? 0 : size - 1;
}

Validity index_validity(const Tensor& indices, int64_t size, const Choices& choices) {
  Validity validity;
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.integer(i);
    if (index >= 0 && index < size) continue;
    if (resolve_index(index, size, choices) < 0 && choices.is("indices.out_of_range", "refuse")) {
      return {Demand::refuse, "index-out-of-range",
              "an index out of range must be refused, unless the kernel declares "
              "indices.out_of_range or indices.negative"};
    }
    validity = {Demand::compute_or_refuse, "index-out-of-range",
                "an index out of range does what the kernel declares"};
  }
  return validity;
}

}  // namespace kerf
