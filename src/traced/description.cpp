#include "traced/description.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tensor/wire.h"
#include "traced/document.h"

namespace kerf::traced {
namespace {

constexpr size_t kMostTracedOutputs = 16, kMostDims = 64, kLongestIdentifier = 64;
// Each combination of answers may cost a run of the oracle.
constexpr size_t kFewAnswers = 64, kMostAnswers = 4096;

// Names go into requests and programs as they are.
std::string checked_name(const Document& value, std::string_view also_allowed = "") {
  const std::string name = value;
  const auto is_allowed = [&](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) || letter == '_' ||
           also_allowed.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!name.empty() && name.size() <= kLongestIdentifier && std::ranges::all_of(name, is_allowed) &&
      std::isdigit(name[0]) == 0)
    return name;
  throw Error(fmt::format("'{}' is no name", printable(name.substr(0, kLongestIdentifier))));
}

void check_count(size_t count, size_t most, std::string_view what) {
  if (count > most) throw Error(fmt::format("it has {} {}; kerf's limit is {}", count, what, most));
}

class DescriptionReader {
 public:
  explicit DescriptionReader(const Document& json) : json_(json), op_(read_.op) {}

  Description read() && {
    allow_only(json_, {"reference", "tensors",    "device",  "dtype",         "dims",
                       "inputs",    "outputs",    "scalars", "constraints",   "ranges",
                       "arguments", "returns",    "aliases", "ops",           "numbers",
                       "batch",     "contracted", "work",    "work_per_turn", "apart"});
    read_.dtype = dtype_in(json_).value_or(DType::f32);
    if (!is_wide_float(read_.dtype)) throw Error("its dtype is not f16, bf16, f32 or f64");
    for (const Document& dim : list_in(json_, "dims")) add_dim(dim);
    for (const Document& input : list_in(json_, "inputs")) add_input(input);
    for (const Document& scalar : list_in(json_, "scalars")) add_scalar(scalar);
    for (const Document& output : list_in(json_, "outputs")) add_output(output);
    check_counts();
    op_.constraints = json_.value("constraints", std::vector<std::string>());
    op_.ranges = json_.value("ranges", std::vector<std::string>());
    add_work();
    add_parts();
    op_.definition = json_.dump();
    name_it();
    op_.resolve();
    tell();
    return std::move(read_);
  }

 private:
  int dim_named(const Document& name) const {
    const int dim = op_.find_dim(name.get<std::string>());
    if (dim < 0) throw Error(fmt::format("there is no size {}", printable(name.dump())));
    return dim;
  }

  std::vector<std::string> dims_of(const Document& tensor) const {
    std::vector<std::string> names;
    for (const Document& name : list_in(tensor, "dims"))
      names.push_back(op_.dims[dim_named(name)].name);
    check_count(names.size(), kMaxRank, "axes in one tensor");
    return names;
  }

  std::string new_name(const Document& item) {
    const std::string name = checked_name(item.at("name"));
    if (!names_.insert(name).second) throw Error(fmt::format("{} comes twice", name));
    return name;
  }

  void add_dim(const Document& json) {
    allow_only(json, {"name", "is", "min", "max", "longest", "example"});
    Dim dim{.name = checked_name(json.at("name"), ".[]"), .expression = json.value("is", "")};
    for (const auto& [key, limit] :
         {std::pair{"min", &dim.min}, {"max", &dim.max}, {"longest", &dim.longest}}) {
      if (json.contains(key)) *limit = whole_number(json[key], 0, kMaxElements);
    }
    if (dim.min > std::min(dim.max, dim.longest)) throw Error("a size has no value");
    if (json.contains("example") && !dim.is_derived())
      op_.production_sizes.emplace_back(dim.name, whole_number(json["example"], 0, INT32_MAX));
    // Or two sizes could each follow from the other.
    if (dim.is_derived()) Requirement::parse_size(dim.expression, op_);
    op_.dims.push_back(std::move(dim));
  }

  void add_input(const Document& json) {
    allow_only(json, {"name", "dims", "dtype", "gradient", "within", "sentinel", "offsets_to",
                      "may_repeat", "order", "summed", "parameter"});
    Operand input{.name = new_name(json), .dims = dims_of(json), .type = dtype_in(json)};
    const DType dtype = input.dtype(DType::f32);
    if (dtype == DType::boolean) input.role = Role::mask;
    if (json.contains("within") && !is_float(dtype)) {
      input.role = Role::index;
      input.within = op_.dims[dim_named(json["within"])].name;
    }
    if (json.contains("sentinel"))
      input.sentinel = whole_number(json["sentinel"], INT32_MIN, INT32_MAX);
    if (json.contains("summed")) input.summed_dim = dim_named(json["summed"]);
    if (json.contains("offsets_to") && !is_float(dtype)) {
      read_.offsets.push_back(
          {op_.inputs.size(), dim_named(json["offsets_to"]), json.value("may_repeat", false)});
    }
    input.wants_gradient = json.value("gradient", false);
    op_.inputs.push_back(std::move(input));
  }

