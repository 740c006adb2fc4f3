// Linked into kerf's programs when KERF_SANITIZE is on.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the runtime's names.
extern "C" {

// Signals stay with kerf, which reports a kernel's crash. Its workers end without freeing.
const char* __asan_default_options() {
  return "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_abort=0:detect_leaks=0:"
         "allocator_may_return_null=1:quarantine_size_mb=8:malloc_context_size=0";
}

const char* __ubsan_default_options() { return "report_error_type=1"; }

// A fault in a worker looks like the kernel's, which many tests expect. So each is also noted.
void __sanitizer_report_error_summary(const char* summary) {
  dprintf(STDERR_FILENO, "%s\n", summary);
  // A mutated kernel overruns its buffers unseen, and kerf may be next to free the neighbour.
  if (std::getenv("KERF_MUTANT") != nullptr) return;
  const int log = open(KERF_SANITIZER_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (log < 0) return;
  dprintf(log, "%s\n", summary);
  close(log);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
