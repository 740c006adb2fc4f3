#include "numeric/summation.h"
#include "ops/oracle.h"
#include "ops/probabilities.h"
#include "ops/sparse/entries.h"

namespace kerf {
namespace {

using Groups = std::vector<std::vector<int64_t>>;

Operand size_attribute(std::string name) {
  return {.name = std::move(name), .role = Role::size, .values = {1}};
}

// sparse_to_dense and sparse_softmax have these attributes.
enum : uint8_t { kRows = kEntryValues + 1, kCols, kDefaultValue };

template <Demand unsorted>
Validity sized_validity(const Case& c, const Choices& choices) {
  return entries_validity(c, choices, c.operands[kRows].integer(0), c.operands[kCols].integer(0),
                          unsorted);
}

// Libraries sort entries that are out of order, and give the results in that order. The indices
// only group the values and address nothing, so no check of their range is due.
Validity softmax_validity(const Case& c, const Choices& choices) {
  Validity validity = sized_validity<Demand::nothing>(c, choices);
  if (validity.demand == Demand::refuse) validity.demand = Demand::nothing;
  return validity;
}

void conform_sized(Case& c) {
  make_entries_distinct(c, c.operands[kRows].integer(0), c.operands[kCols].integer(0));
}

// Where an entry lies in the dense matrix, or -1 if it is skipped.
template <class R>
int64_t place_of(const Evaluation<R>& e, int64_t entry) {
  const BoundTensor<R>& y = e.out[0];
  const int64_t row = resolve_index(e.in[kRowIndices].integer(entry), y.rows(), e.choices);
  const int64_t col = resolve_index(e.in[kColIndices].integer(entry), y.cols(), e.choices);
  return row < 0 || col < 0 ? -1 : row * y.cols() + col;
}

const Registration kSparseToDense(
    sparse_matrix(
        {
            .name = "sparse_to_dense",
            .aliases = {"SparseToDense", "to_dense"},
            .summary = "y[row_indices[i], col_indices[i]] = values[i], and default_value elsewhere",
            .dtypes = numeric_dtypes(),
            .attributes = {size_attribute("rows"),
                           size_attribute("cols"),
                           {.name = "default_value", .values = {0}}},
            .outputs = {{"y", {"rows", "cols"}}},
            .selects = true,
            .validity = sized_validity<Demand::optional>,
            .conform = conform_sized,
        },
        "rows", "cols"),
    []<class R>(Evaluation<R>& e) {
      e.out[0].values.assign(e.out[0].size(), e.in[kDefaultValue][0]);
      for (int64_t i = 0; i < e.in[kEntryValues].size(); ++i) {
        if (const int64_t place = place_of(e, i); place >= 0)
          e.out[0][place] = e.in[kEntryValues][i];
      }
    },
    []<class R>(Evaluation<R>& e) {
      for (int64_t i = 0; i < e.in[kEntryValues].size(); ++i) {
        if (const int64_t place = place_of(e, i); place >= 0)
          e.in_grad[kEntryValues][i] = e.out_grad[0][place];
      }
    });

template <class R>
BoundTensor<R> dense_row(const BoundTensor<R>& values, const std::vector<int64_t>& entries) {
  BoundTensor<R> row{values.dtype, {1, std::ssize(entries)}};
  for (const int64_t entry : entries) row.values.push_back(values[entry]);
  return row;
}

// Each row's entries are a dense row of their own, with softmax's bounds and conventions.
template <class R>
void softmax_of_rows(Evaluation<R>& e, bool backward) {
  const Op& softmax = *lookup_in_catalogue("softmax");
  const BoundTensor<R> last_axis{DType::i64, {}, {Bound<R>::exact(-1)}};
  BoundTensor<R>& results = backward ? e.in_grad[kEntryValues] : e.out[0];
  results.values.assign(results.size(), Bound<R>::anything(kNaN));  // for entries that are skipped
  for (const std::vector<int64_t>& entries :
       entries_by(e.choices, e.in[kRowIndices], e.in[kRows].integer(0), e.in[kColIndices],
                  e.in[kCols].integer(0))) {
    if (entries.empty()) continue;
    Evaluation<R> row =
        evaluate<R>(softmax, e.m, e.choices, {dense_row(e.in[kEntryValues], entries), last_axis});
    if (backward) differentiate<R>(softmax, row, {dense_row(e.out_grad[0], entries)});
    const BoundTensor<R>& computed = backward ? row.in_grad[0] : row.out[0];
    for (int64_t i = 0; i < computed.size(); ++i) results[entries[i]] = computed[i];
  }
}

const Registration kSparseSoftmax(
    sparse_matrix(
        {
            .name = "sparse_softmax",
            .aliases = {"SparseSoftmax"},
            .summary = "y = the softmax of the values in each row; absent entries have no weight",
            .attributes = {size_attribute("rows"), size_attribute("cols")},
            .outputs = {{"y", {"nnz"}}},
            // The earlier size grows to make room for the entries, which gives long rows.
            .dims = {{"cols"}, {"rows"}},
            .c_parameters = "row_indices,col_indices,values,y,nnz,rows,cols",
            .conventions = row_distribution({.name = "softmax"}).conventions,
            .notes = row_distribution({.name = "softmax"}).notes,
            .thresholds = exp_thresholds,
            .validity = softmax_validity,
            .conform = conform_sized,
        },
        "rows", "cols"),
    []<class R>(Evaluation<R>& e) { softmax_of_rows(e, false); },
    []<class R>(Evaluation<R>& e) { softmax_of_rows(e, true); });

enum : uint8_t { kDense = kEntryValues + 1, kProductRows };

// y = the sparse matrix times `dense`, or with the two index operands swapped, its transpose.
template <class R>
void multiply(const Evaluation<R>& e, int own, int other, const BoundTensor<R>& dense,
              BoundTensor<R>& y) {
  const Groups groups = entries_by(e.choices, e.in[own], y.rows(), e.in[other], dense.rows());
  Bounds<R> values, factors;
  for (int64_t i = 0; i < y.size(); ++i) {
    values.clear();
    factors.clear();
    for (const int64_t entry : groups[i / y.cols()]) {
      const int64_t row = resolve_index(e.in[other].integer(entry), dense.rows(), e.choices);
      values.push_back(e.m.as_factor(e.in[kEntryValues][entry]));
      factors.push_back(e.m.as_factor(dense.at(row, i % y.cols())));
    }
    y[i] = dot(e.m, line_of(values), line_of(factors));
  }
}

// A kernel that makes the matrix dense also multiplies its absent entries by NaN and inf.
template <class R>
void multiply_implicit_zeros(Evaluation<R>& e) {
  const BoundTensor<R>& b = e.in[kDense];
  BoundTensor<R>& y = e.out[0];
  std::vector<int64_t> nonfinite(b.cols());
  for (int64_t i = 0; i < b.size(); ++i) nonfinite[i % b.cols()] += int{!b[i].is_finite()};
  const Groups rows =
      entries_by(e.choices, e.in[kRowIndices], y.rows(), e.in[kColIndices], b.rows());
  for (int64_t i = 0; i < y.size(); ++i) {
    int64_t unmet = nonfinite[i % y.cols()];
    if (unmet == 0) continue;
    for (const int64_t entry : rows[i / y.cols()]) {
      const int64_t row = resolve_index(e.in[kColIndices].integer(entry), b.rows(), e.choices);
      unmet -= int{!b.at(row, i % y.cols()).is_finite()};
    }
    if (unmet > 0 && e.choices.is("spmm.implicit_zeros", "multiply")) y[i] = Bound<R>::nan();
  }
}

// dvalues[i] = dy[row, :] · b[col, :], and db = aᵀ · dy
template <class R>
void multiply_backward(Evaluation<R>& e) {
  BoundTensor<R> dy = e.out_grad[0], b = e.in[kDense];
  multiply(e, kColIndices, kRowIndices, dy, e.in_grad[kDense]);
  for (Bound<R>& factor : dy.values) factor = e.m.as_factor(factor);
  for (Bound<R>& factor : b.values) factor = e.m.as_factor(factor);
  for (int64_t i = 0; i < e.in[kEntryValues].size(); ++i) {
    const int64_t row = resolve_index(e.in[kRowIndices].integer(i), dy.rows(), e.choices);
    const int64_t col = resolve_index(e.in[kColIndices].integer(i), b.rows(), e.choices);
    if (row >= 0 && col >= 0) e.in_grad[kEntryValues][i] = dot(e.m, dy.row(row), b.row(col));
  }
}

Validity product_validity(const Case& c, const Choices& choices) {
  const Shape& dense = c.operands[kDense].shape();
  Validity validity =
      entries_validity(c, choices, c.operands[kProductRows].integer(0), dense[0], Demand::optional);
  // No element is touched, so no check is due.
  if (validity.demand == Demand::refuse && dense[1] == 0) validity.demand = Demand::nothing;
  return validity;
}

const Registration kSpmm(
    sparse_matrix(
        {
            .name = "spmm",
            .aliases = {"SparseTensorDenseMatMul", "sparse_dense_matmul", "sparse_mm"},
            .summary = "y = matmul(a, b), where a[row_indices[i], col_indices[i]] = values[i]",
            .inputs = {{"b", {"k", "n"}}},
            .attributes = {size_attribute("m")},
            .outputs = {{"y", {"m", "n"}}},
            .contracted_dim = "nnz",
            .c_parameters = "row_indices,col_indices,values,b,y,m,n,k,nnz",
            .conventions = {{"spmm.implicit_zeros",
                             {"skip", "multiply"},
                             2,
                             "whether an absent entry times NaN or inf is nothing, or NaN"}},
            .notes = {{kNanClass | kInfinities,
                       "NaN and inf reach the results whose entries use them; a stored 0 times inf "
                       "is NaN"}},
            .validity = product_validity,
            .conform =
                [](Case& c) {
                  make_entries_distinct(c, c.operands[kProductRows].integer(0),
                                        c.operands[kDense].shape()[0]);
                },
        },
        "m", "k"),
    []<class R>(Evaluation<R>& e) {
      multiply(e, kRowIndices, kColIndices, e.in[kDense], e.out[0]);
      multiply_implicit_zeros(e);
    },
    []<class R>(Evaluation<R>& e) { multiply_backward(e); });

}  // namespace
}  // namespace kerf
