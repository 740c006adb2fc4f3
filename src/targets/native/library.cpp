#include "library.h"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdlib>
#include <span>

namespace kerf::native {
namespace {

const link_map* owner_of(const void* address, Dl_info& place) {
  link_map* owner = nullptr;
  dladdr1(address, &place, reinterpret_cast<void**>(&owner), RTLD_DL_LINKMAP);
  return owner;
}

std::span<const unsigned char> build_id(const void* address) {
  Dl_info place{};
  const link_map* owner = owner_of(address, place);
  if (owner == nullptr) return {};
  const auto* start = static_cast<const unsigned char*>(place.dli_fbase);
  const auto* header = static_cast<const ElfW(Ehdr)*>(place.dli_fbase);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff);
  const auto* origin = start - (reinterpret_cast<ElfW(Addr)>(start) - owner->l_addr);
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  for (const auto& segment : std::span(segments, header->e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(origin + segment.p_vaddr + at);
      at += sizeof *note + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID) return {origin + segment.p_vaddr + at, note->n_descsz};
      at += padded(note->n_descsz);
    }
  }
  return {};
}

}  // namespace

void* Library::find(const std::string& symbol) const { return dlsym(handle_, symbol.c_str()); }

void* Library::find_own(const std::string& symbol) const {
  void* address = find(symbol);
  link_map* own = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&own));
  Dl_info place{};
  return owner_of(address, place) == own ? address : nullptr;
}

void* Library::require(const std::string& symbol) const {
  void* address = find(symbol);
  if (address == nullptr) throw Unsupported("it does not export " + symbol);
  return address;
}

std::string file_of(const void* address) {
  Dl_info place{};
  if (owner_of(address, place) == nullptr) return "";
  char real[PATH_MAX];
  return realpath(place.dli_fname, real) == nullptr ? place.dli_fname : real;
}

std::string file_identity(const void* address) {
  const std::string file = file_of(address);
  std::string text = file.substr(file.rfind('/') + 1);
  const std::span<const unsigned char> id = build_id(address);
  constexpr size_t kBytesShown = 6;
  if (id.size() < kBytesShown) return text;
  text += ", build ";
  for (const unsigned char byte : id.first(kBytesShown)) {
    text += "0123456789abcdef"[byte / 16];
    text += "0123456789abcdef"[byte % 16];
  }
  return text;
}

}  // namespace kerf::native
