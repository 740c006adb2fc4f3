#include <gtest/gtest.h>

#include <set>

#include "frontend/lookup.h"
#include "generate/edge_walk.h"
#include "generate/mutation.h"
#include "generate/random_case.h"
#include "generate/shape_pool.h"
#include "signature/structure.h"
#include "triage/shrink.h"

namespace kerf {
namespace {

Space space_with(const char* op, const std::string& requirement) {
  Space space(find_op(op), DType::f32);
  space.max_elements = 2000;
  space.require(Requirement::parse(requirement, space.op));
  return space;
}

std::set<Sizes> generated_sizes(const Space& space) {
  std::set<Sizes> seen;
  const EdgeWalk walk(space);
  for (uint64_t i = 0; i < walk.size(); ++i) seen.insert(walk.sizes_at(i));
  Rng rng(1);
  for (int i = 0; i < 500; ++i) {
    Case c = random_case(space, rng);
    seen.insert(sizes_of(space.op, c));
    mutate(space, {{0.5, 88.7}, {48, 1600}}, c, rng);
    // A mutant's dense shape may outgrow the limits, and it is then not sent.
    if (space.op.outputs_depend_on_data() && !space.admits(c)) continue;
    check_structure(space.op, c);
    seen.insert(sizes_of(space.op, c));
  }
  return seen;
}

TEST(Sizes, move_to_the_nearest_allowed_but_not_to_zero) {
  const Space space = space_with("softmax", "cols % 8 == 0");
  EXPECT_EQ(space.constrained({3, 1}), (Sizes{3, 8}));
  EXPECT_EQ(space.constrained({3, 17}), (Sizes{3, 16}));
  EXPECT_EQ(space.constrained({3, 0}), (Sizes{3, 0}));
}

TEST(Sizes, meet_requirements_by_construction_and_stay_varied) {
  for (const char* text :
       {"m == n && k % 5 == 0", "m * n <= 12", "k & (k - 1) == 0", "k > 2 * m"}) {
    const Space space = space_with("matmul", text);
    const std::set<Sizes> seen = generated_sizes(space);
    EXPECT_GT(seen.size(), 50U) << text;
    for (const Sizes& sizes : seen) {
      ASSERT_EQ(first_broken(space.solver.requirements(), sizes), nullptr) << text;
    }
  }
}

TEST(Sizes, that_are_tied_shrink_together) {
  const Space space = space_with("softmax", "rows == cols");
  const Calls shrunk =
      shrink(space, {blank_case(space.op, DType::f32, {30, 30})},
             [&](const Calls& calls) { return sizes_of(space.op, calls[0])[1] >= 3; });
  EXPECT_EQ(sizes_of(space.op, shrunk[0]), (Sizes{3, 3}));
}

TEST(ShapePool, holds_every_generated_shape_but_those_with_other_strides_and_pads) {
  for (const Op* op : all_ops()) {
    Space space(*op, op->dtypes.front());
    space.pool = shape_pool(space);
    EXPECT_LE(space.pool.size(), 15U);
    const std::set<Sizes> seen = generated_sizes(space), pool(space.pool.begin(), space.pool.end());
    const auto has_choices = [](const Dim& dim) { return dim.values.size() > 1; };
    if (std::any_of(op->dims.begin(), op->dims.end(), has_choices)) {
      EXPECT_GT(seen.size(), pool.size()) << op->name;
    } else {
      EXPECT_EQ(seen, pool) << op->name;
    }
  }
}

}  // namespace
}  // namespace kerf
