#include "ops/op.h"

#include <algorithm>
#include <deque>

#include "numeric/error.h"
#include "numeric/spelling.h"
#include "ops/fused/definition.h"

namespace kerf {
namespace {

std::vector<const Op*>& catalogue() {
  static std::vector<const Op*> ops;
  return ops;
}

}  // namespace

Registration::Registration(Signature signature, Formula forward, Formula backward) {
  static std::deque<Op> storage;
  signature.resolve();
  storage.push_back({std::move(signature), std::move(forward), std::move(backward)});
  std::vector<const Op*>& ops = catalogue();
  const auto by_name = [](const Op* a, const Op* b) { return a->name < b->name; };
  ops.insert(std::upper_bound(ops.begin(), ops.end(), &storage.back(), by_name), &storage.back());
}

const std::vector<const Op*>& all_ops() { return catalogue(); }

const Op* lookup_op(std::string_view name) {
  if (is_defined_name(name)) return lookup_defined(name);
  if (is_definition(name)) return &define_op(name);
  const std::string lowered = normalised(name);
  const std::vector<const Op*>& ops = all_ops();
  const auto named =
      std::lower_bound(ops.begin(), ops.end(), lowered,
                       [](const Op* op, const std::string& sought) { return op->name < sought; });
  if (named != ops.end() && (*named)->name == lowered) return *named;
  for (const Op* op : ops) {
    for (const std::string& alias : op->aliases) {
      if (lowercase(alias) == lowered) return op;
    }
  }
  return nullptr;
}

const Op& find_op(std::string_view name) {
  if (const Op* op = lookup_op(name)) return *op;
  if (is_defined_name(name)) {
    throw Error("the op " + printable(name) + " stands for a formula; give that with --define");
  }
  std::vector<std::string> names;
  for (const Op* op : all_ops()) names.push_back(op->name);
  throw unknown_name("op", name, names);
}

void check_settings(const Settings& settings) {
  if (settings.empty()) return;
  // Only those that are named, since every saved case and every kernel comes this way.
  const auto conventions = [](auto is_wanted) {
    std::map<std::string, const Convention*> found;
    const auto add = [&](const std::vector<Convention>& some) {
      for (const Convention& convention : some) {
        if (is_wanted(convention.name)) found[convention.name] = &convention;
      }
    };
    add(precision_conventions());
    for (const std::vector<const Op*>& ops : {defined_ops(), all_ops()}) {
      for (const Op* op : ops) add(op->conventions);
    }
    return found;
  };
  auto known = conventions([&](const std::string& name) { return settings.contains(name); });
  for (const auto& [name, answer] : settings) {
    if (is_claim(name)) {
      declared_model(DType::f32, {{name, answer}});
      continue;
    }
    if (!known.contains(name)) {
      std::vector<std::string> names = {"domain", "ulps"};
      for (const auto& entry : conventions([](const std::string&) { return true; }))
        names.push_back(entry.first);
      throw unknown_name("convention", name, names);
    }
    const std::vector<std::string>& answers = known[name]->answers;
    const bool may_mix = known[name]->open_answers > 1 && answer == kMixed;
    if (!may_mix && std::find(answers.begin(), answers.end(), answer) == answers.end()) {
      throw unknown_name("answer to " + name, answer, answers);
    }
  }
}

}  // namespace kerf
