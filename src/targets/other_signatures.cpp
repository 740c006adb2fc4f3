#include "targets/other_signatures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "targets/parameter_parser.h"

namespace kerf {
namespace {

using Kind = Parameter::Kind;
using List = std::vector<Parameter>;

// Each costs a process or two.
constexpr size_t kMostLists = 160;

template <class Unwanted>
List without(List list, Unwanted unwanted) {
  std::erase_if(list, unwanted);
  return list;
}

List only(const List& list, Kind kind) {
  return without(list, [&](const Parameter& p) { return p.kind != kind; });
}

List operator+(List a, const List& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

List spelled(const std::string& text) { return {{.text = text}}; }

std::string text_of(const List& list) {
  std::string text;
  for (const Parameter& p : list) text += (text.empty() ? "" : ",") + p.text;
  return text;
}

std::vector<List> orders_of(const List& list) {
  std::vector<size_t> order(list.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::vector<List> orders;
  do {
    List& ordered = orders.emplace_back();
    for (const size_t i : order) ordered.push_back(list[i]);
  } while (orders.size() < kMostLists && std::next_permutation(order.begin(), order.end()));
  return orders;
}

// The arrays in any order, before or after the sizes in any order.
std::vector<List> reorderings(const List& list) {
  if (list.size() <= 4) return orders_of(list);
  const List rest = without(
      list, [](const Parameter& p) { return p.kind == Kind::array || p.kind == Kind::size; });
  std::vector<List> lists;
  // The order of the sizes is the likeliest to be guessed wrong.
  for (const List& sizes : orders_of(only(list, Kind::size)))
    lists.push_back(only(list, Kind::array) + sizes + rest);
  for (const List& sizes : orders_of(only(list, Kind::size))) {
    for (const List& arrays : orders_of(only(list, Kind::array))) {
      lists.push_back(arrays + sizes + rest);
      lists.push_back(sizes + arrays + rest);
    }
  }
  return lists;
}

List with_other_types(const Prototype& prototype) {
  List list = prototype.parameters;
  for (Parameter& p : list) {
    if (p.kind == Kind::attribute && p.type->is_real())
      p.text = p.name + (p.type->size == 4 ? ":f64" : ":f32");
    if (p.kind == Kind::array && prototype.slots[p.index].holds_indices) {
      p.text = p.name + (p.type == nullptr ? ":i32" : "");
    }
  }
  return list;
}

List in_place(const Prototype& prototype, const List& list) {
  const Slot& result = prototype.slots.back();
  List shorter = without(list, [&](const Parameter& p) { return p.name == result.name; });
  for (Parameter& p : shorter) {
    if (p.text == prototype.slots.front().name) p.text += "=" + result.name;
  }
  return shorter;
}

// A second stride for one tensor would only tie strides together, which hides a mix-up of two.
List missing_strides(const Prototype& prototype) {
  const List given = only(prototype.parameters, Kind::stride);
  List strides;
  for (int i = 0; const Slot& slot : prototype.slots) {
    const auto covers = [&](const Parameter& p) { return std::ranges::count(p.covered, i) > 0; };
    if (slot.axes.size() > 1 && std::ranges::none_of(given, covers))
      strides = strides + spelled("ld" + slot.name);
    ++i;
  }
  return strides;
}

List one_row_of(const List& list, const Signature& signature) {
  return without(list, [&](const Parameter& p) {
    return p.name == signature.batch_dim && !signature.is_elementwise();
  });
}

// Lists with other items, which may also come in another order.
std::vector<List> variants_of(const Prototype& prototype, const Signature& signature, Pass pass) {
  const List& list = prototype.parameters;
  if (pass == Pass::forward) {
    const List one_row = one_row_of(list, signature);
    return {one_row, in_place(prototype, list), in_place(prototype, one_row), list};
  }
  const auto lacking = [&](Slot::Group group) {
    return without(list, [&](const Parameter& p) {
      return (p.kind == Kind::array || p.kind == Kind::element) &&
             prototype.slots[p.index].group == group;
    });
  };
  return {lacking(Slot::Group::input), lacking(Slot::Group::output), list};
}

std::vector<List> other_lists(const Prototype& prototype, const Signature& signature, Pass pass) {
  const List& list = prototype.parameters;
  const std::vector<List> variants = variants_of(prototype, signature, pass);
  std::vector<List> lists = variants;
  lists.push_back(with_other_types(prototype));
  if (only(list, Kind::stride).empty()) lists.push_back(list + spelled("stride"));
  lists.insert(lists.end(), {list + missing_strides(prototype), spelled("null") + list});
  // In turns, so that the limit does not fall on one variant alone.
  std::vector<std::vector<List>> orders;
  orders.reserve(variants.size());
  for (const List& variant : variants) orders.push_back(reorderings(variant));
  for (size_t i = 0; i < kMostLists; ++i) {
    for (const std::vector<List>& of_variant : orders) {
      if (i < of_variant.size()) lists.push_back(of_variant[i]);
    }
  }
  return lists;
}

TargetSpec with_option(TargetSpec spec, const std::string& flag, const std::string& value) {
  spec.options.push_back({flag, value});
  return spec;
}

Prototype prototype_of(const TargetSpec& spec, const Signature& signature, DType dtype, Pass pass) {
  const Prototype forward = forward_prototype(spec, signature, dtype);
  return pass == Pass::forward ? forward : backward_prototype(spec, signature, dtype, forward);
}

OtherSignature with_list(const TargetSpec& spec, Pass pass, const List& list) {
  const std::string flag = pass == Pass::forward ? "--args" : "--backward-args";
  return {with_option(spec, flag, text_of(list)), fmt::format("{} '{}'", flag, text_of(list))};
}

}  // namespace

std::vector<OtherSignature> accumulating_signatures(const TargetSpec& spec,
                                                    const Signature& signature, DType dtype,
                                                    Pass pass) {
  constexpr size_t kMostResults = 4;
  const Prototype prototype = prototype_of(spec, signature, dtype, pass);
  std::vector<size_t> results;
  for (size_t i = 0; const Parameter& p : prototype.parameters) {
    if (p.kind == Kind::array && p.source < 0 && prototype.slots[p.index].written &&
        prototype.slots[p.index].storage.before < 0)
      results.push_back(i);
    ++i;
  }
  std::vector<OtherSignature> others;
  // From all of them down. Results beyond the first few go with the last of those.
  for (size_t chosen = (1U << std::min(results.size(), kMostResults)) - 1; chosen > 0; --chosen) {
    List list = prototype.parameters;
    for (size_t k = 0; k < results.size(); ++k) {
      if ((chosen >> std::min(k, kMostResults - 1) & 1U) != 0) list[results[k]].text.insert(0, "+");
    }
    others.push_back(with_list(spec, pass, list));
  }
  return others;
}

std::vector<OtherSignature> other_signatures(const TargetSpec& spec, const Signature& signature,
                                             DType dtype, Pass pass) {
  std::vector<OtherSignature> others;
  const Prototype prototype = prototype_of(spec, signature, dtype, pass);
  if (pass == Pass::forward) {
    for (const DType other : signature.dtypes) {
      if (other == dtype) continue;
      others.push_back({spec, fmt::format("--dtype {}", name_of(other))});
      others.back().spec.dtypes = {other};
    }
    const std::string& result = signature.outputs[0].name;
    const std::vector<std::string>& result_dims = signature.outputs[0].dims;
    const std::string rest = text_of(without(prototype.parameters, [&](const Parameter& p) {
      return p.name == result || std::count(result_dims.begin(), result_dims.end(), p.name) > 0;
    }));
    // A matrix of one element is often a constant, which a stale register may hold too.
    if (result_dims.size() <= 1) {
      others.push_back({with_option(with_option(spec, "--returns", result), "--args", rest),
                        fmt::format("--returns {} --args '{}'", result, rest)});
    }
    others.push_back({with_option(spec, "--returns", "void"), "--returns void"});
  }
  std::set<std::string> seen = {text_of(prototype.parameters)};
  for (const List& list : other_lists(prototype, signature, pass)) {
    const std::string text = text_of(list);
    if (seen.size() > kMostLists || !seen.insert(text).second) continue;
    others.push_back(with_list(spec, pass, list));
  }
  return others;
}

}  // namespace kerf
