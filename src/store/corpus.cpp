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
  const std::string extension = lowercase(entry.path().extension().string());
  const bool json = (extension == ".json" || extension == ".jsonc") && name != "report.json";
  return !entry.is_directory() && (json || from_libfuzzer);
}

}  // namespace

std::vector<CorpusEntry> read_corpus(const Path& folder) {
  std::vector<Path> paths;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name == kUnitsFolder) {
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
  for (const Path& path : paths) {
    // Reading a pipe or a device might never end.
    if (std::error_code ignored; fs::is_other(path, ignored))
      throw Error(
          fmt::format("{} is no plain file; move it out of the corpus", printable(path.string())));
    entries.push_back({path, read_case(path)});
  }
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

size_t join_corpus(const Path& folder, const Path& other) {
  std::vector<Path> files;
  for (const CorpusEntry& entry : read_corpus(other)) files.push_back(entry.path);
  std::error_code missing;
  for (const fs::directory_entry& unit :
       fs::recursive_directory_iterator(other / kUnitsFolder, missing)) {
    if (unit.is_regular_file() && decode_case(read_file(unit))) files.push_back(unit);
  }
  size_t added = 0;
  for (const Path& file : files) {
    Path copy = folder / file.lexically_relative(other);
    const std::string contents = read_file(file);
    // A finding needs one case, but two that people wrote under one name both stay.
    if (fs::exists(copy) && read_file(copy) != contents && parse_case(contents).finding.empty()) {
      copy.replace_extension(fmt::format("{:08x}.json", stable_hash(contents) >> 32U));
    }
    if (fs::exists(copy)) continue;
    prepare_folder(copy.parent_path(), "--corpus");
    write_file(copy, contents);
    ++added;
  }
  return added;
}

bool is_generated(const CorpusEntry& entry) {
  return entry.path.filename() == content_name(entry.saved);
}

}  // namespace kerf
