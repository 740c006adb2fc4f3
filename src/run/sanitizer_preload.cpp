#include "run/sanitizer_preload.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "numeric/error.h"
#include "run/process.h"
#include "targets/adapters.h"
#include "targets/shared_library.h"
#include "targets/target.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRestarted = "KERF_RESTARTED";
constexpr double kListingPatience = 60;

// Signals stay with kerf, which knows the tensor that an address lies beside.
constexpr std::string_view kCommonOptions =
    "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_abort=0:print_summary=1:color=never";
// kerf is not instrumented and never frees everything, and a small quarantine keeps forks cheap.
constexpr std::string_view kAddressOptions =
    "detect_leaks=0:detect_container_overflow=0:allocator_may_return_null=1:"
    "quarantine_size_mb=8:malloc_context_size=0:print_legend=0";
constexpr std::string_view kUndefinedOptions = "halt_on_error=1:report_error_type=1";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void set_list(const char* name, const std::string& first, const std::string& second) {
  setenv(name, (first + (first.empty() || second.empty() ? "" : ":") + second).c_str(), 1);
}

// From a line such as "libasan.so.8 => /usr/lib/libasan.so.8 (0x...)".
std::string resolved_path(const std::string& listing, const std::string& stem) {
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    std::string name, arrow, path;
    std::istringstream(line) >> name >> arrow >> path;
    if (name.starts_with(stem) && path.starts_with('/')) return path;
  }
  return "";
}

// With links resolved.
// Links stay, since a sanitizer knows a symbolizer by its name.
std::vector<fs::path> programs_on_path(const char* name) {
  std::vector<fs::path> programs;
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code absent;
    const fs::path program = fs::absolute(fs::path(folder) / name, absent);
    if (fs::exists(program, absent)) programs.push_back(program);
  }
  return programs;
}

// clang leaves its runtime out of a shared library. The newest serves older compilers too.
std::string clang_runtime(const std::string& name, const std::string& target) {
  std::vector<std::string> homes = {"/usr/lib/llvm-*/lib/clang", "/usr/lib*/clang"};
  for (const fs::path& clang : programs_on_path("clang")) {
    homes.push_back(fs::canonical(clang).parent_path().parent_path() / "lib*/clang");
  }
  utsname system{};
  uname(&system);
  std::pair<long, std::string> newest;
  for (const std::string& home : homes) {
    const std::string pattern =
        fmt::format("{0}/*/lib/{{linux/libclang_rt.{1}-{2}.so,{2}-*/libclang_rt.{1}.so}}", home,
                    name, system.machine);
    glob_t found{};
    glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i) {
      const fs::path path = found.gl_pathv[i];
      const fs::path version = path.parent_path().parent_path().parent_path().filename();
      newest = std::max(newest, {std::strtol(version.c_str(), nullptr, 10), path});
    }
    globfree(&found);
  }
  if (!newest.second.empty()) return newest.second;
  throw Error(
      fmt::format("{} needs clang's libclang_rt.{}, which is not installed; install "
                  "libclang-rt-dev, or name the runtime in LD_PRELOAD",
                  printable(target), name));
}

struct Sanitizer {
  const char* symbols;  // how the names that instrumented code calls start
  const char* known_symbol;
  const char* gcc_runtime;
  const char* clang_runtime;
};

// AddressSanitizer has to be loaded first, and clang's includes the other.
constexpr Sanitizer kSanitizers[] = {
    {"__asan_", "__asan_init", "libasan.so", "asan"},
    {"__ubsan_", "__ubsan_handle_add_overflow", "libubsan.so", "ubsan_standalone"}};