  void add_scalar(const Document& json) {
    allow_only(json, {"name", "value", "dtype"});
    Operand scalar{.name = new_name(json),
                   .role = Role::option,
                   .values = {real_number(json.at("value"))},
                   .type = dtype_in(json)};
    if (op_.find_dim(scalar.name) >= 0) {
      scalar.role = Role::size;
      scalar.type.reset();
    }
    op_.attributes.push_back(std::move(scalar));
  }

  void add_output(const Document& json) {
    allow_only(json, {"name", "dims", "dtype", "replaces", "widened"});
    op_.outputs.push_back({.name = new_name(json), .dims = dims_of(json), .dtype = dtype_in(json)});
    if (json.contains("replaces"))
      replaced_[checked_name(json["replaces"])] = op_.outputs.back().name;
  }

  void check_counts() const {
    check_count(op_.num_operands(), kMaxOperands, "tensors and scalars");
    check_count(op_.outputs.size(), kMostTracedOutputs, "outputs");
    check_count(op_.dims.size(), kMostDims, "sizes");
    if (op_.outputs.empty()) throw Error("it returns no tensor, and changes none");
    if (std::ranges::count(op_.inputs, Role::value, &Operand::role) == 0)
      throw Error("none of its inputs holds numbers");
    if (std::ranges::none_of(op_.dims, &Dim::is_length))
      throw Error("none of its inputs has an axis");
  }

  void add_work() {
    std::vector<int>& loop = op_.loops.emplace_back();
    for (const Document& name : list_in(json_, "work")) loop.push_back(dim_named(name));
    op_.work_per_turn = json_.value("work_per_turn", 1.0);
    if (json_.contains("contracted"))
      op_.contracted_dim = op_.dims[dim_named(json_["contracted"])].name;
    if (json_.contains("batch")) op_.batch_dim = op_.dims[dim_named(json_["batch"])].name;
  }

  int place_of(const std::string& name) const {
    const std::vector<Convention>& all = op_.conventions;
    return static_cast<int>(std::ranges::find(all, name, &Convention::name) - all.begin());
  }

  int add_convention(const Op& part, Convention convention) {
    const std::string name = convention.name;
    for (int use = 2; place_of(convention.name) < std::ssize(op_.conventions); ++use)
      convention.name = fmt::format("{}.{}", name, use);
    convention.meaning = fmt::format("in {}, {}", part.name, convention.meaning);
    answers_ *= convention.open_answers;
    op_.conventions.push_back(std::move(convention));
    // Choices has a bit for each.
    if (answers_ <= kMostAnswers && op_.conventions.size() <= 32)
      return place_of(op_.conventions.back().name);
    throw Error(fmt::format(
        "the conventions of its ops combine in more than {} ways, which is kerf's limit; test a "
        "part at a time",
        kMostAnswers));
  }

  // Two ops are two pieces of the kernel's code, so each has its own answer while those are few.
  void add_conventions(const std::vector<const Op*>& parts) {
    std::vector<std::pair<const Op*, size_t>> shared;
    for (const Op* part : parts) {
      std::vector<int>& places = read_.conventions[part];
      for (const Convention& convention : part->conventions) {
        // No case has an index out of range.
        if (convention.name == part->outputs[0].widened_by ||
            convention.name.starts_with("indices.")) {
          places.push_back(-1);
        } else if (place_of(convention.name) == std::ssize(op_.conventions)) {
          places.push_back(add_convention(*part, convention));
        } else {
          shared.emplace_back(part, places.size());
          places.push_back(place_of(convention.name));
        }
      }
    }
    for (const auto& [part, i] : shared) {
      const Convention& convention = part->conventions[i];
      if (convention.open_answers > 1 && answers_ * convention.open_answers <= kFewAnswers)
        read_.conventions[part][i] = add_convention(*part, convention);
    }
  }

