#include "ops/sparse/entries.h"

#include <fmt/format.h>

#include <unordered_set>

namespace kerf {

Signature sparse_matrix(Signature signature, const std::string& rows, const std::string& cols) {
  signature.inputs.insert(signature.inputs.begin(), {{"row_indices", {"nnz"}, Role::index, rows},
                                                     {"col_indices", {"nnz"}, Role::index, cols},
                                                     {"values", {"nnz"}}});
  signature.constraints = {fmt::format("nnz <= {} * {}", rows, cols)};
  for (Convention& convention : index_conventions()) {
    signature.conventions.push_back(std::move(convention));
  }
  signature.notes.push_back({0, "entries are distinct, and sorted by row and then by column"});
  return signature;
}

Validity entries_validity(const Case& c, const Choices& choices, int64_t rows, int64_t cols,
                          Demand unsorted) {
  const Tensor &row_indices = c.operands[kRowIndices], &col_indices = c.operands[kColIndices];
  Validity validity = index_validity(row_indices, rows, choices);
  const Validity of_columns = index_validity(col_indices, cols, choices);
  if (of_columns.demand > validity.demand) validity = of_columns;
  if (validity.demand == Demand::refuse) return validity;

  std::vector<int64_t> places;
  for (int64_t i = 0; i < row_indices.size(); ++i) {
    const int64_t row = resolve_index(row_indices.integer(i), rows, choices);
    const int64_t col = resolve_index(col_indices.integer(i), cols, choices);
    if (row >= 0 && col >= 0) places.push_back(row * cols + col);
  }
  if (!std::is_sorted(places.begin(), places.end())) {
    validity = {unsorted, "unsorted", "entries out of row-major order may be refused"};
    std::sort(places.begin(), places.end());
  }
  if (std::adjacent_find(places.begin(), places.end()) == places.end()) return validity;
  return {Demand::nothing, "duplicate-entry", "libraries add, overwrite or refuse a second entry"};
}

void make_entries_distinct(Case& c, int64_t rows, int64_t cols) {
  Tensor &row_indices = c.operands[kRowIndices], &col_indices = c.operands[kColIndices];
  const int64_t count = row_indices.size();
  std::vector<int64_t> wanted_rows;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = row_indices.integer(i), col = col_indices.integer(i);
    if (row < 0 || row >= rows || col < 0 || col >= cols || count > rows * cols) return;
    wanted_rows.push_back(row);
  }
  uint64_t digest = digest_of(c);
  std::vector<int64_t> filled(rows), places;
  std::unordered_set<int64_t> taken(count);
  for (int64_t row : wanted_rows) {
    while (filled[row] == cols) row = draw_below(digest, rows);
    ++filled[row];
    int64_t place = 0;
    do {
      place = row * cols + draw_below(digest, cols);
    } while (!taken.insert(place).second);
    places.push_back(place);
  }
  if (std::ranges::is_sorted(wanted_rows)) std::ranges::sort(places);
  for (int64_t i = 0; i < count; ++i) {
    row_indices.set_integer(i, places[i] / cols);
    col_indices.set_integer(i, places[i] % cols);
  }
}

uint64_t digest_of(const Case& c) {
  uint64_t digest = 0;
  for (const Tensor& operand : c.operands) {
    for (int64_t i = 0; i < operand.size(); ++i) digest = digest * 31 + operand.bits(i);
  }
  return digest;
}

int64_t draw_below(uint64_t& digest, int64_t count) {
  // Knuth's linear congruential generator, of whose bits only the high ones are good.
  digest = digest * 6364136223846793005U + 1442695040888963407U;
  return static_cast<int64_t>(digest >> 33U) % count;
}

}  // namespace kerf
