#pragma once

#include <span>

#include "frontend/draft.h"

// Adds nodes with the dtypes that their arguments imply. Arithmetic on integers gives an integer,
// and an integer that meets a float is converted. Each function returns its node.
namespace kerf::frontend {

int add_number(Draft& draft, const Expression& at, double value, bool is_whole);
int as_float(Draft& draft, const Expression& at, int node);
// A bool: whether it is not 0.
int as_truth(Draft& draft, const Expression& at, int node);

// The integer dtype of arithmetic on the nodes. Nothing if one is a float, or unless
// `keeps_integers`; then it converts the others.
std::optional<DType> unify(Draft& draft, const Expression& at, std::span<int> nodes,
                           bool keeps_integers = true);

// A sum or a product.
int add_chain(Draft& draft, const Expression& at, Node::Kind kind,
              const std::vector<graph::Argument>& arguments);
int add_comparison(Draft& draft, const Expression& at, const std::string& sign, int a, int b);
int add_choice(Draft& draft, const Expression& at, int condition, int chosen, int otherwise);
// The table's elements at an index for each of `axes`.
int add_pick(Draft& draft, const Expression& at, int table, const Axes& axes,
             const std::vector<int>& indices);
int add_cast(Draft& draft, const Expression& at, int node, DType to);
// One node for each of the op's outputs.
std::vector<int> add_call(Draft& draft, Given given);

}  // namespace kerf::frontend
