#include "traced/traced_op.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "graph/forward.h"
#include "signature/structure.h"
#include "tensor/wire.h"
#include "traced/graph_reader.h"

namespace kerf::traced {
namespace {

// About 100 MB.
constexpr size_t kMostKeptNodes = 200'000;

constexpr Validity kNoAnswer{Demand::nothing, "no-answer",
                             "the reference has no answer for this input"};

constexpr const char* kOtherShapes =
    "some cases were not sent, since the reference's results had other shapes than were inferred";

std::string key_of_shapes(const Op& op, const Case& c) {
  WireWriter key;
  key(c.dtype);
  for (const int64_t size : sizes_of(op, c)) key(size);
  for (size_t i = op.inputs.size(); i < c.operands.size(); ++i) key(c.operands[i].bits(0));
  return std::string(key.bytes());
}

std::string key_of_values(const Op& op, const Case& c) {
  WireWriter key;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const std::span<const std::byte> bytes = c.operands[i].bytes();
    key(stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }
  return key_of_shapes(op, c).append(key.bytes());
}

bool has_stray_index(const Op& op, const Case& c, const Sizes& sizes) {
  for (size_t k = 0; k < op.inputs.size(); ++k) {
    const Operand& input = op.inputs[k];
    for (int64_t i = 0; input.role == Role::index && i < c.operands[k].size(); ++i) {
      const int64_t index = c.operands[k].integer(i);
      if (index != input.sentinel && (index < 0 || index >= sizes[input.target])) return true;
    }
  }
  return false;
}

// The nearest that rise from 0 to their total, if there is room for that.
Tensor as_offsets(Tensor x, const Offsets& offsets, int64_t total) {
  std::vector<int64_t> values(x.size());
  for (int64_t i = 0; i < x.size(); ++i) values[i] = static_cast<int64_t>(x.bits(i) % (total + 1));
  std::ranges::sort(values);
  const int64_t gap = offsets.may_repeat ? 0 : 1, last = x.size() - 1;
  for (int64_t i = 0; i <= last; ++i) {
    const int64_t earliest = i == 0 ? 0 : x.integer(i - 1) + gap, latest = total - gap * (last - i);
    const int64_t wanted = i == 0 ? 0 : i == last ? total : values[i];
    x.set_integer(i, std::max(earliest, std::min(wanted, latest)));
  }
  return x;
}

class TracedOp {
 public:
  TracedOp(Description description, Tracer* tracer)
      : description_(std::move(description)), tracer_(tracer) {
    Op& op = description_.op;
    op.for_case = [this](const Case& c) {
      const std::shared_ptr<const Instance> instance = instance_for(c);
      return instance ? std::shared_ptr<const Op>(instance, &instance->op) : nullptr;
    };
    op.validity = [this](const Case& c, const Choices& choices) { return validity(c, choices); };
    if (!description_.offsets.empty()) op.conform = [this](Case& c) { conform(c); };
    // A saved graph is for its whole case, and says nothing of fewer rows.
    if (tracer_ == nullptr) op.separable.clear(), op.batch = -1;
  }
  TracedOp(const TracedOp&) = delete;
  TracedOp& operator=(const TracedOp&) = delete;
  ~TracedOp() = default;

  const Description& description() const { return description_; }

  std::shared_ptr<const Instance> instance_for(const Case& c) {
    const Op& op = description_.op;
    if (tracer_ == nullptr) {
      const auto own = kept_.find(key_of_values(op, c));
      return (own != kept_.end() ? own->second : traced(key_of_shapes(op, c), c, false)).instance;
    }
    const Entry& entry = traced(key_of_shapes(op, c), c, false);
    return (entry.needs_values ? traced(key_of_values(op, c), c, true) : entry).instance;
  }

  void keep(const Case& c, const Document& json) {
    if (tracer_ != nullptr) return;
    const Entry entry{read_graph(description_, c, json)};
    if (!entry.instance) throw Error("its results do not have the shapes of the outputs");
    kept_[key_of_values(description_.op, c)] = entry;
    if (!json.value("reads_values", false)) kept_[key_of_shapes(description_.op, c)] = entry;
  }

 private:
  struct Entry {
    std::shared_ptr<const Instance> instance;
    bool needs_values = false;
  };

  // Valid until the next call.
  const Entry& traced(const std::string& key, const Case& c, bool with_values) {
    static const Entry none;
    if (const auto known = kept_.find(key); known != kept_.end()) return known->second;
    if (tracer_ == nullptr) return none;
    Entry entry = ask(c, with_values);
    kept_nodes_ += entry.instance ? entry.instance->op.graph->nodes.size() + 8 : 1;
    if (kept_nodes_ > kMostKeptNodes) {
      kept_.clear();
      kept_nodes_ = 0;
    }
    return kept_[key] = std::move(entry);
  }

