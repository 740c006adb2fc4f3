#include "ops/fused/program.h"

#include <fmt/format.h>

#include <algorithm>

#include "numeric/error.h"
#include "ops/fused/run.h"
#include "ops/oracle.h"
#include "signature/structure.h"

namespace kerf::fused {
namespace {

// The ideal values of the steps before `step`.
std::vector<Value<double>> values_before(const Signature& signature, const Program& program,
                                         const Step& step, const Case& c, const Choices& choices) {
  const Program earlier{{program.steps.data(), &step}};
  const Arithmetic<double> m(Model{.storage = c.dtype});
  Evaluation<double> whole{.m = m, .choices = choices, .sizes = sizes_of(signature, c)};
  for (const Tensor& operand : c.operands) whole.in.push_back(to_bounds<double>(operand));
  std::vector<BoundTensor<double>> no_outputs;
  return Run<double>(signature, earlier, whole, &no_outputs).values;
}

// One run of an op as a case. What earlier steps compute is 1, unless `computed` has it.
class StandIn {
 public:
  StandIn(const Signature& signature, const Program& program, const Step& step, const Case& c,
          const std::vector<Value<double>>& computed = {})
      : call_(step.call), sizes_(sizes_of(signature, c)), part{call_.op->name, c.dtype} {
    const Op& op = *call_.op;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const Operand& input = op.inputs[i];
      Tensor& tensor =
          part.operands.emplace_back(input.dtype(c.dtype), call_.shape(input.axes, sizes_));
      const Step& source = program.steps[step.arguments[i].step];
      if (source.kind == Step::Kind::input && c.operands[source.index].dtype() == tensor.dtype()) {
        links_.push_back({i, source.index, places(source.axes, call_.layout(input.axes), sizes_)});
        continue;
      }
      if (!computed.empty()) {
        Tensor& values =
            results_.emplace_back(tensor.dtype(), Shape{count_elements(source.axes, sizes_)});
        for (int64_t k = 0; const Bound<double>& y : computed[step.arguments[i].step].bounds)
          values.set_real(k++, y.ideal);
        links_.push_back({i, -static_cast<int>(results_.size()),
                          places(source.axes, call_.layout(input.axes), sizes_)});
        continue;
      }
      const double value = source.kind == Step::Kind::number ? source.number : 1;
      const uint64_t bits = Tensor(tensor.dtype(), {}, {value}).bits(0);
      for (int64_t k = 0, size = tensor.size(); k < size; ++k) tensor.set_bits(k, bits);
    }
    std::vector<double> scalars;
    for (size_t i = signature.inputs.size(); i < c.operands.size(); ++i) {
      scalars.push_back(c.operands[i].real(0));
    }
    for (size_t i = 0; i < op.attributes.size(); ++i) {
      part.operands.push_back(
          Tensor(op.attributes[i].dtype(c.dtype), {}, {call_.attribute(i, sizes_, scalars)}));
    }
  }

  int64_t runs() const { return count_elements(call_.outer, sizes_); }

  void read(const Case& c, int64_t run) {
    for (const Link& link : links_) {
      Tensor& tensor = part.operands[link.operand];
      const Tensor& source = link.input < 0 ? results_[~link.input] : c.operands[link.input];
      for (int64_t k = 0, size = tensor.size(); k < size; ++k) {
        tensor.set_bits(k, source.bits(link.places[run * size + k]));
      }
    }
  }

  void write(Case& c, int64_t run) const {
    for (const Link& link : links_) {
      const Tensor& tensor = part.operands[link.operand];
      for (int64_t k = 0, size = tensor.size(); k < size; ++k) {
        c.operands[link.input].set_bits(link.places[run * size + k], tensor.bits(k));
      }
    }
  }

 private:
  struct Link {
    size_t operand;
    int input;  // or ~i for results_[i]
    std::vector<int64_t> places;
  };

  const Call& call_;
  Sizes sizes_;
  std::vector<Link> links_;
  std::vector<Tensor> results_;

 public:
  Case part;
};

bool is_call(const Step& step) { return step.is_needed && step.kind == Step::Kind::call; }

// An op that conforms its inputs has a domain, which those that a formula computes may leave.
bool may_leave_domain(const Program& program, const Step& step) {
  const auto is_computed = [&](const Argument& x) {
    const Step::Kind kind = program.steps[x.step].kind;
    return kind != Step::Kind::input && kind != Step::Kind::number;
  };
  return step.call.op->conform != nullptr && std::ranges::any_of(step.arguments, is_computed);
}

}  // namespace