  void add_parts() {
    std::vector<const Op*> parts;
    for (const Document& name : list_in(json_, "ops")) {
      const Op* part = lookup_in_catalogue(name.get<std::string>());
      if (part == nullptr) throw Error(fmt::format("kerf has no op {}", printable(name.dump())));
      if (std::ranges::count(parts, part) == 0) parts.push_back(part);
      op_.convolves |= part->convolves;
      op_.computes_factors |= part->accumulates && part->inputs.size() > 1;
    }
    add_conventions(parts);
    std::vector<double> numbers;
    for (const Document& number : list_in(json_, "numbers")) numbers.push_back(real_number(number));
    op_.thresholds = [parts, numbers](const FloatFormat& format) {
      std::vector<double> all = numbers;
      for (const Op* part : parts) {
        if (part->thresholds) std::ranges::copy(part->thresholds(format), std::back_inserter(all));
      }
      return all;
    };
    op_.hands_on_results = op_.may_jump_anywhere = true;
  }

  // Saved cases stay those of a reference whose body is edited.
  void name_it() {
    std::string identity = json_.value("reference", "");
    std::vector<std::string> parameters;
    const auto add = [&](const auto& tensor, std::optional<DType> dtype) {
      identity += fmt::format(" {}[{}]{}", tensor.name, fmt::join(tensor.dims, ","),
                              dtype ? name_of(*dtype) : "");
    };
    for (const Operand& x : op_.inputs) {
      add(x, x.type);
      const auto replaced = replaced_.find(x.name);
      parameters.push_back(replaced == replaced_.end() ? x.name : x.name + "=" + replaced->second);
    }
    for (const Output& y : op_.outputs) {
      add(y, y.dtype);
      if (std::ranges::none_of(replaced_, [&](const auto& pair) { return pair.second == y.name; }))
        parameters.push_back(y.name);
    }
    for (const Dim& dim : op_.dims) {
      if (!dim.is_derived() && op_.find_operand(dim.name) < 0) parameters.push_back(dim.name);
    }
    for (const Operand& scalar : op_.attributes) {
      add(scalar, scalar.type);
      parameters.push_back(scalar.name);
    }
    const uint64_t hash = stable_hash(identity);
    op_.name = fmt::format("{}{:08x}", kNamePrefix, static_cast<uint32_t>(hash ^ hash >> 32U));
    op_.summary = printable(json_.value("reference", ""));
    op_.c_parameters = fmt::format("{}", fmt::join(parameters, ","));
  }

  std::string tensor_text(const auto& tensor, std::optional<DType> dtype) const {
    std::vector<std::string> sizes;
    for (const int axis : tensor.axes) {
      const Dim& dim = op_.dims[axis];
      sizes.push_back(dim.is_derived() ? printable(dim.expression) : dim.name);
    }
    return fmt::format("{}: {}({})", tensor.name, dtype ? fmt::format("{} ", name_of(*dtype)) : "",
                       fmt::join(sizes, ", "));
  }

  std::string input_text(size_t i) const {
    const Operand& x = op_.inputs[i];
    std::string text = tensor_text(x, x.type);
    if (x.has_gradient()) text += ", with its gradient";
    if (x.role == Role::index) text += ", positions below " + x.within;
    if (x.sentinel) text += fmt::format(" or {}", *x.sentinel);
    for (const Offsets& offsets : read_.offsets) {
      if (offsets.input == i) text += ", rising from 0 to " + op_.dims[offsets.total].name;
    }
    if (replaced_.contains(x.name)) text += ", changed in place to " + replaced_.at(x.name);
    return text;
  }

  void tell() {
    std::vector<std::string>& lines = read_.inferred;
    for (size_t i = 0; i < op_.inputs.size(); ++i) lines.push_back(input_text(i));
    for (const Output& y : op_.outputs) lines.push_back("-> " + tensor_text(y, y.dtype));
    std::vector<std::string> rules;
    for (const Dim& dim : op_.dims) {
      if (dim.min > 1) rules.push_back(fmt::format("{} >= {}", dim.name, dim.min));
      const int64_t most = std::min(dim.max, dim.longest);
      if (most < kMaxElements) rules.push_back(fmt::format("{} <= {}", dim.name, most));
    }
    for (const std::string& constraint : op_.constraints) rules.push_back(printable(constraint));
    if (!rules.empty()) lines.push_back(fmt::format("where {}", fmt::join(rules, ", ")));
    if (!op_.ranges.empty())
      lines.push_back(printable(fmt::format("with {}", fmt::join(op_.ranges, ", "))));
    for (const Document& equality : list_in(json_, "apart"))
      read_.apart.push_back(Requirement::parse(equality, op_).front());
  }

  const Document& json_;
  Description read_;
  Op& op_;
  std::set<std::string> names_;
  std::map<std::string, std::string> replaced_;  // by input, the output that takes its place
  size_t answers_ = 1;
};

}  // namespace

Description read_description(std::string_view json) try {
  return DescriptionReader(parsed(json)).read();
} catch (const Document::exception& error) {
  throw Error(
      fmt::format("the reference's description is malformed ({})", printable(error.what())));
}

}  // namespace kerf::traced
