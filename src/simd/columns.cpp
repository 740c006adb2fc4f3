#include "numeric/summation_steps.h"
#include "simd/pack.h"

namespace kerf::summation {

static_assert(kColumnsAtOnce % Pack::kSize == 0);

[[gnu::flatten]] void add_up_columns(const ExactFactors& row, const ExactFactors& columns,
                                     std::span<Sums<double>> sums) {
  const int64_t depth = std::ssize(row.values);
  for (int64_t j = 0; j < std::ssize(sums); j += Pack::kSize) {
    const int64_t first = (j - j % kColumnsAtOnce) * depth + j % kColumnsAtOnce;
    Sums<Pack> packed;
    for (int64_t k = 0; k < depth; ++k) {
      const auto at = [&](const Recycled<double>& all) {
        return Pack(Pack::Batch::load_unaligned(&all[first + k * kColumnsAtOnce]));
      };
      add_point(packed, row.values[k] * at(columns.values), row.quanta[k] * at(columns.quanta));
    }
    for (int64_t lane = 0; lane < Pack::kSize; ++lane) {
      for (size_t sum = 0; sum < kAllSums; ++sum) sums[j + lane][sum] = packed[sum].lanes()[lane];
      sums[j + lane].largest = packed.largest.lanes()[lane];
    }
  }
}

}  // namespace kerf::summation
