#include "store/expected_json.h"

#include <nlohmann/json.hpp>

#include "judge/expectation.h"
#include "signature/structure.h"
#include "store/tensor_json.h"

namespace kerf {
namespace {

void add_integers(Json& json, const ExpectedTensor& tensor) {
  const auto is_interval = [](const AllowedIntegers& y) { return y.low < y.high; };
  const bool intervals = std::any_of(tensor.integers.begin(), tensor.integers.end(), is_interval);
  for (int64_t i = 0; const AllowedIntegers& y : tensor.integers) {
    json["value"].push_back(y.ideal);
    if (!tensor.one_of.empty()) json["one_of"].push_back(tensor.one_of.of(i++));
    if (!intervals) continue;
    json["low"].push_back(y.low);
    json["high"].push_back(y.high);
  }
}

Json tensor_bounds(const ExpectedTensor& tensor) {
  Json json{{"dtype", name_of(tensor.dtype)},
            {"shape", std::vector<int64_t>(tensor.shape.begin(), tensor.shape.end())},
            {"value", Json::array()}};
  if (!is_float(tensor.dtype)) {
    add_integers(json, tensor);
    return json;
  }
  Json value = Json::array(), low = value, high = value, nan = value;
  for (const Allowed& y : tensor.floats) {
    value.push_back(number_json(format_of(tensor.dtype).round(y.ideal)));
    low.push_back(number_json(y.low));
    high.push_back(number_json(y.high));
    nan.push_back(y.may_nan);
  }
  json["value"] = std::move(value);
  json["low"] = std::move(low);
  json["high"] = std::move(high);
  json["nan_ok"] = std::move(nan);
  return json;
}

Json answer_json(const Op& op, const Expectation& expected) {
  Json answer;
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    answer["outputs"][op.outputs[i].name] = tensor_bounds(expected.outputs[i]);
  }
  for (size_t i = 0; i < expected.gradients.size(); ++i) {
    if (!op.inputs[i].has_gradient()) continue;
    answer["input_grads"][op.inputs[i].name] = tensor_bounds(expected.gradients[i]);
  }
  return answer;
}

}  // namespace

Json expected_json(const Kernel& kernel, const Case& c) {
  const Demand demand = validity_of(*kernel.op, c, kernel.choices.front()).demand;
  if (demand == Demand::refuse) return {{"call", "refuses"}};
  if (demand == Demand::nothing) return {{"call", "returns"}};
  Json answers = Json::array();
  for (const Choices& choices : kernel.choices) {
    Json answer = answer_json(*kernel.op, expect(*kernel.op, c, kernel.model, choices,
                                                 Enclosure::exact, !c.output_grads.empty()));
    if (std::find(answers.begin(), answers.end(), answer) == answers.end()) {
      answers.push_back(std::move(answer));
    }
  }
  return {{"call", demand == Demand::compute ? "computes" : "computes_or_refuses"},
          {"answers", std::move(answers)}};
}

}  // namespace kerf
