#include "targets/pipe_target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "numeric/error.h"
#include "numeric/number_text.h"
#include "targets/adapter_link.h"
#include "targets/dlpack_types.h"

namespace kerf {
namespace {

using Json = nlohmann::json;

constexpr int kProtocol = 1;
// An interpreter may collect garbage or compile in any call.
constexpr double kAdapterPatience = 5;

[[noreturn]] void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(1);
}

[[noreturn]] void die_of_rubbish(std::string_view what) {
  std::fprintf(stderr, "\nkerf: the adapter broke the protocol with: %s\n",
               printable(what.substr(0, 120)).c_str());
  die_of(SIGABRT);
}

[[noreturn]] void die_like(AdapterLink& link) {
  const std::optional<int> status = link.wait_for_exit();
  if (status && WIFSIGNALED(*status)) die_of(WTERMSIG(*status));
  _exit(status ? WEXITSTATUS(*status) : 1);
}

size_t byte_size(const DLTensor& tensor) {
  return kerf_num_elements(&tensor) * tensor.dtype.bits / 8;
}

bool is_contiguous(const DLTensor& tensor) {
  int64_t step = 1;
  for (int axis = tensor.ndim; axis-- > 0; step *= tensor.shape[axis]) {
    if (tensor.strides[axis] != step) return byte_size(tensor) == 0;
  }
  return true;
}

// In row-major order, wherever they lie.
void append_elements(std::string& payload, const DLTensor& tensor) {
  const auto* data = static_cast<const char*>(tensor.data);
  if (is_contiguous(tensor)) {
    payload.append(data, byte_size(tensor));
    return;
  }
  Shape shape;
  Placement placement;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    shape.push_back(tensor.shape[axis]);
    placement.strides[axis] = tensor.strides[axis];
  }
  const int64_t size = tensor.dtype.bits / 8;
  for (const int64_t offset : placement.offsets(shape)) payload.append(data + offset * size, size);
}

// Names and dtypes are kerf's own, so they need no escaping.
template <class Declared>
void append_tensors(std::string& header, std::string& payload, const DLTensor* tensors,
                    const std::vector<Declared>& declared) {
  header += '[';
  for (size_t i = 0; i < declared.size(); ++i) {
    const DLTensor& tensor = tensors[i];
    header +=
        fmt::format(R"({}{{"name":"{}","dtype":"{}","shape":[{}],"bytes":{})", i == 0 ? "" : ",",
                    declared[i].name, name_of(from_dlpack(tensor.dtype).value_or(DType::u8)),
                    fmt::join(tensor.shape, tensor.shape + tensor.ndim, ","), byte_size(tensor));
    if (!is_contiguous(tensor)) {
      header += fmt::format(R"(,"strides":[{}])",
                            fmt::join(tensor.strides, tensor.strides + tensor.ndim, ","));
    }
    header += '}';
    append_elements(payload, tensor);
  }
  header += ']';
}

std::string attribute_text(const Operand& declared, DType dtype, const KerfAttr& attribute) {
  if (attribute.text != nullptr) return fmt::format("\"{}\"", attribute.text);
  if (!is_float(declared.dtype(dtype))) return std::to_string(attribute.integer);
  if (!std::isfinite(attribute.real)) return fmt::format("\"{}\"", rounded_text(attribute.real, 1));
  return Json(attribute.real).dump();
}

std::string request(size_t position, const KernelInfo& kernel, const Signature& op, Pass pass,
                    const KerfCall& call) {
  std::string header = fmt::format(R"({{"call":"{}","kernel":{},"op":"{}","dtype":"{}","attrs":{{)",
                                   pass == Pass::forward ? "forward" : "backward", position,
                                   op.name, name_of(kernel.dtype));
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    header += fmt::format(R"({}"{}":{})", i == 0 ? "" : ",", op.attributes[i].name,
                          attribute_text(op.attributes[i], kernel.dtype, call.attrs[i]));
  }
  std::string payload;
  append_tensors(header += R"(},"inputs":)", payload, call.inputs, op.inputs);
  if (pass == Pass::backward)
    append_tensors(header += R"(,"output_grads":)", payload, call.output_grads, op.outputs);
  return header + "}\n" + payload;
}

