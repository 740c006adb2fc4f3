#pragma once

#include "numeric/summation.h"
#include "ops/families.h"
#include "signature/indexing.h"

// What the ops share that send rows to the places that indices name.
namespace kerf::indexing {

using Sources = std::vector<int64_t>;

// For each of `size` places, the entries of `indices` that name it.
template <class R>
std::vector<Sources> sources_by_place(const BoundTensor<R>& indices, int64_t size,
                                      const Choices& choices) {
  std::vector<Sources> sources(size);
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t place = resolve_index(indices.integer(i), size, choices);
    if (place >= 0) sources[place].push_back(i);
  }
  return sources;
}

// Appends what the sources hold in one column.
template <class R>
Bounds<R> with_column(Bounds<R> values, const BoundTensor<R>& from, const Sources& sources,
                      int64_t col) {
  values.reserve(values.size() + sources.size());
  for (const int64_t source : sources) values.push_back(from.at(source, col));
  return values;
}

// Where the result has no elements, no check of the indices is due.
inline Validity row_index_validity(const Tensor& indices, int64_t rows, int64_t results,
                                   const Choices& choices) {
  Validity validity = index_validity(indices, rows, choices);
  if (validity.demand == Demand::refuse && results == 0) validity.demand = Demand::nothing;
  return validity;
}

enum : uint8_t { kX, kIndices, kUpdates };

inline Validity scatter_validity(const Case& c, const Choices& choices) {
  const Tensor& x = c.operands[kX];
  return row_index_validity(c.operands[kIndices], x.shape()[0], x.size(), choices);
}

inline Signature scatter(Signature signature) {
  signature.dtypes = numeric_dtypes();
  signature.inputs = {
      {"x", {"rows", "cols"}}, {"indices", {"n"}, Role::index, "rows"}, {"updates", {"n", "cols"}}};
  signature.outputs = {{"y", {"rows", "cols"}}};
  for (Convention& convention : index_conventions())
    signature.conventions.push_back(std::move(convention));
  if (signature.validity == nullptr) signature.validity = scatter_validity;
  return signature;
}

// Calls visit(i, sources, values) for each element of a scatter's x. The values are that element
// and then its updates.
template <class R, class Visit>
void visit_targets(const Evaluation<R>& e, Visit visit) {
  const BoundTensor<R>& x = e.in[kX];
  const std::vector<Sources> sources = sources_by_place(e.in[kIndices], x.rows(), e.choices);
  for (int64_t i = 0; i < x.size(); ++i) {
    const Sources& own = sources[i / x.cols()];
    visit(i, own, with_column<R>({x[i]}, e.in[kUpdates], own, i % x.cols()));
  }
}

}  // namespace kerf::indexing
