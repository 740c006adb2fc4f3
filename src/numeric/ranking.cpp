#include "numeric/ranking.h"

#include <algorithm>
#include <span>

namespace kerf {
namespace {

// An order statistic is monotonic in every entry, so its ends are those of the entries' ends.
template <class R>
void sort_ends(std::span<Bound<R>> values, R Bound<R>::* end, bool descending) {
  std::vector<R> ends;
  ends.reserve(values.size());
  for (const Bound<R>& value : values) ends.push_back(value.*end);
  std::sort(ends.begin(), ends.end());
  if (descending) std::reverse(ends.begin(), ends.end());
  for (size_t i = 0; i < ends.size(); ++i) values[i].*end = ends[i];
}

}  // namespace

template <class R>
Ranking<R>::Ranking(Line<R> x, bool descending, bool nan_largest) {
  std::vector<int64_t> nans;
  bool points = true, doubtful = false;
  for (int64_t i = 0; i < x.size; ++i) {
    const bool is_nan = real::isnan(x[i].ideal) || x[i].only_nan();
    (is_nan ? nans : positions).push_back(i);
    points &= is_nan || x[i].is_point();
    doubtful |= !x[i].only_nan() && (is_nan || x[i].may_nan);
  }
  std::sort(positions.begin(), positions.end(), [&](int64_t a, int64_t b) {
    return x[a].ideal == x[b].ideal ? a < b : (x[a].ideal < x[b].ideal) != descending;
  });
  const bool nans_first = nan_largest == descending;
  positions.insert(nans_first ? positions.begin() : positions.end(), nans.begin(), nans.end());
  values.reserve(x.size);
  for (const int64_t i : positions) {
    // An entry that may be NaN may shift all the others.
    values.push_back(doubtful ? Bound<R>::anything(x[i].ideal) : x[i]);
  }
  if (points || doubtful) return;
  const auto numbers =
      std::span(values).subspan(nans_first ? nans.size() : 0, x.size - nans.size());
  sort_ends(numbers, &Bound<R>::lo, descending);
  sort_ends(numbers, &Bound<R>::hi, descending);
}

template <class R>
int64_t Ranking<R>::end_of_tie(int64_t rank) const {
  const auto tied = [](const Bound<R>& a, const Bound<R>& b) {
    if (a.only_nan() || b.only_nan()) return a.only_nan() && b.only_nan();
    return a.lo <= b.hi && b.lo <= a.hi;
  };
  int64_t end = rank + 1;
  while (end < std::ssize(values) && tied(values[end - 1], values[end])) ++end;
  return end;
}

template <class R>
Bounds<R> Ranking<R>::unsorted(Line<R> by_rank) const {
  Bounds<R> gradient(values.size());
  const auto of_rank = [&](int64_t rank) {
    return rank < by_rank.size ? by_rank[rank] : Bound<R>{};
  };
  for (int64_t first = 0, end = 0; first < by_rank.size; first = end) {
    end = end_of_tie(first);
    Bound<R> any = by_rank[first];
    for (int64_t rank = first + 1; rank < end; ++rank) any = any.joined(of_rank(rank));
    for (int64_t rank = first; rank < end; ++rank) {
      gradient[positions[rank]] = of_rank(rank).joined(any);
    }
  }
  return gradient;
}

#define KERF_INSTANTIATE(R) template struct Ranking<R>;
KERF_FOR_EACH_REAL(KERF_INSTANTIATE)
#undef KERF_INSTANTIATE

}  // namespace kerf
