#include "run/guardian.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "run/process.h"

namespace kerf {
namespace {

// What the guardian gets when its parent has died.
constexpr int kOrphaned = SIGUSR1;

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, kOrphaned})
    sigaddset(&signals, signal);
  return signals;
}

// Until the child has ended. Gives its status.
int relay_signals(pid_t child) {
  const sigset_t signals = watched_signals();
  while (true) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(child, signal == kOrphaned ? SIGKILL : signal);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return status;
    }
  }
}

// Returns in the child, which gets `when_orphaned` if this process dies.
void fork_and_guard(int when_orphaned, const std::function<void()>& tidy_up) {
  adopt_orphans();
  const pid_t parent = getpid(), grandparent = getppid(), child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, when_orphaned);
    if (getppid() != parent) _exit(1);
    return;
  }
  const int status = relay_signals(child);
  end_descendants();
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  tidy_up();
  if (getppid() == grandparent) {
    // A background group that writes to a terminal may be stopped for it.
    std::signal(SIGTTOU, SIG_IGN);
    std::fprintf(stderr, "kerf: ended by %s (%s); any findings so far are saved\n",
                 signal_name(WTERMSIG(status)).c_str(), strsignal(WTERMSIG(status)));
  }
  _exit(128 + WTERMSIG(status));
}

}  // namespace

void go_on_under_guard(const std::function<void()>& tidy_up) {
  // A parent that ignores this would have the statuses of all children thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = watched_signals();
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t group = getpgrp();
  fork_and_guard(kOrphaned, tidy_up);
  // The guardian, under a name that `pkill kerf` spares. The work stays with the terminal.
  prctl(PR_SET_NAME, "guardian");
  if (group > 0) setpgid(0, 0);
  fork_and_guard(SIGKILL, tidy_up);
  prctl(PR_SET_NAME, "kerf");
  if (group > 0) setpgid(0, group);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace kerf
