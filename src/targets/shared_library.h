#pragma once

#include <string>

namespace kerf {

// A target's name, PATH or PATH:NAME, taken apart.
struct LibraryName {
  explicit LibraryName(const std::string& target);

  std::string library;  // as typed
  std::string member;   // a kernel or a function, or nothing
  std::string path;     // for the loader, which searches for it if it has no slash
};

// A library in this process. It is never closed: libFuzzer keeps pointers to its counters.
class SharedLibrary {
 public:
  // Runs its initialisers. Throws Error, which calls it `name`.
  SharedLibrary(const std::string& name, const std::string& path);

  const std::string& name() const { return name_; }
  // In it or in a library that it needs. Null if there is none.
  void* find(const std::string& symbol) const;
  // These look only in the library itself.
  bool defines(const std::string& symbol) const;
  // Throws Error.
  void* function(const std::string& symbol) const;

 private:
  std::string name_;
  void* handle_;
};

}  // namespace kerf
