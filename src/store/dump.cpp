#include "store/dump.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "numeric/error.h"
#include "store/files.h"
#include "store/npy.h"
#include "store/npz.h"
#include "store/safetensors.h"
#include "targets/descriptor.h"

namespace kerf {
namespace {

// A model's file may be far larger than memory. What cannot be mapped, such as a pipe, is read.
class FileBytes {
 public:
  explicit FileBytes(const Path& path) {
    std::error_code irregular;
    const uintmax_t size = std::filesystem::file_size(path, irregular);
    const Descriptor file(irregular ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    mapping_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (mapping_ == MAP_FAILED) copy_ = read_file(path);
    bytes_ = mapping_ == MAP_FAILED ? copy_ : std::string_view(static_cast<char*>(mapping_), size);
  }
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  ~FileBytes() {
    if (mapping_ != MAP_FAILED) munmap(mapping_, bytes_.size());
  }

  std::string_view bytes() const { return bytes_; }

 private:
  void* mapping_;
  std::string copy_;
  std::string_view bytes_;
};

// Both a path and a key may have colons, so the longest path that exists counts.
size_t path_length(const std::string& source) {
  std::error_code absent;
  for (size_t end = source.size(); end > 0 && end != std::string::npos;
       end = source.rfind(':', end - 1)) {
    if (std::filesystem::exists(source.substr(0, end), absent)) return end;
  }
  return source.size();
}

}  // namespace

Tensor parse_dump(std::string_view bytes, const std::optional<std::string>& key,
                  const std::string& name, std::optional<DType> hint) {
  if (looks_like_safetensors(bytes)) return parse_safetensors(bytes, key, name);
  if (bytes.starts_with("PK")) return parse_npz(bytes, key, name, hint);
  if (!bytes.starts_with(kNpyMagic)) throw Error("it is no .npy, .npz or safetensors file");
  if (key) throw Error("a .npy file holds one array; leave out :KEY");
  return parse_npy(source_of(bytes), hint);
}

Tensor read_dump(const std::string& source, const std::string& name, std::optional<DType> hint) {
  const size_t length = path_length(source);
  const FileBytes file(source.substr(0, length));
  try {
    return parse_dump(
        file.bytes(),
        length < source.size() ? std::optional(source.substr(length + 1)) : std::nullopt, name,
        hint);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", printable(source), error.what()));
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("{}: it does not fit in memory; dump a slice", printable(source)));
  }
}

}  // namespace kerf
