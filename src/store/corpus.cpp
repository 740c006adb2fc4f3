#include "store/corpus.h"

#include <fmt/format.h>

#include <algorithm>

#include "numeric/error.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

std::string content_name(const SavedCase& saved) {
  const Case& c = saved.last();
  return fmt::format("{}-{}-{:012x}.json", c.op, name_of(c.dtype),
                     stable_hash(to_wire(saved.settings, saved.calls)) >> 16U);
}

bool is_case_file(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  const bool from_libfuzzer =
      (name.starts_with("crash-") || name.starts_with("timeout-")) && !entry.path().has_extension();
  const bool json =
      lowercase(entry.path().extension().string()) == ".json" && name != "report.json";
  return !entry.is_directory() && (json || from_libfuzzer);
}

}  // namespace

std::vector<CorpusEntry> read_corpus(const Path& folder) {
  std::vector<Path> paths;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (is_case_file(*entry)) {
        paths.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot read the corpus {}: {}; give --corpus a folder of cases",
                            printable(folder.string()), error.code().message()));
  }
  std::sort(paths.begin(), paths.end());
  std::vector<CorpusEntry> entries;
  entries.reserve(paths.size());
  for (const Path& path : paths) entries.push_back({path, read_case(path)});
  return entries;
}

bool add_to_corpus(const Path& folder, const Kernel& kernel, const SavedCase& saved) {
  // A case that is there may have been edited, and is a regression test as it stands.
  const Path path =
      folder / (saved.finding.empty() ? content_name(saved) : saved.finding + ".json");
  if (fs::exists(path)) return false;
  write_file(path, case_text(saved, &kernel));
  return true;
}

bool is_generated(const CorpusEntry& entry) {
  return entry.path.filename() == content_name(entry.saved);
}

}  // namespace kerf
