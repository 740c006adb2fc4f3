#include "store/npz.h"

#include <fmt/format.h>
#include <zip.h>

#include <memory>

#include "numeric/error.h"
#include "store/npy.h"

namespace kerf {
namespace {

constexpr std::string_view kSuffix = ".npy";
// Deflate spends at least two bits on a run of 258 bytes.
constexpr uint64_t kLargestRatio = 1032;
// Zip keeps local time, from 1980 on.
constexpr tm kFixedDate = {.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};
using Archive = std::unique_ptr<zip_t, Releaser<zip_discard>>;
using Buffer = std::unique_ptr<zip_source_t, Releaser<zip_source_free>>;
using Member = std::unique_ptr<zip_file_t, Releaser<zip_fclose>>;

Error damaged(std::string_view cause) {
  return Error{fmt::format("it is no readable .npz archive ({}); save it again", cause)};
}

Archive open_archive(const Buffer& buffer, int flags) {
  if (!buffer) throw std::bad_alloc();
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(buffer.get(), flags, &error));
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) throw damaged(cause);
  // The archive has taken over one reference.
  zip_source_keep(buffer.get());
  return archive;
}

Tensor parse_member(zip_t* archive, zip_uint64_t index, size_t archive_size,
                    std::optional<DType> hint) {
  zip_stat_t stat{};
  const Member member(zip_fopen_index(archive, index, 0));
  if (!member || zip_stat_index(archive, index, 0, &stat) != 0)
    throw damaged(zip_strerror(archive));
  if (stat.comp_method != ZIP_CM_STORE && stat.comp_method != ZIP_CM_DEFLATE)
    throw damaged("it is compressed otherwise than by NumPy");
  const uint64_t ratio = stat.comp_method == ZIP_CM_STORE ? 1 : kLargestRatio;
  if (stat.comp_size > archive_size || stat.size > stat.comp_size * ratio)
    throw damaged("it declares more bytes than it can hold");

  const auto read_next = [&](std::span<std::byte> into) {
    while (!into.empty()) {
      const zip_int64_t count = zip_fread(member.get(), into.data(), into.size());
      if (count <= 0)
        throw damaged(count < 0 ? zip_file_strerror(member.get()) : "it is cut short");
      into = into.subspan(count);
    }
  };
  Tensor tensor = parse_npy({stat.size, read_next}, hint);
  // The checksum is compared at the end.
  char beyond = 0;
  if (zip_fread(member.get(), &beyond, 1) != 0) throw damaged(zip_file_strerror(member.get()));
  return tensor;
}

}  // namespace

Tensor parse_npz(std::string_view bytes, const std::optional<std::string>& key,
                 const std::string& fallback, std::optional<DType> hint) {
  const Buffer buffer(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  const Archive archive = open_archive(buffer, ZIP_RDONLY);
  std::vector<std::string> names;
  std::map<std::string, zip_uint64_t> indices;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* text = zip_get_name(archive.get(), i, 0);
    const std::string_view name = text == nullptr ? "" : text;
    if (name.ends_with("/data.pkl"))
      throw Error("it is a pickle of torch.save; save the tensor with safetensors or numpy.save");
    if (!name.ends_with(kSuffix)) continue;
    indices[names.emplace_back(name.substr(0, name.size() - kSuffix.size()))] = i;
  }
  return parse_member(archive.get(), indices[choose_key(names, key, fallback)], bytes.size(), hint);
}

std::string npz_bytes(const std::map<std::string, std::string>& arrays) {
  const Buffer buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  Archive archive = open_archive(buffer, ZIP_TRUNCATE);
  const auto failure = [&] {
    return Error(fmt::format("cannot make a .npz archive: {}", zip_strerror(archive.get())));
  };
  tm date = kFixedDate;
  const time_t time = mktime(&date);
  for (const auto& [key, bytes] : arrays) {
    zip_source_t* contents = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (key + std::string(kSuffix)).c_str(),
                                           contents, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(contents);
    if (index < 0 || zip_file_set_mtime(archive.get(), index, time, 0) != 0) throw failure();
  }
  if (zip_close(archive.get()) != 0) throw failure();
  std::ignore = archive.release();

  zip_stat_t stat{};
  if (zip_source_stat(buffer.get(), &stat) != 0 || zip_source_open(buffer.get()) != 0)
    throw std::bad_alloc();
  std::string bytes(stat.size, '\0');
  zip_source_read(buffer.get(), bytes.data(), bytes.size());
  zip_source_close(buffer.get());
  return bytes;
}

}  // namespace kerf
