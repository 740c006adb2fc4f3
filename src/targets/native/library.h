#pragma once

#include <stdexcept>
#include <string>

namespace kerf::native {

// The library does not offer this case.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

// The library holds this input to be invalid.
struct Refused : std::runtime_error {
  using runtime_error::runtime_error;
};

// A loaded build of a library. Adapters call it by name and include none of its headers, so they
// compile without it and serve any build.
class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}

  // In it or in a library that it needs. Null if there is none.
  void* find(const std::string& symbol) const;
  // Only in the library itself.
  void* find_own(const std::string& symbol) const;
  // These throw Unsupported if the symbol is missing.
  void* require(const std::string& symbol) const;
  // The arguments must have exactly the types of the function's parameters.
  template <class Result = void, class... Arguments>
  Result call(const std::string& function, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(require(function))(arguments...);
  }

 private:
  void* handle_;
};

// The version of a library that does not state one: the real name and the build ID of the file
// that holds `address`.
std::string file_identity(const void* address);
// That file, with links resolved.
std::string file_of(const void* address);

}  // namespace kerf::native