// One that kerf does not know becomes a type that the judge rejects.
DLDataType reported_type(const std::string& name) {
  for (int i = 0; i < kNumDTypes; ++i) {
    if (name == name_of(static_cast<DType>(i))) return to_dlpack(static_cast<DType>(i));
  }
  const auto bits = static_cast<uint8_t>(
      parse_integer(name.substr(std::min<size_t>(name.size(), 1))).value_or(0));
  return {static_cast<uint8_t>(name.starts_with('u') ? kDLUInt : kDLOpaqueHandle), bits, 1};
}

class PipeTarget final : public Target {
 public:
  PipeTarget(const TargetSpec& spec, AdapterCommand command, FindSignature find_signature)
      : command_(std::move(command)), find_signature_(std::move(find_signature)), info_{spec} {
    info_.patience = kAdapterPatience;
    Json hello;
    std::unique_ptr<AdapterLink> link = start(hello);
    try {
      info_.version = printable(hello.value("version", ""));
      for (size_t i = 0; i < hello.at("kernels").size(); ++i) {
        add_kernels(hello["kernels"].at(i), info_.kernels);
        positions_.resize(info_.kernels.size(), i);
      }
      for (const Json& entry : hello.value("unsupported", Json::array()))
        add_kernels(entry, info_.unsupported);
      (hello.value("forks", false) ? forking_ : session_) = std::move(link);
    } catch (const Json::exception& error) {
      throw load_error(fmt::format("its hello is malformed ({}); see docs/protocol.md",
                                   printable(error.what())));
    }
  }

  const TargetInfo& info() const override { return info_; }

  void open_session() override {
    if (session_) return;
    Json greeting;
    session_ = forking_ ? std::make_unique<AdapterLink>(forking_.get()) : start(greeting);
    if (!forking_) return;
    const std::string line = session_->read_line().value_or("nothing");
    greeting = Json::parse(line, nullptr, false);
    if (greeting.is_object() && greeting["status"] == "ready") return;
    throw load_error(fmt::format("a new session answered {}; check that it runs by itself",
                                 printable(line.substr(0, 200))));
  }

  void close_session() override { session_.reset(); }

  int invoke(size_t kernel, Pass pass, KerfCall& call) override {
    open_session();
    const KernelInfo& info = info_.kernels[kernel];
    // If this fails, the adapter's last message or its end says why.
    session_->send(request(positions_[kernel], info, find_signature_(info.op), pass, call));
    const std::optional<std::string> line = session_->read_line();
    if (!line) die_like(*session_);
    try {
      return take_reply(Json::parse(*line), pass, call);
    } catch (const std::exception&) {
      die_of_rubbish(*line);
    }
  }

 private:
  Error load_error(std::string_view cause) const {
    return Error{fmt::format("cannot load {}: {}", printable(info_.spec.name), cause)};
  }

  std::unique_ptr<AdapterLink> start(Json& hello) const {
    const Json not_found{
        {"kerf_protocol", kProtocol},
        {"error", fmt::format("cannot run {}; {}", printable(command_.words[0]), command_.remedy)}};
    auto link = std::make_unique<AdapterLink>(command_.words, not_found.dump() + "\n");
    const std::optional<std::string> line = link->read_line();
    if (!line) die_like(*link);
    hello = Json::parse(*line, nullptr, false);
    if (!hello.is_object() || !hello["kerf_protocol"].is_number_integer()) {
      throw load_error(fmt::format(
          "it starts with \"{}\" and not with the protocol's hello; see docs/protocol.md",
          printable(line->substr(0, 120))));
    }
    if (hello["kerf_protocol"] != kProtocol) {
      throw load_error(
          fmt::format("it speaks protocol {} and this kerf speaks {}; upgrade the older one",
                      hello["kerf_protocol"].dump(), kProtocol));
    }
    if (hello["error"].is_string()) throw load_error(printable(hello["error"].get<std::string>()));
    return link;
  }

