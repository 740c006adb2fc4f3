#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

// File access whose failures are Errors that name the file, the cause and the remedy.
namespace kerf {

using Path = std::filesystem::path;

constexpr size_t kMaxFileSize = size_t{1} << 29U;

std::string read_file(const Path& path);
// A reader sees the old contents or the new, never a part. But a link, a pipe or a device, such as
// /dev/stdout, is written through. A file that is there keeps its mode.
void write_file(const Path& path, std::string_view contents);

// Replaces nothing: if another file has the name, a hash is added to it. Returns the file that has
// these contents, which may have been there.
Path add_file(const Path& wanted, std::string_view contents);

// Throws Error if there is a file whose contents `is_kerfs` does not know.
void check_replaceable(const Path& path, const std::function<bool(std::string_view)>& is_kerfs,
                       std::string_view remedy);
// Creates the folder if need be, and proves that it can be written to. `option` named it.
void prepare_folder(const Path& folder, std::string_view option);

// A new folder under $TMPDIR that goes when this object does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// Gives a function that removes those which this process and its descendants make from now on.
std::function<void()> scratch_remover();

}  // namespace kerf
