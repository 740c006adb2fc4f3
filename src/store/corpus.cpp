#include "store/corpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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

// Two faults can have one id, and two people can choose one name, so only the contents tell whether
// a case is there. One that is may have been given a note since.
bool add_case(const Path& wanted, const SavedCase& saved,
              const std::function<std::string()>& text) {
  const auto holds_it = [&](const Path& path) {
    const SavedCase there = read_case(path);
    return there.calls == saved.calls && there.settings == saved.settings &&
           (saved.note.empty() || there.note == saved.note);
  };
  Path path = wanted;
  if (fs::exists(path)) {
    if (holds_it(path)) return false;
    path.replace_filename(
        fmt::format("{}-{:08x}{}", wanted.stem().string(),
                    stable_hash(to_wire(saved.settings, saved.calls, saved.note)) >> 32U,
                    wanted.extension().string()));
    if (fs::exists(path) && holds_it(path)) return false;
  }
  add_file(path, text());
  return true;
}

}  // namespace

std::vector<CorpusEntry> read_corpus(const Path& folder) {
  std::vector<Path> paths;
  try {
    // Links may form a loop, or lead to one folder twice.
    std::set<Path> folders = {fs::canonical(folder)};
    for (auto entry = fs::recursive_directory_iterator(
             folder, fs::directory_options::follow_directory_symlink);
         entry != fs::end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name == kUnitsFolder ||
          (entry->is_directory() && !folders.insert(fs::canonical(*entry)).second)) {
        entry.disable_recursion_pending();
      } else if (entry->is_symlink() && !entry->exists()) {
        throw Error(fmt::format("{} is a link to nothing; mend it, or move it out of the corpus",
                                printable(entry->path().string())));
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
  return add_case(folder / (saved.finding.empty() ? content_name(saved) : saved.finding + ".json"),
                  saved, [&] { return case_text(saved, &kernel); });
}

size_t join_corpus(const Path& folder, const Path& other) {
  size_t added = 0;
  const auto place_for = [&](const Path& file) {
    const Path copy = folder / file.lexically_relative(other);
    prepare_folder(copy.parent_path(), "--corpus");
    return copy;
  };
  for (const CorpusEntry& entry : read_corpus(other))
    added +=
        add_case(place_for(entry.path), entry.saved, [&] { return read_file(entry.path); }) ? 1 : 0;
  std::error_code missing;
  for (const fs::directory_entry& unit :
       fs::recursive_directory_iterator(other / kUnitsFolder, missing)) {
    if (!unit.is_regular_file() || fs::exists(folder / unit.path().lexically_relative(other)))
      continue;
    const std::string contents = read_file(unit);
    if (!decode_case(contents)) continue;
    write_file(place_for(unit), contents);
    ++added;
  }
  return added;
}

bool is_generated(const CorpusEntry& entry) {
  return entry.path.filename() == content_name(entry.saved);
}

}  // namespace kerf
