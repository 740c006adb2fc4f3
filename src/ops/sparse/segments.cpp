#include "numeric/summation.h"
#include "ops/families.h"
#include "ops/sparse/entries.h"

namespace kerf {
namespace {

enum : uint8_t { kData, kIndices, kSegmentIds, kSegments };
enum class Reduction : uint8_t { sum, mean };

template <class R>
std::vector<std::vector<int64_t>> entries_by_segment(const Evaluation<R>& e) {
  return entries_by(e.choices, e.in[kSegmentIds], e.out[0].rows(), e.in[kIndices],
                    e.in[kData].rows());
}

template <class R>
void reduce(Evaluation<R>& e, Reduction reduction) {
  const BoundTensor<R>& data = e.in[kData];
  const auto segments = entries_by_segment(e);
  Bounds<R> terms;
  for (int64_t i = 0; i < e.out[0].size(); ++i) {
    terms.clear();
    for (const int64_t entry : segments[i / data.cols()]) {
      const int64_t row = resolve_index(e.in[kIndices].integer(entry), data.rows(), e.choices);
      terms.push_back(data.at(row, i % data.cols()));
    }
    if (terms.empty()) continue;
    const Bound<R> total = sum(e.m, line_of(terms));
    e.out[0][i] =
        reduction == Reduction::sum
            ? total
            : mean(e.m, line_of(terms))
                  .joined(e.m.div(e.m.handed_on(total), Bound<R>::exact(R(terms.size()))));
  }
}

// Each row of data gets the gradients of the segments that it went to, once for each time.
template <class R>
void backward(Evaluation<R>& e, Reduction reduction) {
  BoundTensor<R> dy = e.out_grad[0];
  const auto segments = entries_by_segment(e);
  for (int64_t i = 0; i < dy.size() && reduction == Reduction::mean; ++i) {
    const size_t count = segments[i / dy.cols()].size();
    if (count > 1) dy[i] = e.m.handed_on(e.m.div(dy[i], Bound<R>::exact(R(count))));
  }
  BoundTensor<R>& ddata = e.in_grad[kData];
  const auto uses =
      entries_by(e.choices, e.in[kIndices], ddata.rows(), e.in[kSegmentIds], dy.rows());
  Bounds<R> terms;
  for (int64_t i = 0; i < ddata.size(); ++i) {
    terms.clear();
    for (const int64_t entry : uses[i / dy.cols()]) {
      const int64_t segment = resolve_index(e.in[kSegmentIds].integer(entry), dy.rows(), e.choices);
      terms.push_back(dy.at(segment, i % dy.cols()));
    }
    ddata[i] = sum(e.m, line_of(terms));
  }
}

Validity segments_validity(const Case& c, const Choices& choices) {
  const Shape& data = c.operands[kData].shape();
  const Tensor& ids = c.operands[kSegmentIds];
  Validity validity = index_validity(c.operands[kIndices], data[0], choices);
  const Validity of_ids = index_validity(ids, c.operands[kSegments].integer(0), choices);
  if (of_ids.demand > validity.demand) validity = of_ids;
  if (validity.demand == Demand::refuse) {
    if (data[1] == 0) validity.demand = Demand::nothing;  // no element is touched
    return validity;
  }
  for (int64_t i = 1; i < ids.size(); ++i) {
    if (ids.integer(i) < ids.integer(i - 1)) {
      return {Demand::optional, "unsorted", "segment ids out of order are honoured, or refused"};
    }
  }
  return validity;
}

// The generators order both index operands alike, but only the segment ids have to be sorted.
void shuffle_indices(Case& c) {
  Tensor& indices = c.operands[kIndices];
  uint64_t digest = digest_of(c);
  for (int64_t i = 1; i < indices.size(); ++i) {
    const int64_t other = draw_below(digest, i + 1), index = indices.integer(i);
    indices.set_integer(i, indices.integer(other));
    indices.set_integer(other, index);
  }
}

Signature over_segments(Signature signature) {
  signature.inputs = {{"data", {"rows", "cols"}},
                      {"indices", {"n"}, Role::index, "rows"},
                      {"segment_ids", {"n"}, Role::index, "segments"}};
  signature.attributes = {{.name = "segments", .role = Role::size, .values = {1}}};
  signature.outputs = {{"y", {"segments", "cols"}}};
  signature.contracted_dim = "n";
  signature.c_parameters = "data,indices,segment_ids,y,rows,cols,n,segments";
  signature.conventions = index_conventions();
  signature.notes = {
      {kNanClass | kInfinities, "NaN and inf reach the segments that pick their row and no others"},
      {0, "segment_ids are sorted, and an empty segment gives 0"}};
  signature.validity = segments_validity;
  signature.conform = shuffle_indices;
  return signature;
}

const Registration kSparseSegmentSum(
    over_segments({
        .name = "sparse_segment_sum",
        .aliases = {"SparseSegmentSum", "SparseSegmentSumWithNumSegments"},
        .summary = "y[s, :] = the sum of data[indices[i], :] over the i with segment_ids[i] = s",
        .dtypes = numeric_dtypes(),
    }),
    []<class R>(Evaluation<R>& e) { reduce(e, Reduction::sum); },
    []<class R>(Evaluation<R>& e) { backward(e, Reduction::sum); });

const Registration kSparseSegmentMean(
    over_segments({
        .name = "sparse_segment_mean",
        .aliases = {"SparseSegmentMean", "SparseSegmentMeanWithNumSegments"},
        .summary = "y[s, :] = the mean of data[indices[i], :] over the i with segment_ids[i] = s",
    }),
    []<class R>(Evaluation<R>& e) { reduce(e, Reduction::mean); },
    []<class R>(Evaluation<R>& e) { backward(e, Reduction::mean); });

}  // namespace
}  // namespace kerf
