#include "subject.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "frontend/lookup.h"
#include "numeric/error.h"
#include "ops/op.h"
#include "targets/installation.h"
#include "targets/target.h"

namespace kerf {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void add_option(Subject& subject, const std::string& flag, const std::string& value) {
  TargetSpec& target = subject.target;
  if (flag == "--op") {
    for (const std::string& name : split_list(value)) target.ops.push_back(find_op(name).name);
  } else if (flag == "--dtype") {
    for (const std::string& name : split_list(value)) target.dtypes.push_back(parse_dtype(name));
  } else if (flag == "--set") {
    for (const auto& [name, answer] : parse_assignments(split_list(value), flag))
      subject.pins[name] = answer;
  } else if (takes_option(target.name, flag)) {
    target.options.push_back({flag, value});
  } else {
    throw Error(fmt::format(
        "a standalone fuzzer takes --op, --dtype, --set and its target's options; leave out '{}'",
        printable(flag)));
  }
}

Subject read_subject(const Path& file) {
  std::istringstream words(read_file(file));
  Subject subject;
  std::string& name = subject.target.name;
  std::getline(words, name);
  if (name.starts_with("./")) name = file.parent_path() / name.substr(2);
  for (std::string flag, value; std::getline(words, flag);) {
    if (const size_t equals = flag.find('='); equals != std::string::npos) {
      value = flag.substr(equals + 1);
      flag.resize(equals);
    } else if (!std::getline(words, value)) {
      throw Error(fmt::format("'{}' has no value; give it one", printable(flag)));
    }
    add_option(subject, flag, value);
  }
  check_settings(subject.pins);
  return subject;
}

}  // namespace

Subject subject_of(const Path& program) {
  const Path file = program_folder() / (program.filename().string() + ".target");
  Subject subject =
      std::filesystem::exists(file) ? read_subject(file) : Subject{{.name = "reference"}};
  if (const std::string name = variable("KERF_TARGET"); !name.empty()) subject.target.name = name;
  if (const std::string dtype = variable("KERF_DTYPE"); !dtype.empty())
    subject.target.dtypes = {parse_dtype(dtype)};
  return subject;
}

}  // namespace kerf
