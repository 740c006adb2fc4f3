#include "store/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <random>

#include "numeric/error.h"
#include "targets/descriptor.h"

namespace kerf {
namespace {

// The errno of what went wrong, or 0.
int try_write(const Path& path, std::string_view contents) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) return errno;
  while (!contents.empty()) {
    const ssize_t count = write(file.get(), contents.data(), contents.size());
    if (count < 0) return errno;
    contents.remove_prefix(count);
  }
  // A network file system may say only now that it is full.
  return close(dup(file.get())) == 0 ? 0 : errno;
}

// Runs on other machines, or in other containers, may share the folder and the process id.
Path draft_in(const Path& folder) {
  static const unsigned chance = std::random_device()();
  return folder / fmt::format(".kerf-draft-{}-{:x}", getpid(), chance);
}

Path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

// That of a run which another has started begins with the other's.
const std::string& scratch_prefix() {
  static const std::string prefix = [] {
    const char* outer = std::getenv("KERF_SCRATCH_PREFIX");
    const std::string own =
        fmt::format("{}{:08x}-", outer == nullptr ? "kerf-" : Path(outer).filename().string(),
                    std::random_device()());
    setenv("KERF_SCRATCH_PREFIX", own.c_str(), 1);
    return own;
  }();
  return prefix;
}

}  // namespace

std::string read_file(const Path& path) {
  const auto failure = [&](std::string_view cause) {
    return Error(fmt::format("cannot read {}: {}", printable(path.string()), cause));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto check_size = [&](uintmax_t size) {
    if (size > kMaxFileSize)
      throw failure(fmt::format("it is larger than kerf's limit of {} MiB", kMaxFileSize >> 20U));
  };
  if (struct stat facts{}; file.get() >= 0 && fstat(file.get(), &facts) == 0)
    check_size(facts.st_size);
  std::string contents;
  ssize_t count = file.get() < 0 ? -1 : 1;
  while (count > 0) {
    char block[1U << 16U];
    count = read(file.get(), block, sizeof block);
    if (count > 0) contents.append(block, count);
    check_size(contents.size());
  }
  if (count < 0)
    throw failure(fmt::format("{}; give the path of a readable file", strerror(errno)));
  return contents;
}

void write_file(const Path& path, std::string_view contents) {
  namespace fs = std::filesystem;
  std::error_code missing;
  const bool in_place = fs::is_symlink(path, missing) || fs::is_other(path, missing);
  const Path draft = draft_in(path.parent_path());
  int error = try_write(in_place ? path : draft, contents);
  if (error == 0 && !in_place && rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(draft.c_str());
  throw Error(fmt::format("cannot write {}: {}; make room or choose another folder",
                          printable(path.string()), strerror(error)));
}

void prepare_folder(const Path& folder, std::string_view option) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) {
    error.assign(try_write(draft_in(folder), "kerf"), std::generic_category());
    unlink(draft_in(folder).c_str());
  }
  if (!error) return;
  throw Error(fmt::format("cannot write to the folder {}: {}; give {} a writable one",
                          printable(folder.string()), error.message(), option));
}

ScratchFolder::ScratchFolder() {
  const Path parent = temporary_folder();
  std::string name = parent / (scratch_prefix() + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(fmt::format("cannot make a folder in {}: {}; set TMPDIR to a writable one",
                            printable(parent.string()), strerror(errno)));
  }
  path_ = std::filesystem::absolute(name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::function<void()> scratch_remover() {
  return [prefix = scratch_prefix()] {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(temporary_folder(), ignored)) {
      if (entry.path().filename().string().starts_with(prefix))
        std::filesystem::remove_all(entry.path(), ignored);
    }
  };
}

}  // namespace kerf