// Nothing if no sanitizer is involved; empty if its runtime is in this process already.
std::optional<std::string> runtime_for(const std::vector<std::string>& libraries) {
  std::vector<std::pair<std::string, std::string>> listings;
  listings.reserve(libraries.size());
  for (const std::string& target : libraries) {
    listings.emplace_back(target, loader_listing(LibraryName(target).path));
  }
  for (const Sanitizer& sanitizer : kSanitizers) {
    const std::string clangs = fmt::format("libclang_rt.{}", sanitizer.clang_runtime);
    for (const auto& [target, listing] : listings) {
      if (dlsym(RTLD_DEFAULT, sanitizer.known_symbol) != nullptr) return "";
      for (const std::string& stem : {std::string(sanitizer.gcc_runtime), clangs}) {
        if (std::string path = resolved_path(listing, stem); !path.empty()) return path;
      }
      if (listing.find(fmt::format("undefined symbol: {}", sanitizer.symbols)) !=
          std::string::npos) {
        return clang_runtime(sanitizer.clang_runtime, target);
      }
    }
  }
  return std::nullopt;
}

void configure_sanitizers() {
  // Later options win, so the user's own stand.
  set_list("ASAN_OPTIONS", fmt::format("{}:{}:symbolize=0", kCommonOptions, kAddressOptions),
           variable("ASAN_OPTIONS"));
  set_list("UBSAN_OPTIONS", fmt::format("{}:{}:symbolize=0", kCommonOptions, kUndefinedOptions),
           variable("UBSAN_OPTIONS"));
  // Debian's clang looks only for the symbolizer of its own version, which it does not install.
  for (const char* name : {"llvm-symbolizer", "addr2line"}) {
    const std::vector<fs::path> symbolizers = programs_on_path(name);
    if (!symbolizers.empty()) setenv("ASAN_SYMBOLIZER_PATH", symbolizers.front().c_str(), 0);
  }
}

// With them glibc aborts in the call that overran a block, and not whenever the heap's state lets
// it notice. Returns the library that holds them since glibc 2.34, if there is one.
std::string enable_heap_checks() {
  setenv("MALLOC_CHECK_", "3", 0);
  Dl_info libc{};
  if (dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc) == 0) return "";
  const fs::path checks = fs::path(libc.dli_fname).replace_filename("libc_malloc_debug.so.0");
  return fs::exists(checks) ? checks : "";
}

}  // namespace

std::string loader_listing(const std::string& library) {
  const Descriptor log(memfd_create("kerf-loader-listing", MFD_CLOEXEC));
  const auto list = [&](const Channel&) {
    for (const char* name : {"LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"})
      setenv(name, "1", 1);
    Dl_info loader{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the system gives this address as a number.
    const auto* base = reinterpret_cast<void*>(getauxval(AT_BASE));
    if (library.starts_with('/') && dladdr(base, &loader) != 0) {
      execl(loader.dli_fname, loader.dli_fname, library.c_str(), nullptr);
    }
    // Only a preloaded library is searched for.
    setenv("LD_PRELOAD", library.c_str(), 1);
    execl("/proc/self/exe", "kerf", nullptr);
  };
  Process(list, log.get()).finish(kListingPatience);
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/self/fd/{}", log.get())).rdbuf();
  return text.str();
}

void restart_with_sanitizers(std::vector<std::string> targets, char** argv) {
  if (std::getenv(kRestarted) != nullptr) {
    unsetenv(kRestarted);
    // Naming source lines takes too long for the forks that search and shrink. The new processes
    // that confirm a finding read these.
    for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS"})
      set_list(name, variable(name), "symbolize=1");
    return;
  }
  std::erase_if(targets, [](const std::string& target) {
    return target.empty() || is_built_in(target) || is_adapter(target);
  });
  if (targets.empty()) return;
  const std::optional<std::string> sanitizer = runtime_for(targets);
  if (sanitizer) configure_sanitizers();
  const std::string runtime = sanitizer ? *sanitizer : enable_heap_checks();
  set_list("LD_PRELOAD", runtime, variable("LD_PRELOAD"));
  setenv(kRestarted, "1", 1);
  execv(fs::read_symlink("/proc/self/exe").c_str(), argv);
  throw Error(fmt::format("cannot run kerf again with {}: {}; name that runtime in LD_PRELOAD",
                          runtime, std::strerror(errno)));
}

}  // namespace kerf
