#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "generate/mutation.h"
#include "generate/random_case.h"
#include "generate/shape_pool.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

using testing::IsSupersetOf;

std::vector<Case> walk_of(const char* op, DType dtype = DType::f32) {
  const Space space(find_op(op), dtype);
  const EdgeWalk walk(space);
  std::vector<Case> cases;
  cases.reserve(walk.size());
  for (uint64_t i = 0; i < walk.size(); ++i) cases.push_back(walk.at(i));
  return cases;
}

// Where a value stands in the cases of one row of 16, as in "x...............".
std::set<std::string> placements(const std::vector<Case>& cases, double value) {
  std::set<std::string> found;
  for (const Case& c : cases) {
    const Tensor& x = c.operands[0];
    if (x.size() != 16) continue;
    const uint64_t bits = Tensor(c.dtype, {}, {value}).bits(0);
    std::string places;
    for (int64_t i = 0; i < 16; ++i) places += x.bits(i) == bits ? 'x' : '.';
    found.insert(places);
  }
  return found;
}

bool has_row(const std::vector<Case>& cases, bool (*property)(const std::vector<double>&)) {
  return std::any_of(cases.begin(), cases.end(), [&](const Case& c) {
    std::vector<double> row(c.operands[0].size());
    for (size_t i = 0; i < row.size(); ++i) row[i] = c.operands[0].real(static_cast<int64_t>(i));
    std::sort(row.begin(), row.end(),
              [](double a, double b) { return std::strong_order(a, b) < 0; });
    return row.size() >= 8 && std::isfinite(row.front() + row.back()) && property(row);
  });
}

TEST(edge_walk, first_pass_of_an_elementwise_op_leaves_no_band_of_a_hundredth_untried) {
  const Space space(find_op("erf"), DType::f32);
  const EdgeWalk walk(space);
  std::set<double> tried;
  for (uint64_t i = 0; i < walk.first_pass(); ++i) {
    const Tensor x = walk.at(i).operands[0];
    for (int64_t k = 0; k < x.size(); ++k) {
      if (std::isfinite(x.real(k))) tried.insert(x.real(k));
    }
  }
  for (int step = 0; step < 800; ++step) {
    const double start = 0.25 * std::pow(1.01, step);
    EXPECT_LT(*tried.upper_bound(start), start * 1.01);
    EXPECT_LT(*tried.upper_bound(-start * 1.01), -start);
  }
}

TEST(edge_walk, first_pass_gives_each_mode_rows_whose_offset_dwarfs_their_spread) {
  const Op& op = find_op("batch_norm");
  const Space space(op, DType::f32);
  const EdgeWalk walk(space);
  std::set<int64_t> modes;
  for (uint64_t i = 0; i < walk.first_pass(); ++i) {
    const Case c = walk.at(i);
    const Tensor& x = c.operands[0];
    const double spread = x.size() < 2 ? 0 : std::abs(x.real(1) - x.real(0));
    if (spread > 0 && spread < 1e-3 * std::abs(x.real(0)) && std::abs(x.real(0)) < 1e6)
      modes.insert(c.operands[op.find_operand("training")].integer(0));
  }
  EXPECT_EQ(modes, (std::set<int64_t>{0, 1}));
}

TEST(edge_walk, first_pass_has_each_layout_on_a_row_a_column_and_a_matrix) {
  const auto laid_out = [](const char* op) {
    Space space(find_op(op), DType::f32);
    space.strided = space.any_rank = true;
    const EdgeWalk walk(space);
    std::set<std::tuple<Layout::Kind, bool, bool>> seen;
    for (uint64_t i = 0; i < walk.first_pass(); ++i) {
      const Case c = walk.at(i);
      const Shape& shape = c.operands[0].shape();
      if (shape.rank() == 2 && shape.elements() > 1 && !c.layouts.empty())
        seen.emplace(c.layouts[0].kind, shape[0] > 1, shape[1] > 1);
    }
    return seen;
  };
  const auto of_softmax = laid_out("softmax"), of_add = laid_out("add");
  for (const auto kind : {Layout::transposed, Layout::padded, Layout::stepped, Layout::reversed}) {
    EXPECT_TRUE(of_softmax.contains({kind, true, false})) << name_of(kind);
    EXPECT_TRUE(of_softmax.contains({kind, false, true})) << name_of(kind);
    EXPECT_TRUE(of_softmax.contains({kind, true, true})) << name_of(kind);
    EXPECT_TRUE(of_add.contains({kind, true, false})) << name_of(kind);
  }
}