  static void add_kernels(const Json& entry, std::vector<KernelInfo>& kernels) {
    std::string op = entry.at("op").get<std::string>();
    // A formula may have several lines, and is checked when it is read.
    if (op.find('=') == std::string::npos) op = printable(op);
    const bool named = entry.contains("name") && !entry["name"].is_null();
    for (const Json& dtype : entry.at("dtypes")) {
      kernels.push_back({named ? printable(entry["name"].get<std::string>()) : printable(op), op,
                         parse_dtype(dtype.get<std::string>()), entry.value("backward", false),
                         entry.value("valid_inputs_only", false), entry.value("settings", ""),
                         entry.value("compiles_per_shape", false)});
      KernelInfo& added = kernels.back();
      added.calling.fixed_attributes = entry.value("fixed_attrs", std::vector<std::string>());
      added.calling.requirements = entry.value("requirements", std::vector<std::string>());
      added.any_rank = entry.value("any_rank", false);
      added.strided = entry.value("strided", false);
    }
  }

  int take_reply(const Json& reply, Pass pass, KerfCall& call) {
    const std::string status = reply.at("status");
    if (status == "died" && reply.contains("signal")) die_of(reply["signal"]);
    if (status == "died") _exit(reply.value("exit", 1));
    if (status == "refused" || status == "unsupported") {
      message_ = reply.value("message", "");
      call.message = message_.c_str();
      return status == "refused" ? KERF_REFUSED : KERF_UNSUPPORTED;
    }
    if (status != "ok") throw Error("unknown status");
    int32_t i = 0;
    for (const Json& tensor : reply.at("outputs")) {
      if (!tensor.is_null()) take_tensor(tensor, i, pass, call);
      ++i;
    }
    // Passing the change on to kerf's own copy lets the one check for all targets see it.
    for (const Json& changed : reply.value("changed_inputs", Json::array())) {
      const auto input = changed.get<int32_t>();
      if (input < 0 || input >= call.num_inputs) throw Error("no such input");
      if (byte_size(call.inputs[input]) > 0) *static_cast<uint8_t*>(call.inputs[input].data) ^= 1U;
    }
    return KERF_OK;
  }

  // The buffer gets the size that the bytes have, and the view the shape and dtype that were
  // claimed.
  void take_tensor(const Json& tensor, int32_t i, Pass pass, KerfCall& call) {
    const auto bytes = tensor.at("bytes").get<int64_t>();
    if (bytes < 0 || bytes > 8 * kMaxElements) throw Error("too many bytes");
    std::vector<std::byte> data(bytes);
    if (!session_->read(data)) die_like(*session_);
    const auto shape = tensor.at("shape").get<std::vector<int64_t>>();
    const DLDataType type = reported_type(tensor.at("dtype"));
    DLTensor* view = nullptr;
    if (pass == Pass::forward) {
      const int64_t elements = bytes / std::max(type.bits / 8, 1);
      if (call.allocate(&call, i, type, 1, &elements) != nullptr) view = &call.outputs[i];
    } else if (i < call.num_inputs && call.input_grads[i].data != nullptr) {
      view = &call.input_grads[i];
    }
    if (view == nullptr) return;
    std::copy_n(data.begin(), std::min(data.size(), byte_size(*view)),
                static_cast<std::byte*>(view->data));
    view->dtype = type;
    view->ndim = static_cast<int32_t>(shape.size());
    std::copy_n(shape.begin(), std::min<size_t>(shape.size(), KERF_MAX_RANK), view->shape);
  }

  AdapterCommand command_;
  FindSignature find_signature_;
  TargetInfo info_;
  std::vector<size_t> positions_;  // of each kernel's entry in the hello
  std::unique_ptr<AdapterLink> forking_, session_;
  std::string message_;
};

}  // namespace

std::unique_ptr<Target> open_pipe(const TargetSpec& spec, AdapterCommand command,
                                  const FindSignature& find_signature) {
  return std::make_unique<PipeTarget>(spec, std::move(command), find_signature);
}

}  // namespace kerf
