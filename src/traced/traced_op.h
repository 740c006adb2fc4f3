#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.h"

// An op whose specification is a user's reference function. A tracer records a graph for each
// shape, or for each case if the function looks at its values.
namespace kerf::traced {

class Tracer {
 public:
  virtual ~Tracer() = default;
  // The tracer's reply (docs/protocol.md). Empty if it has gone.
  virtual std::string trace(const Op& op, const Case& c, bool with_values) = 0;
  // About a graph that kerf cannot take. The tracer keeps it for the end of the run.
  virtual void remark(const std::string& text, bool is_problem) = 0;
};

// From the JSON that describes it. The op that is defined first under a name stands, and only one
// that is defined with a tracer has graphs other than saved ones. Throws Error.
const Op& define_op(std::string_view json, Tracer* tracer = nullptr);
// Null if there is none.
const Op* lookup_op(std::string_view name);
std::vector<const Op*> all_ops();
bool is_op_name(std::string_view name);
void forget_ops();

// The dtype of the example.
DType example_dtype(const Op& op);
// A line for each fact that the tracer has inferred.
const std::vector<std::string>& inferred(const Op& op);

// An equality of sizes that the example has and the case has not. Empty if there is none.
std::string lost_equality(const Op& op, const Case& c);

// As JSON, for a case file. Empty if the case has none.
std::string graph_of(const Op& op, const Case& c);
// Takes such a graph back, unless the op has a tracer. Throws Error.
void keep_graph(const Op& op, const Case& c, std::string_view json);

// The graph of a case that has one, with every float widened, for that case's f64 counterpart.
std::shared_ptr<const Op> graph_in_f64(const Op& op, const Case& c, const Case& widened);

}  // namespace kerf::traced