TEST(edge_walk, puts_each_special_value_first_last_in_the_middle_and_everywhere) {
  for (const DType dtype : float_dtypes()) {
    const std::vector<Case> cases = walk_of("softmax", dtype);
    const FloatFormat& format = format_of(dtype);
    for (const double value : {0.0, -0.0, kInfinity, -kInfinity, kNaN, format.min_subnormal(),
                               format.min_normal(), format.max(), -format.max()}) {
      EXPECT_THAT(placements(cases, value), IsSupersetOf({"x...............", ".......x........",
                                                          "...............x", "xxxxxxxxxxxxxxxx"}))
          << value;
    }
    EXPECT_THAT(placements(cases, -kInfinity),
                testing::Contains(testing::MatchesRegex("xxxxxxxxx*\\.\\.*")));
  }
}

TEST(edge_walk, has_the_integer_limits) {
  const std::vector<Case> cases = walk_of("sum", DType::i32);
  for (const double value : {INT32_MIN, INT32_MAX}) {
    EXPECT_THAT(placements(cases, value), IsSupersetOf({"x...............", "xxxxxxxxxxxxxxxx"}));
  }
}

TEST(edge_walk, has_the_last_input_of_exp_that_is_finite_and_the_first_that_is_not) {
  const std::vector<Case> cases = walk_of("exp");
  for (const double value : {0x1.62e42ep6, 0x1.62e43p6}) {
    EXPECT_THAT(placements(cases, value), testing::Contains("x..............."));
  }
}

TEST(edge_walk, has_empty_shapes_and_lengths_either_side_of_each_width) {
  std::set<std::pair<int64_t, int64_t>> shapes;
  for (const Case& c : walk_of("sum")) {
    shapes.emplace(c.operands[0].shape()[0], c.operands[0].shape()[1]);
  }
  using Size = std::pair<int64_t, int64_t>;
  EXPECT_THAT(shapes, IsSupersetOf<Size>({{0, 0}, {0, 1}, {1, 0}, {1, 1}}));
  for (int64_t width = 4; width <= 4096; width *= 2) {
    EXPECT_THAT(shapes, IsSupersetOf<Size>({{1, width - 1}, {1, width}, {1, width + 1}}));
    EXPECT_THAT(shapes, testing::Contains(Size{width + 1, 1}));
  }
}

TEST(edge_walk, has_ties_constant_rows_large_offsets_and_cancellation) {
  const std::vector<Case> cases = walk_of("sum");
  using Sorted = const std::vector<double>&;
  EXPECT_TRUE(
      has_row(cases, [](Sorted x) { return x.back() == x[x.size() - 2] && x[0] < x.back(); }));
  EXPECT_TRUE(
      has_row(cases, [](Sorted x) { return x[0] == x.back() && x.size() > 100 && x[0] != 0; }));
  EXPECT_TRUE(
      has_row(cases, [](Sorted x) { return x[0] > 1e4 * (x.back() - x[0]) && x[0] < x.back(); }));
  EXPECT_TRUE(has_row(cases, [](Sorted x) {
    return x.back() > 1e6 && x[0] == -x.back() && x[1] == -x[x.size() - 2] && x[0] != x[1];
  }));
}

TEST(edge_walk, has_sparse_inputs_of_every_kind) {
  const Space space(find_op("sparse_fill_empty_rows"), DType::f32);
  std::set<std::string_view> kinds;
  for (const Case& c : walk_of("sparse_fill_empty_rows")) {
    kinds.insert(validity_of(space.op, c, space.choices).kind);
    if (c.operands[1].size() > 0 && c.operands[2].integer(0) == 0) kinds.insert("no-dense-rows");
    if (c.operands[1].size() < c.operands[2].integer(0)) kinds.insert("empty-row");
  }
  EXPECT_THAT(kinds,
              IsSupersetOf({"", "unsorted", "index-out-of-range", "no-dense-rows", "empty-row"}));
}

TEST(edge_walk, has_special_values_in_every_mode) {
  std::set<std::pair<int64_t, int64_t>> modes;
  for (const Case& c : walk_of("logcumsumexp")) {
    const Tensor& x = c.operands[0];
    if (x.size() == 35 && std::isnan(x.real(0)))
      modes.emplace(c.operands[1].integer(0), c.operands[2].integer(0));
  }
  EXPECT_EQ(modes.size(), 4U);
}

TEST(edge_walk, broadcasts_each_threshold_against_special_values) {
  Space space(find_op("pow"), DType::f32);
  space.any_rank = true;
  const EdgeWalk walk(space);
  std::set<double> exponents;
  for (uint64_t i = 0; i < walk.size(); ++i) {
    const Case c = walk.at(i);
    const Tensor &a = c.operands[0], &b = c.operands[1];
    if (b.shape().rank() > 0 || a.size() < 16 || std::isnan(b.real(0))) continue;
    if (a.real(0) == -kInfinity || a.real(a.size() - 1) == -kInfinity) exponents.insert(b.real(0));
  }
  EXPECT_THAT(exponents, IsSupersetOf({-2.0, -1.0, -0.5, 0.0, 0.5, 2.0, 3.0, kInfinity}));
}

