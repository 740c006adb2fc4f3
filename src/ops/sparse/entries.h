#pragma once

#include <cstdint>
#include <vector>

#include "ops/evaluation.h"
#include "signature/indexing.h"

// Sparse matrices in coordinate form. An op's first three inputs are row_indices, col_indices and
// values, and its matrix's two sizes are the `within` of the first two.
namespace kerf {

enum : uint8_t { kRowIndices, kColIndices, kEntryValues };

// Adds those inputs before the signature's own, with the conventions for indices.
Signature sparse_matrix(Signature signature, const std::string& rows, const std::string& cols);

// `unsorted` is the demand for distinct entries that are out of row-major order.
Validity entries_validity(const Case& c, const Choices& choices, int64_t rows, int64_t cols,
                          Demand unsorted);

// Spreads entries over the columns and makes them distinct. Sorted rows stay sorted.
void make_entries_distinct(Case& c, int64_t rows, int64_t cols);

// A number that looks random, for a `conform` that needs to choose. It depends on every operand.
uint64_t digest_of(const Case& c);
// The next such number, from 0 up to `count`.
int64_t draw_below(uint64_t& digest, int64_t count);

// For each of `size` positions, the entries that `own` puts there and `other` does not skip.
template <class R>
std::vector<std::vector<int64_t>> entries_by(const Choices& choices, const BoundTensor<R>& own,
                                             int64_t size, const BoundTensor<R>& other,
                                             int64_t other_size) {
  std::vector<std::vector<int64_t>> entries(size);
  for (int64_t i = 0; i < own.size(); ++i) {
    const int64_t position = resolve_index(own.integer(i), size, choices);
    if (position >= 0 && resolve_index(other.integer(i), other_size, choices) >= 0) {
      entries[position].push_back(i);
    }
  }
  return entries;
}

}  // namespace kerf