bool has_axis(const Axes& axes, int axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

Axes united(Axes axes, const Axes& more) {
  for (const int axis : more) {
    if (!has_axis(axes, axis)) axes.push_back(axis);
  }
  return axes;
}

Axes without(Axes axes, const Axes& dropped) {
  std::erase_if(axes, [&](int axis) { return has_axis(dropped, axis); });
  return axes;
}

Axes common(const Axes& axes, const Axes& others) { return without(axes, without(axes, others)); }

int64_t count_elements(const Axes& axes, const Sizes& sizes) {
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(sizes[axis]);
  if (count <= kMaxElements) return static_cast<int64_t>(count);
  throw Error(fmt::format(
      "a step of the formula has more elements than kerf's limit of {}; make the case smaller",
      kMaxElements));
}

std::vector<int64_t> places(const Axes& part, const Axes& whole, const Sizes& sizes) {
  std::vector<int64_t> found(count_elements(whole, sizes));
  if (found.empty()) return found;
  int64_t filled = 1;
  for (size_t position = whole.size(); position-- > 0;) {
    const int axis = whole[position];
    int64_t stride = 0;
    for (const int own : part) stride = own == axis ? 1 : stride * sizes[own];
    const int64_t end = filled * sizes[axis];
    for (int64_t i = filled; i < end; ++i) found[i] = found[i - filled] + stride;
    filled = end;
  }
  return found;
}

Axes Call::layout(const std::vector<int>& declared) const {
  Axes axes = outer;
  for (const int dim : declared) axes.insert(axes.end(), dims[dim].begin(), dims[dim].end());
  return axes;
}

Shape Call::shape(const std::vector<int>& declared, const Sizes& sizes) const {
  Shape shape;
  for (const int dim : declared) shape.push_back(count_elements(dims[dim], sizes));
  return shape;
}

Axes Call::independent() const {
  if (op->batch >= 0) return united(outer, dims[op->batch]);
  return op->name == "matmul" ? layout(op->outputs[0].axes) : outer;
}

bool Call::accumulates() const {
  constexpr std::string_view kNames[] = {"sum",  "mean",         "dot",    "matmul",
                                         "gemv", "batch_matmul", "conv1d", "conv2d"};
  return op != nullptr &&
         std::find(std::begin(kNames), std::end(kNames), op->name) != std::end(kNames);
}

double Call::attribute(size_t i, const Sizes& sizes, const std::vector<double>& scalars) const {
  const Operand& declared = op->attributes[i];
  if (declared.role == Role::size && !dims[declared.target].empty()) {
    return static_cast<double>(count_elements(dims[declared.target], sizes));
  }
  return attributes[i].scalar < 0 ? attributes[i].value : scalars[attributes[i].scalar];
}

Choices Call::choices(const Choices& of_formula) const {
  Choices own;
  for (size_t i = 0; i < conventions.size(); ++i) {
    const std::vector<std::string>& answers = op->conventions[i].answers;
    const auto given = conventions[i] < 0 ? answers.begin()
                                          : std::find(answers.begin(), answers.end(),
                                                      of_formula.answers()[conventions[i]].second);
    own.add(op->conventions[i], given - answers.begin());
  }
  return own;
}

Validity validity_of_parts(const Signature& signature, const Program& program, const Case& c,
                           const Choices& choices) {
  Validity weakest;
  for (const Step& step : program.steps) {
    if (!is_call(step) || step.call.op->validity == nullptr) continue;
    const bool needs_values = weakest.demand < Demand::refuse && may_leave_domain(program, step);
    StandIn stand_in(signature, program, step, c,
                     needs_values ? values_before(signature, program, step, c, choices)
                                  : std::vector<Value<double>>());
    const Choices own = step.call.choices(choices);
    for (int64_t run = 0; run < stand_in.runs(); ++run) {
      stand_in.read(c, run);
      const Validity validity = step.call.op->validity(stand_in.part, own);
      if (validity.demand > weakest.demand) weakest = validity;
    }
  }
  // A fused kernel need not check what one of its parts would.
  if (weakest.demand == Demand::refuse) weakest.demand = Demand::nothing;
  return weakest;
}

void conform_to_parts(const Signature& signature, const Program& program, Case& c) {
  for (const Step& step : program.steps) {
    if (!is_call(step) || step.call.op->conform == nullptr) continue;
    StandIn stand_in(signature, program, step, c);
    for (int64_t run = 0; run < stand_in.runs(); ++run) {
      stand_in.read(c, run);
      step.call.op->conform(stand_in.part);
      stand_in.write(c, run);
    }
  }
}

}  // namespace kerf::fused