TEST(edge_walk, keeps_cases_together_that_share_a_compilation) {
  Space space(find_op("batch_norm"), DType::f32);
  space.pool = shape_pool(space);
  const EdgeWalk walk(space);
  std::set<std::tuple<Sizes, double, int64_t>> compiled;
  std::set<int64_t> modes;
  size_t in_first_pass = 0;
  for (uint64_t i = 0; i < walk.first_pass() + 1000; ++i) {
    const Case c = walk.at(i);
    compiled.emplace(walk.sizes_at(i), c.operands[5].real(0), c.operands[6].integer(0));
    modes.insert(c.operands[6].integer(0));
    if (i < walk.first_pass()) in_first_pass = compiled.size();
  }
  // Each class of length and attribute needs a compilation of its own, and so do offsets in each
  // mode.
  EXPECT_LE(in_first_pass, 21U);
  EXPECT_LE(compiled.size() - in_first_pass, 5U);
  EXPECT_EQ(modes.size(), 2U);
}

TEST(edge_walk, starts_with_each_two_axes_long_where_all_cannot_be) {
  const Space space(find_op("batch_matmul"), DType::f32);
  const EdgeWalk walk(space);
  std::set<Sizes> sizes;
  for (uint64_t i = 0; i < walk.first_pass(); ++i) sizes.insert(walk.sizes_at(i));
  for (size_t a = 0; a < space.op.dims.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const auto has_both = [&](const Sizes& s) { return s[a] > 32 && s[b] > 32; };
      EXPECT_TRUE(std::ranges::any_of(sizes, has_both)) << a << " and " << b;
    }
  }
}

using generators = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, generators, testing::ValuesIn(op_names()),
                         [](const auto& op) { return test_name(op.param); });

TEST_P(generators, make_only_cases_that_fit_the_op) {
  const Op& op = find_op(GetParam());
  for (const DType dtype : op.dtypes) {
    const Space space = OpInDType{&op, dtype}.space(100);
    const EdgeWalk walk(space);
    for (uint64_t i = 0; i < walk.size(); i += dtype == op.dtypes.front() ? 1 : 13) {
      const Case c = walk.at(i);
      ASSERT_NO_THROW(check_structure(op, c)) << shown(c);
      ASSERT_TRUE(space.fits(sizes_of(op, c))) << shown(c);
    }
    Rng rng(1);
    for (int i = 0; i < 200; ++i) {
      const Case parent = random_case(space, rng);
      ASSERT_NO_THROW(check_structure(op, parent)) << shown(parent);
      ASSERT_TRUE(space.fits(sizes_of(op, parent))) << shown(parent);
      Case c = parent;
      for (int step = 0; step < 10; ++step) {
        step == 5 ? cross_over(space, c, parent, rng)
                  : mutate(space, {{0.5, 88.7}, {48, 1600}}, c, rng);
        // A mutant may outgrow the limits, and is then not sent.
        if (!space.admits(c)) break;
        ASSERT_NO_THROW(check_structure(op, c)) << shown(c);
      }
    }
  }
}

TEST(mutate, keeps_an_input_small_that_broadcasts_over_an_empty_batch) {
  Space space(find_op("add"), DType::f32);
  space.any_rank = true;
  space.max_elements = 1024;
  const auto batch_beside = [](const Shape& shape) {
    return Case{"add", DType::f32, {Tensor(DType::f32, shape), Tensor(DType::f32, {0, 1, 1})}};
  };
  EXPECT_FALSE(space.admits(batch_beside({64, 64})));
  const Case parent = batch_beside({32, 32});
  ASSERT_TRUE(space.admits(parent));
  Rng rng(1);
  for (int i = 0; i < 500; ++i) {
    Case c = parent;
    mutate(space, {}, c, rng);
    // A new random case may have a few short axes beside its empty one.
    if (c.operands[1].shape() != parent.operands[1].shape()) continue;
    ASSERT_LE(input_elements(space.op, c), space.max_elements) << to_text(c.operands[0].shape());
  }
}

TEST(random_case, depends_on_the_seed_and_on_nothing_else) {
  const Space space(find_op("matmul"), DType::f32);
  Rng first(7), again(7), other(8);
  const Case c = random_case(space, first);
  EXPECT_EQ(c, random_case(space, again));
  EXPECT_NE(c, random_case(space, other));
}

TEST(random_case, keeps_a_pinned_attribute_through_mutations) {
  const Space space(find_op("layer_norm"), DType::f32, {}, {{"eps", "0.25"}});
  Rng rng(1);
  for (int i = 0; i < 300; ++i) {
    Case c = random_case(space, rng);
    mutate(space, {{0.5, 88.7}, {48, 1600}}, c, rng);
    ASSERT_EQ(c.operands.back().real(0), 0.25);
  }
}

}  // namespace
}  // namespace kerf::test
