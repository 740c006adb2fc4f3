#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/declarations.h"
#include "graph/graph.h"
#include "signature/expression.h"

// From a formula's text to its signature and its nodes. Everything here throws Error.
namespace kerf::frontend {

using namespace graph;
using Kind = Expression::Kind;

// These keep a backward pass within the parameters that a C function may have.
constexpr size_t kMostOperands = 16;
constexpr size_t kMostOutputs = 8;
constexpr size_t kMostAxes = 12;
constexpr size_t kMostNodes = 256;
// Each combination of answers to the conventions may cost a run of the oracle.
constexpr size_t kMostCombinations = 256;

// An op in the making. A draft without nodes is only a signature.
struct Draft {
  std::string_view text;
  Signature signature;
  Graph graph;
  Axes entangled;            // the axes along which slices are not independent
  std::string ambiguity;     // the complaint about a text that may not mean what its writer did
  size_t typed_scalars = 0;  // the first attributes; the others are defaults of the formula's ops
  Declarations declarations;
  Axes free_axes;  // those of the current statement's results that no input has
  std::vector<const Expression*> measured_axes;  // whose length the formula asks for
  std::map<int, int> as_floats;                  // for each integer node that has been converted

  std::set<int> unordered;  // the nodes to whose axes no tensor has given an order

  const Node& at(int node) const { return graph.nodes[node]; }

  [[noreturn]] void fail(const Expression& at, std::string_view problem) const {
    throw formula_error(text, at.position, problem);
  }
  // "[r,c]"
  std::string axes_text(const Axes& axes) const;
  std::vector<std::string> axis_names(const Axes& axes) const;
  bool has_tensor(std::string_view name) const;

  // Each returns the number of what it adds.
  int add_axis(const Expression& name);
  Axes add_axes(const Expression& indexed);
  int add_input(const Expression& indexed, Role role);
  int add_scalar(const Expression& name, std::vector<double> values = {});
  int add_node(const Expression& at, Node node);
  void add_output(const Expression& target, const Axes& axes, std::optional<DType> dtype = {});
  void check_new_name(const Expression& name) const;
  // Says that a node, if it is an input, holds positions along an axis.
  void make_index(int node, int axis);
};

// A call's arguments once its tensors have nodes.
struct Given {
  const Op& op;
  const Expression& call;
  std::vector<int> nodes;                     // for each input
  std::vector<const Expression*> attributes;  // null for a default
  const Expression* axis = nullptr;
  Axes kept;  // the axes that the result has to have, as far as is known
};

// Matches the arguments' axes with the op's dimensions.
Node bind(Draft& draft, const Given& given);

// Gives the signature what its nodes imply: conventions, notes, dtypes, a batch dimension.
void inherit_from_parts(Draft& draft);

}  // namespace kerf::frontend
