#include <gtest/gtest.h>

#include "support/judging.h"

namespace kerf::test {
namespace {

TEST(sparse, an_absent_entry_times_infinity_is_skipped_or_nan) {
  const Case c = typed("spmm", R"("row_indices": [0], "col_indices": [0], "values": [2],
                       "b": [[3], [inf]], "m": 1)");
  EXPECT_EQ(verdict(c, "[[6]]"), "pass");
  EXPECT_EQ(verdict(c, "[[nan]]"), "pass");
  EXPECT_EQ(verdict(c, "[[inf]]"), "error[nonfinite]");
  EXPECT_EQ(verdict(c, "[[nan]]", "spmm.implicit_zeros=skip"), "error[nonfinite]");
}

TEST(sparse, unsorted_entries_may_be_refused_and_stray_ones_must_be) {
  const auto with_columns = [](const std::string& columns) {
    return typed("sparse_to_dense", R"("row_indices": [0, 0], "values": [5, 6], "rows": 1,
                 "cols": 3, "default_value": -1, "col_indices": )" +
                                        columns);
  };
  EXPECT_EQ(verdict(with_columns("[0, 2]"), "[[5, -1, 6]]"), "pass");
  EXPECT_EQ(verdict(with_columns("[0, 2]"), refusal()), "error[rejected]");
  EXPECT_EQ(verdict(with_columns("[2, 0]"), refusal()), "pass");
  EXPECT_EQ(verdict(with_columns("[2, 0]"), "[[5, -1, 6]]"), "error[value]");
  EXPECT_EQ(verdict(with_columns("[2, 2]"), "[[-1, -1, 11]]"), "pass");
  EXPECT_EQ(verdict(with_columns("[0, 3]"), "[[5, -1, -1]]"), "error[accepted]");
}

TEST(sparse, absent_entries_have_no_weight_in_a_softmax) {
  const Case c = typed("sparse_softmax", R"("row_indices": [0, 0, 2], "col_indices": [0, 2, 1],
                       "values": [0, 0, -200], "rows": 3, "cols": 4)");
  EXPECT_EQ(verdict(c, "[0.5, 0.5, 1]"), "pass");
  EXPECT_EQ(verdict(c, "[0.25, 0.25, 0]"), "error[value]");
}

TEST(sparse, a_softmax_need_not_check_its_indices) {
  const Case c = typed("sparse_softmax", R"("row_indices": [0], "col_indices": [1], "values": [0],
                       "rows": 1, "cols": 1)");
  EXPECT_EQ(verdict(c, "[1]"), "pass");
  EXPECT_EQ(verdict(c, refusal()), "pass");
}

TEST(sparse, the_mean_of_an_empty_segment_is_zero) {
  const Case c = typed("sparse_segment_mean", R"("data": [[1], [nan], [4]], "indices": [2, 0, 2],
                       "segment_ids": [1, 1, 1], "segments": 2)");
  EXPECT_EQ(verdict(c, "[[0], [3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[nan], [3]]"), "error[nonfinite]");
}

TEST(sparse, a_reshape_infers_a_size_beyond_what_doubles_hold) {
  const Case c = typed("sparse_reshape", R"("indices": [[2, 9007199254740990]], "values": [7],
                       "dense_shape": [3, 9007199254740991], "new_shape": [-1])");
  const auto moved_to = [](const std::string& place) {
    return Outcome{.outputs = {tensor("[[" + place + "]]", DType::i64), tensor("[7]"),
                               tensor("[27021597764222973]", DType::i64)}};
  };
  EXPECT_EQ(verdict(c, moved_to("27021597764222972")), "pass");
  EXPECT_EQ(verdict(c, moved_to("27021597764222971")), "error[value]");
}

}  // namespace
}  // namespace kerf::test
