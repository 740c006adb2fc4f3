#include "search/lasting_units.h"

#include <fmt/format.h>

#include <algorithm>

#include "store/corpus.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

// For one kernel. libFuzzer runs them all at the start of each of its turns.
constexpr size_t kMostUnits = 1000;

// A kernel's name is the target's text, and no name for a folder.
Path folder_of(const Path& corpus, const Kernel& kernel) {
  return corpus / kUnitsFolder /
         fmt::format("{}-{}-{:08x}", kernel.op->name, name_of(kernel.dtype()),
                     stable_hash(kernel.info.name) >> 32U);
}

std::vector<Path> units_in(const Path& folder) {
  std::vector<Path> units;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (!entry.path().filename().string().starts_with('.')) units.push_back(entry.path());
  }
  return units;
}

}  // namespace

void fetch_units(const Plan& plan, const Path& corpus) {
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    const std::vector<Path> units = units_in(folder_of(corpus, plan.tasks[task].kernel));
    for (unsigned worker = 0; worker < plan.jobs && !units.empty(); ++worker) {
      const Path own = plan.units_folder(worker, task);
      fs::create_directories(own);
      std::error_code gone;
      for (const Path& unit : units) fs::copy_file(unit, own / unit.filename(), gone);
    }
  }
}

void publish_units(const Plan& plan, const Path& corpus) {
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    const Path folder = folder_of(corpus, plan.tasks[task].kernel);
    size_t count = units_in(folder).size();
    for (unsigned worker = 0; worker < plan.jobs; ++worker) {
      for (const Path& unit : units_in(plan.units_folder(worker, task))) {
        const Path kept = folder / unit.filename();
        if (count >= kMostUnits || fs::exists(kept)) continue;
        // A worker that was killed may have left half a file.
        const std::string bytes = read_file(unit);
        if (!decode_case(bytes)) continue;
        fs::create_directories(folder);
        write_file(kept, bytes);
        ++count;
      }
    }
  }
}

}  // namespace kerf
