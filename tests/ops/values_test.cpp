// The oracles against answers from tables and from working by hand.
#include <gtest/gtest.h>

#include <numbers>

#include "judge/expectation.h"
#include "signature/structure.h"
#include "support/judging.h"

namespace kerf::test {
namespace {

struct Known {
  const char *op, *inputs;
  std::vector<double> y;
};

const std::vector<Known> kKnown = {
    {"exp", R"("x": [1, 0, -inf, inf, 710])", {std::numbers::e, 1, 0, kInfinity, kInfinity}},
    {"log", R"("x": [2, 10, 0, -1])", {std::numbers::ln2, std::numbers::ln10, -kInfinity, kNaN}},
    {"sqrt", R"("x": [2, 0x1p-1074, inf, -1])", {std::numbers::sqrt2, 0x1p-537, kInfinity, kNaN}},
    {"tanh", R"("x": [1, 1e-300, -inf])", {0.76159415595576489, 1e-300, -1}},
    // Phi(1), and Phi(-10), which 1 + erf would lose.
    {"gelu", R"("x": [1, -10, -inf])", {0.84134474606854295, -7.6198530241605261e-23, 0}},
    {"softmax",
     R"("x": [[1e300, 1e300], [1, 0], [3, -inf]])",
     {0.5, 0.5, 0.73105857863000488, 0.26894142136999512, 1, 0}},
    {"logsumexp", R"("x": [[0, 0], [-1000, -inf]])", {std::numbers::ln2, -1000}},
    {"sparsemax", R"("x": [[1, 0.5, -1], [1e30, 0, -inf]])", {0.75, 0.25, 0, 1, 0, 0}},
    {"layer_norm", R"("x": [[1, 7]], "gamma": [2, 4], "beta": [10, 20], "eps": 7)", {8.5, 23}},
    {"sum", R"("x": [[1, 2, 4], [1e30, 1, -1e30]])", {7, 1}},
    {"max", R"("x": [[-3, -2], [-inf, -inf]])", {-2, -kInfinity}},
    {"argmax", R"("x": [[3, 9, 4], [-inf, -inf, -1]])", {1, 2}},
    {"matmul", R"("a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]])", {19, 22, 43, 50}},
    {"scatter_div", R"("x": [[6], [8]], "indices": [1, 1], "updates": [[2], [8]])", {6, 0.5}},
    {"sparse_fill_empty_rows",
     R"("indices": [[1, 2]], "values": [5], "dense_shape": [3, 4], "default_value": 9)",
     {0, 0, 1, 2, 2, 0}},
    {"random_uniform", R"("n": 2, "low": 2, "high": 4)", {3, 3}},
};

TEST(oracle_values, match_known_ones) {
  for (const Known& known : kKnown) {
    const Case c = typed(known.op, known.inputs, DType::f64);
    const Kernel kernel = kernel_for(c);
    const ExpectedTensor y =
        expect(*kernel.op, c, kernel.model, kernel.choices[0], Enclosure::exact, false).outputs[0];
    ASSERT_EQ(y.shape.elements(), known.y.size()) << known.op;
    for (size_t i = 0; i < known.y.size(); ++i) {
      const double ideal =
          is_float(y.dtype) ? y.floats[i].ideal : static_cast<double>(y.integers[i].ideal);
      EXPECT_TRUE(std::isnan(known.y[i]) ? std::isnan(ideal) : ideal == known.y[i])
          << known.op << " element " << i << " is " << ideal;
    }
  }
}

TEST(oracle_values, sparse_fill_empty_rows_has_four_outputs) {
  const Case c = typed("sparse_fill_empty_rows", R"("indices": [[0, 1], [2, 3], [2, 0]],
      "values": [5, 6, 7], "dense_shape": [4, 4], "default_value": 9)");
  const Outcome right{.outputs = {tensor("[[0, 1], [1, 0], [2, 3], [2, 0], [3, 0]]", DType::i64),
                                  tensor("[5, 9, 6, 7, 9]"), tensor("[0, 1, 0, 1]", DType::boolean),
                                  tensor("[0, 2, 3]", DType::i64)}};
  EXPECT_EQ(verdict(c, right), "pass");
  for (size_t output = 0; output < 4; ++output) {
    Outcome wrong = right;
    wrong.outputs[output].set_real(1, wrong.outputs[output].real(1) - 1);
    EXPECT_EQ(verdict(c, wrong), "error[value]") << output;
  }
}

TEST(oracle_values, integers_are_exact_beyond_2_to_the_53) {
  const Case largest = typed("max", R"("x": [[9007199254740992, 9007199254740993]])", DType::i64);
  EXPECT_EQ(verdict(largest, "[9007199254740993]"), "pass");
  EXPECT_EQ(verdict(largest, "[9007199254740992]"), "error[value]");
  const Case product = typed("matmul", R"("a": [[4294967297]], "b": [[4294967297]])", DType::i64);
  EXPECT_EQ(verdict(product, "[[8589934593]]"), "pass");
}

TEST(oracle_values, integer_division_truncates) {
  const Case c =
      typed("scatter_div", R"("x": [[-7]], "indices": [0], "updates": [[2]])", DType::i32);
  EXPECT_EQ(verdict(c, "[[-3]]"), "pass");
  EXPECT_EQ(verdict(c, "[[-4]]"), "error[value]");
}

}  // namespace
}  // namespace kerf::test
