#include "kernels/scalars.h"

#include <algorithm>

namespace reference::scalars {
namespace {

bool holds_integers(const DLTensor& tensor) {
  return tensor.dtype.code == kDLInt || tensor.dtype.code == kDLUInt;
}

template <class T, class From>
void fill_column(std::vector<Triple<T>>& arguments, int column, std::span<const From> values) {
  for (size_t i = 0; i < values.size(); ++i) arguments[i][column] = static_cast<T>(values[i]);
}

template <class T>
std::vector<Triple<T>> arguments_of(const KerfCall& call) {
  Triple<T> attributes{};
  for (int i = 0; i < call.num_attrs; ++i)
    attributes[call.num_inputs + i] = static_cast<T>(call.attrs[i].real);
  std::vector<Triple<T>> arguments(kerf_num_elements(&call.inputs[0]), attributes);
  for (int i = 0; i < call.num_inputs; ++i) {
    const DLTensor& input = call.inputs[i];
    if (holds_integers(input)) {
      fill_column(arguments, i, Input<int64_t>(input).all());
    } else if (input.dtype.bits == 8) {
      fill_column(arguments, i, elements<const uint8_t>(input));
    } else if (input.dtype.bits == 64) {
      fill_column(arguments, i, Input<double>(input).all());
    } else {
      fill_column(arguments, i, Input<float>(input).all());
    }
  }
  return arguments;
}

template <class To, class T>
void store_as(const std::vector<T>& values, const DLTensor& tensor) {
  const Output<To> out(tensor);
  for (size_t i = 0; i < values.size(); ++i) out[i] = static_cast<To>(values[i]);
}

template <class T>
void store(const std::vector<T>& values, const DLTensor& tensor) {
  if (holds_integers(tensor)) {
    store_as<int64_t>(values, tensor);
  } else if (tensor.dtype.bits == 64) {
    store_as<double>(values, tensor);
  } else {
    store_as<float>(values, tensor);
  }
}

template <class T>
std::vector<T> upstream_of(const DLTensor& tensor) {
  const auto copied = [](const auto& dy) {
    return std::vector<T>(dy.all().begin(), dy.all().end());
  };
  return tensor.dtype.bits == 64 ? copied(Input<double>(tensor)) : copied(Input<float>(tensor));
}

}  // namespace

template <class T>
KerfStatus apply(KerfCall* call, T (*value)(const Triple<T>&)) {
  const std::vector<Triple<T>> arguments = arguments_of<T>(*call);
  std::vector<T> y(arguments.size());
  std::transform(arguments.begin(), arguments.end(), y.begin(), value);
  store(y, call->outputs[0]);
  return KERF_OK;
}

template <class T>
KerfStatus apply_slopes(KerfCall* call, Triple<T> (*slopes)(const Triple<T>&)) {
  std::vector<Triple<T>> each = arguments_of<T>(*call);
  std::transform(each.begin(), each.end(), each.begin(), slopes);
  for (int input = 0; input < call->num_inputs; ++input) {
    if (call->input_grads[input].data == nullptr) continue;
    std::vector<T> gradient = upstream_of<T>(call->output_grads[0]);
    for (size_t i = 0; i < gradient.size(); ++i) gradient[i] *= each[i][input];
    store(gradient, call->input_grads[input]);
  }
  return KERF_OK;
}

template KerfStatus apply(KerfCall*, float (*)(const Triple<float>&));
template KerfStatus apply(KerfCall*, double (*)(const Triple<double>&));
template KerfStatus apply(KerfCall*, Exact (*)(const Triple<Exact>&));
template KerfStatus apply(KerfCall*, int64_t (*)(const Triple<int64_t>&));
template KerfStatus apply_slopes(KerfCall*, Triple<float> (*)(const Triple<float>&));
template KerfStatus apply_slopes(KerfCall*, Triple<double> (*)(const Triple<double>&));
template KerfStatus apply_slopes(KerfCall*, Triple<Exact> (*)(const Triple<Exact>&));

}  // namespace reference::scalars
