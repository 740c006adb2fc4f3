#include "store/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <random>
#include <tuple>

#include "numeric/error.h"
#include "targets/descriptor.h"
#include "tensor/wire.h"

namespace kerf {
namespace {

// The errno of what went wrong, or 0.
int try_write(const Path& path, std::string_view contents, const struct stat* like = nullptr) {
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, like != nullptr ? 0600 : 0666));
  if (file.get() < 0) return errno;
  if (like != nullptr) {
    // Only root may give a file away, and some file systems have neither owners nor modes.
    if (fchown(file.get(), like->st_uid, like->st_gid) != 0)
      std::ignore = fchown(file.get(), -1, like->st_gid);
    fchmod(file.get(), like->st_mode & 07777U);
  }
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

Error write_error(const Path& path, int error) {
  return Error{fmt::format("cannot write {}: {}; make room or choose another folder",
                           printable(path.string()), strerror(error))};
}

// False if the name is taken, also by another run a moment ago.
bool try_create(const Path& path, std::string_view contents) {
  const auto is_taken = [&] {
    struct stat facts{};
    return lstat(path.c_str(), &facts) == 0;
  };
  if (is_taken()) return false;
  const Path draft = draft_in(path.parent_path());
  int error = try_write(draft, contents);
  // Some file systems have no links.
  if (error == 0 && link(draft.c_str(), path.c_str()) != 0) {
    error = is_taken() ? EEXIST : rename(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  }
  unlink(draft.c_str());
  if (error != 0 && error != EEXIST) throw write_error(path, error);
  return error == 0;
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
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  const bool in_place = fs::is_symlink(path, missing) || fs::is_other(path, missing);
  const Path draft = draft_in(path.parent_path());
  int error =
      in_place ? try_write(path, contents) : try_write(draft, contents, exists ? &old : nullptr);
  if (error == 0 && !in_place && rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(draft.c_str());
  throw write_error(path, error);
}

Path add_file(const Path& wanted, std::string_view contents) {
  Path path = wanted;
  for (uint64_t hash = stable_hash(contents);; hash = stable_hash(std::to_string(hash))) {
    std::error_code missing;
    if (std::filesystem::is_regular_file(path, missing) && read_file(path) == contents) return path;
    if (try_create(path, contents)) return path;
    path.replace_filename(fmt::format("{}-{:08x}{}", wanted.stem().string(), hash >> 32U,
                                      wanted.extension().string()));
  }
}

void check_replaceable(const Path& path, const std::function<bool(std::string_view)>& is_kerfs,
                       std::string_view remedy) {
  std::error_code missing;
  // An empty file holds nothing to lose, and neither does a device.
  if (!std::filesystem::is_regular_file(path, missing) ||
      std::filesystem::is_empty(path, missing) || is_kerfs(read_file(path)))
    return;
  throw Error(fmt::format("kerf did not write {}, and will not replace it; {}",
                          printable(path.string()), remedy));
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