  Entry ask(const Case& c, bool with_values) const try {
    const Document reply =
        Document::parse(tracer_->trace(description_.op, c, with_values), nullptr, false);
    if (!reply.is_object()) return {};
    if (!reply.contains("steps")) return {.needs_values = reply.value("needs_values", false)};
    const Entry entry{read_graph(description_, c, reply)};
    if (!entry.instance) tracer_->remark(kOtherShapes, false);
    return entry;
  } catch (const Error& error) {
    tracer_->remark(error.what(), true);
    return {};
  }

  bool has_offsets(const Case& c, const Sizes& sizes) const {
    return std::ranges::all_of(description_.offsets, [&](const Offsets& offsets) {
      const Tensor& x = c.operands[offsets.input];
      const int64_t total = sizes[offsets.total];
      return x.size() > 0 && x.integer(x.size() - 1) == total && x == as_offsets(x, offsets, total);
    });
  }

  void conform(Case& c) const {
    const Sizes sizes = sizes_of(description_.op, c);
    for (const Offsets& offsets : description_.offsets)
      c.operands[offsets.input] =
          as_offsets(c.operands[offsets.input], offsets, sizes[offsets.total]);
  }

  // Each case is asked about several times in a row.
  bool assumptions_hold(const std::shared_ptr<const Instance>& instance, const Case& c,
                        const Choices& choices) {
    const Op& op = instance->op;
    if (op.graph->assumptions.empty()) return true;
    std::string key = key_of_values(op, c);
    if (key == last_checked_) return last_held_;
    last_checked_ = std::move(key);
    return last_held_ = graph::assumptions_hold(
               *op.graph, graph::values_behind(op, op.graph->assumptions, c,
                                               {.storage = op.arithmetic_dtype(c.dtype)}, choices));
  }

  Validity validity(const Case& c, const Choices& choices) {
    const Sizes sizes = sizes_of(description_.op, c);
    if (has_stray_index(description_.op, c, sizes) || !has_offsets(c, sizes)) return kNoAnswer;
    const std::shared_ptr<const Instance> instance = instance_for(c);
    if (!instance || instance->validity.demand > Demand::compute_or_refuse ||
        !assumptions_hold(instance, c, choices))
      return kNoAnswer;
    if (!has_empty_axis(description_.op, sizes)) return instance->validity;
    return {Demand::compute_or_refuse, "empty-axis",
            "an empty axis gives the reference's result, or a refusal"};
  }

  Description description_;
  Tracer* tracer_;
  std::unordered_map<std::string, Entry> kept_;
  size_t kept_nodes_ = 0;
  std::string last_checked_;
  bool last_held_ = false;
};

std::map<std::string, TracedOp, std::less<>>& traced_ops() {
  static std::map<std::string, TracedOp, std::less<>> by_name;
  return by_name;
}

}  // namespace

const Op& define_op(std::string_view json, Tracer* tracer) {
  Description description = read_description(json);
  const std::string name = description.op.name;
  return traced_ops()
      .try_emplace(name, std::move(description), tracer)
      .first->second.description()
      .op;
}

const Op* lookup_op(std::string_view name) {
  const auto found = traced_ops().find(name);
  return found == traced_ops().end() ? nullptr : &found->second.description().op;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const auto& entry : traced_ops()) ops.push_back(&entry.second.description().op);
  return ops;
}

bool is_op_name(std::string_view name) { return name.starts_with(kNamePrefix); }

void forget_ops() { traced_ops().clear(); }

DType example_dtype(const Op& op) { return traced_ops().at(op.name).description().dtype; }

const std::vector<std::string>& inferred(const Op& op) {
  return traced_ops().at(op.name).description().inferred;
}

std::string lost_equality(const Op& op, const Case& c) {
  const Requirement* lost =
      first_broken(traced_ops().at(op.name).description().apart, sizes_of(op, c));
  return lost == nullptr ? "" : printable(lost->text());
}

std::string graph_of(const Op& op, const Case& c) {
  const std::shared_ptr<const Instance> instance = traced_ops().at(op.name).instance_for(c);
  return instance ? instance->json : "";
}

std::shared_ptr<const Op> graph_in_f64(const Op& op, const Case& c, const Case& widened) {
  Document json = parsed(graph_of(op, c));
  for (Document& step : json.at("steps")) {
    if (is_wide_float(dtype_in(step).value_or(DType::f64))) step["dtype"] = name_of(DType::f64);
  }
  const std::shared_ptr<const Instance> instance =
      read_graph(traced_ops().at(op.name).description(), widened, json);
  return {instance, &instance->op};
}

void keep_graph(const Op& op, const Case& c, std::string_view json) try {
  traced_ops().at(op.name).keep(c, parsed(json));
} catch (const std::exception& error) {
  throw Error(fmt::format("graph: {}", printable(error.what())));
}

}  // namespace kerf::traced
