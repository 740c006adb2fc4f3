#include "kernels/scalars.h"

#include <optional>

namespace reference::scalars {
namespace {

bool holds_integers(const DLTensor& tensor) {
  return tensor.dtype.code == kDLInt || tensor.dtype.code == kDLUInt;
}

// A tensor's elements in the type that holds them exactly, with no copy of one that has that type.
class Reader {
 public:
  explicit Reader(const DLTensor& tensor) {
    if (holds_integers(tensor)) {
      integers_.emplace(tensor);
    } else if (tensor.dtype.bits == 8) {
      bytes_ = elements<const uint8_t>(tensor);
    } else if (tensor.dtype.bits == 64) {
      doubles_.emplace(tensor);
    } else {
      floats_.emplace(tensor);
    }
  }

  template <class T>
  T at(size_t i) const {
    if (floats_) return static_cast<T>(floats_->all()[i]);
    if (doubles_) return static_cast<T>(doubles_->all()[i]);
    return integers_ ? static_cast<T>(integers_->all()[i]) : static_cast<T>(bytes_[i]);
  }

 private:
  std::optional<Input<int64_t>> integers_;
  std::optional<Input<double>> doubles_;
  std::optional<Input<float>> floats_;
  std::span<const uint8_t> bytes_;
};

template <class T>
class Arguments {
 public:
  explicit Arguments(const KerfCall& call) : inputs_(call.num_inputs) {
    for (int k = 0; k < call.num_inputs; ++k) readers_[k].emplace(call.inputs[k]);
    for (int k = 0; k < call.num_attrs; ++k)
      attributes_[inputs_ + k] = static_cast<T>(call.attrs[k].real);
  }

  Triple<T> at(size_t i) const {
    Triple<T> all = attributes_;
    for (int k = 0; k < inputs_; ++k) all[k] = readers_[k]->template at<T>(i);
    return all;
  }

 private:
  int inputs_;
  Triple<std::optional<Reader>> readers_;
  Triple<T> attributes_{};
};

template <class To, class Function>
void store_as(const DLTensor& tensor, Function value_at) {
  const Output<To> out(tensor);
  for (int64_t i = 0, size = kerf_num_elements(&tensor); i < size; ++i)
    out[i] = static_cast<To>(value_at(i));
}

template <class Function>
void store(const DLTensor& tensor, Function value_at) {
  if (holds_integers(tensor)) {
    store_as<int64_t>(tensor, value_at);
  } else if (tensor.dtype.bits == 64) {
    store_as<double>(tensor, value_at);
  } else {
    store_as<float>(tensor, value_at);
  }
}

}  // namespace

template <class T>
KerfStatus apply(KerfCall* call, T (*value)(const Triple<T>&)) {
  const Arguments<T> x(*call);
  store(call->outputs[0], [&](size_t i) { return value(x.at(i)); });
  return KERF_OK;
}

template <class T>
KerfStatus apply_slopes(KerfCall* call, Triple<T> (*slopes)(const Triple<T>&)) {
  const Arguments<T> x(*call);
  const Reader dy(call->output_grads[0]);
  for (int input = 0; input < call->num_inputs; ++input) {
    if (call->input_grads[input].data == nullptr) continue;
    store(call->input_grads[input], [&](size_t i) { return dy.at<T>(i) * slopes(x.at(i))[input]; });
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
