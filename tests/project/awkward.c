/* Kernels that are slow, slow to start, or hold a device. Each is right unless it says not. */
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

static void roots(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = sqrtf(x[i]);
}

void slow(const float* x, float* y, int64_t n) {
  usleep(20000);
  roots(x, y, n);
}

/* Wrong from 5 elements on. */
void slow_and_wrong(const float* x, float* y, int64_t n) {
  slow(x, y, n);
  if (n > 4) y[n - 1] = -1;
}

/* The lock outlives a process that is killed while it holds it. */
static void compile(void) {
  while (mkdir("lock", 0700) != 0) usleep(1000);
  usleep(700000);
  rmdir("lock");
}

void compiles_first(const float* x, float* y, int64_t n) {
  static int is_compiled;
  if (!is_compiled) compile();
  is_compiled = 1;
  roots(x, y, n);
}

void compiles_for_a_shape(const float* x, float* y, int64_t n) {
  static int is_compiled;
  if (n == 9 && !is_compiled) compile();
  is_compiled |= n == 9;
  roots(x, y, n);
}

/* Wrong for 7 elements. A second process that calls it aborts. */
void exclusive(const float* x, float* y, int64_t n) {
  static int has_device;
  if (!has_device && flock(open("device", O_CREAT | O_RDWR, 0600), LOCK_EX | LOCK_NB)) abort();
  has_device = 1;
  roots(x, y, n);
  if (n == 7) y[0] = -1;
}

/* Wrong in the first call of a process, as with a table that is filled too late. */
void wrong_at_first(const float* x, float* y, int64_t n) {
  static int has_table;
  roots(x, y, n);
  if (n > 0 && !has_table) y[0] = -1;
  has_table |= n > 0;
}

/* As an assertion's handler that attaches a debugger, which then never goes on. */
void debugged(const float* x, float* y, int64_t n) {
  const pid_t self = getpid();
  if (n == 7 && fork() == 0) {
    setsid();
    ptrace(PTRACE_ATTACH, self, NULL, NULL);
    close(open("attached", O_CREAT | O_WRONLY, 0600));
    for (;;) pause();
  }
  if (n == 7) pause();
  roots(x, y, n);
}

/* Wrong. */
void zeros(const float* x, float* y, int64_t n) {
  (void)x;
  for (int64_t i = 0; i < n; ++i) y[i] = 0;
}
