#include "api.h"

#include <algorithm>

namespace kerf::native::onednn {
namespace {

// From dnnl_types.h.
constexpr int kCpu = 1, kAnyFormat = 1, kQueryArgument = 255;
constexpr unsigned kInOrder = 1;
constexpr int kInvalidArguments = 2;
constexpr size_t kLayoutBytes = 696;  // oneDNN 2's dnnl_memory_desc_t
using Dims = std::array<int64_t, 12>;

int type_of(const Tensor& tensor) {
  constexpr std::string_view kTypes[] = {"",   "f16", "bf16", "f32",    "i32",   "i8",
                                         "u8", "",    "",     "f8e5m2", "f8e4m3"};
  const std::string_view type = tensor.type() == "bool" ? "i8" : tensor.type();
  const auto* found = std::find(std::begin(kTypes), std::end(kTypes), type);
  need(found != std::end(kTypes), "oneDNN's CPU engine lacks this dtype");
  return static_cast<int>(found - kTypes);
}

// `order` lists the axes from the innermost on.
Dims strides_of(const Shape& dims, const std::vector<size_t>& order) {
  Dims strides{};
  int64_t step = 1;
  for (const size_t axis : order) {
    strides[axis] = step;
    step *= std::max<int64_t>(dims[axis], 1);
  }
  return strides;
}

std::vector<size_t> last_axis_first(size_t rank) {
  std::vector<size_t> order;
  while (rank > 0) order.push_back(--rank);
  return order;
}

}  // namespace

Version version_of(const Library& library) { return *library.call<const Version*>("dnnl_version"); }

Api::Api(const Library& of) : library(of), is_v3(version_of(of).major == 3) {
  // The primitive cache tells engines apart by their kind alone.
  engine_ = make("dnnl_engine_create", "dnnl_engine_destroy", kCpu, size_t{0});
  stream_ = make("dnnl_stream_create", "dnnl_stream_destroy", engine_, kInOrder);
}

Api::~Api() {
  for (; !owned_.empty(); owned_.pop_back())
    library.call<int>(owned_.back().first, owned_.back().second);
}

void Api::check(int status, const std::string& function) {
  if (status == 0) return;
  const std::string message = function + " returns " + std::to_string(status);
  if (status == kInvalidArguments) throw Refused(message);
  throw Unsupported(message);
}

void* Api::scratch(size_t bytes) { return scratch_.emplace_back(bytes / sizeof(int64_t)).data(); }

template <class How>
Layout Api::layout(const char* by, const Operand& operand, How how) {
  Dims dims{};
  std::copy(operand.dims.begin(), operand.dims.end(), dims.begin());
  const auto rank = static_cast<int>(operand.dims.size());
  const int type = type_of(operand.tensor);
  if (is_v3) {
    return make(std::string("dnnl_memory_desc_create_with_") + by, "dnnl_memory_desc_destroy", rank,
                dims.data(), type, how);
  }
  void* result = scratch(kLayoutBytes);
  invoke(std::string("dnnl_memory_desc_init_by_") + by, result, rank, dims.data(), type, how);
  return result;
}

Layout Api::row_major(const Operand& operand) {
  return layout("strides", operand,
                strides_of(operand.dims, last_axis_first(operand.dims.size())).data());
}

Layout Api::channels_last(const Operand& operand) {
  std::vector<size_t> order = last_axis_first(operand.dims.size());
  std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  return layout("strides", operand, strides_of(operand.dims, order).data());
}

Layout Api::any(const Operand& operand) { return layout("tag", operand, kAnyFormat); }

Plan Api::reorder_plan(Layout from, Layout to, const void* attributes) {
  return make("dnnl_reorder_primitive_desc_create", kFreePlan, from, engine_, to, engine_,
              attributes);
}

Plan Api::sum_plan(Layout layout, std::array<float, 2> scales) {
  const char* create = "dnnl_sum_primitive_desc_create";
  const std::array terms = {layout, layout};
  if (is_v3) return plan_v3_as(create, layout, 2, scales.data(), terms.data());
  // oneDNN 2 takes an array of the descriptors themselves.
  char* both = static_cast<char*>(scratch(2 * kLayoutBytes));
  for (char* term : {both, both + kLayoutBytes})
    std::copy_n(static_cast<const char*>(layout), kLayoutBytes, term);
  return make(create, kFreePlan, layout, 2, scales.data(), both, nullptr, engine_);
}

Layout Api::wanted(Plan plan, int id) const {
  return library.call<Layout>("dnnl_primitive_desc_query_md", plan, kQueryArgument, id);
}

void* Api::memory(Layout layout, void* data) {
  return make("dnnl_memory_create", "dnnl_memory_destroy", layout, engine_, data);
}

void* Api::new_memory(Layout layout) {
  // With NaN in it, a result that is left unwritten is the same wrong one each time.
  constexpr size_t kAlignment = 64;
  const auto bytes = library.call<size_t>("dnnl_memory_desc_get_size", layout);
  auto& words = scratch_.emplace_back((bytes + kAlignment) / sizeof(int64_t) + 1, -1);
  char* start = reinterpret_cast<char*>(words.data());
  return memory(layout, start + (kAlignment - reinterpret_cast<uintptr_t>(start) % kAlignment));
}

void Api::run(Plan plan, const std::vector<Binding>& bindings) {
  const void* primitive = make("dnnl_primitive_create", "dnnl_primitive_destroy", plan);
  invoke("dnnl_primitive_execute", primitive, stream_, static_cast<int>(bindings.size()),
         bindings.data());
  invoke("dnnl_stream_wait", stream_);
}

void Api::execute(Plan plan, const std::vector<Argument>& inputs,
                  const std::vector<Argument>& outputs, const std::vector<int>& kept) {
  std::vector<Binding> bindings;
  std::vector<std::pair<Plan, std::vector<Binding>>> afterwards;
  const auto bind = [&](const Argument& argument, bool is_input) {
    const Layout ours = row_major(argument.operand), theirs = wanted(plan, argument.id);
    void* const own = memory(ours, argument.operand.tensor.data);
    const bool fits = theirs == nullptr || argument.operand.tensor.size() == 0 ||
                      library.call<size_t>("dnnl_memory_desc_get_size", theirs) == 0 ||
                      library.call<int>("dnnl_memory_desc_equal", ours, theirs) != 0;
    void* const used = fits ? own : new_memory(theirs);
    bindings.push_back({argument.id, used});
    if (fits) return;
    if (is_input) {
      run(reorder_plan(ours, theirs), {{kSrc, own}, {kDst, used}});
    } else {
      afterwards.push_back({reorder_plan(theirs, ours), {{kSrc, used}, {kDst, own}}});
    }
  };
  for (const Argument& argument : inputs) bind(argument, true);
  for (const Argument& argument : outputs) bind(argument, false);
  for (const int id : kept) {
    if (!kept_.contains(id)) kept_[id] = new_memory(wanted(plan, id));
    bindings.push_back({id, kept_[id]});
  }
  run(plan, bindings);
  for (const auto& [reorder, tensors] : afterwards) run(reorder, tensors);
}

}  // namespace kerf::native::onednn
