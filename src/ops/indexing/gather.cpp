#include "ops/indexing/routes.h"

namespace kerf::indexing {
namespace {

// What an index that stands for no row gives.
template <class R>
Bound<R> stand_in(const Evaluation<R>& e) {
  const DType dtype = e.m.model.storage;
  if (!e.choices.is("indices.out_of_range", "fill")) return {};
  if (is_float(dtype)) return Bound<R>::nan();
  return Bound<R>::exact(R(dtype == DType::u8 ? highest_integer(dtype) : lowest_integer(dtype)));
}

Validity gather_validity(const Case& c, const Choices& choices) {
  const Shape& x = c.operands[kX].shape();
  const Tensor& indices = c.operands[kIndices];
  return row_index_validity(indices, x[0], indices.size() * x[1], choices);
}

const Registration kGather(
    {
        .name = "gather",
        .aliases = {"GatherV2", "take", "index_select", "embedding", "get_rows"},
        .summary = "y[i, :] = x[indices[i], :]",
        .dtypes = numeric_dtypes(),
        .inputs = {{"x", {"rows", "cols"}}, {"indices", {"n"}, Role::index, "rows"}},
        .outputs = {{"y", {"n", "cols"}}},
        .batch_dim = "n",
        .any_rank = true,
        .selects = true,
        .conventions = index_conventions(),
        .notes = {{kNanClass | kInfinities, "rows are copied, whatever they or other rows hold"},
                  {0,
                   "for a stray index, `skip` gives zeros, and `fill` NaN or the integer that is "
                   "furthest from 0"}},
        .validity = gather_validity,
    },
    []<class R>(Evaluation<R>& e) {
      const BoundTensor<R>& x = e.in[kX];
      for (int64_t i = 0; i < e.in[kIndices].size(); ++i) {
        const int64_t row = resolve_index(e.in[kIndices].integer(i), x.rows(), e.choices);
        for (int64_t col = 0; col < x.cols(); ++col)
          e.out[0].at(i, col) = row >= 0 ? x.at(row, col) : stand_in(e);
      }
    },
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& dx = e.in_grad[kX];
      const std::vector<Sources> sources = sources_by_place(e.in[kIndices], dx.rows(), e.choices);
      for (int64_t i = 0; i < dx.size(); ++i) {
        dx[i] = sum_in_place(
            e.m, with_column<R>({}, e.out_grad[0], sources[i / dx.cols()], i % dx.cols()));
      }
    });

enum : uint8_t { kClasses, kDepth, kOn, kOff };

Validity one_hot_validity(const Case& c, const Choices& choices) {
  const int64_t depth = c.operands[kDepth].integer(0);
  const Validity validity = index_validity(c.operands[kClasses], depth, choices);
  if (validity.demand == Demand::refuse) {
    return {Demand::optional, validity.kind,
            "an index out of range is refused or gives a row of off_value, unless the kernel "
            "declares indices.out_of_range or indices.negative"};
  }
  if (depth == 0) return {Demand::compute_or_refuse, "", "a depth of 0 may be refused"};
  return validity;
}

const Registration kOneHot(
    {
        .name = "one_hot",
        .aliases = {"OneHot"},
        .summary = "y[i, j] = on_value where j = indices[i], and off_value elsewhere",
        .dtypes = numeric_dtypes(),
        .inputs = {{"indices", {"n"}, Role::index, "depth"}},
        .attributes = {{.name = "depth", .role = Role::size, .values = {4}},
                       {.name = "on_value", .values = {1}},
                       {.name = "off_value", .values = {0}}},
        .outputs = {{"y", {"n", "depth"}}},
        .batch_dim = "n",
        .any_rank = true,
        .selects = true,
        .conventions = index_conventions(),
        .notes = {{kNanClass | kInfinities | kHuge,
                   "each element is a copy of on_value or off_value, whatever the other is"}},
        .validity = one_hot_validity,
    },
    []<class R>(Evaluation<R>& e) {
      BoundTensor<R>& y = e.out[0];
      y.values.assign(y.size(), e.in[kOff][0]);
      for (int64_t i = 0; i < y.rows(); ++i) {
        const int64_t hot = resolve_index(e.in[kClasses].integer(i), y.cols(), e.choices);
        if (hot >= 0) y.at(i, hot) = e.in[kOn][0];
      }
    });

}  // namespace
}  // namespace kerf::indexing
