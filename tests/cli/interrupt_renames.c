/* Preloaded into leapp, it makes one of the calls that change a folder go wrong. LEAPP_TEST_FAULT is
 * "STEP SIGNAL": that signal arrives before the call with that number, counted from 1. With a signal of 0 the
 * call fails as on a full disk, and removals are not counted. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static int fails(int needs_space) {
  static long count = 0;
  char* rest = getenv("LEAPP_TEST_FAULT");
  if (rest == NULL) return 0;
  const long step = strtol(rest, &rest, 10);
  const int number = (int)strtol(rest, NULL, 10);
  if ((number == 0 && !needs_space) || ++count != step) return 0;
  if (number != 0) return kill(getpid(), number);
  errno = ENOSPC;
  return 1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define INTERCEPT(name, needs_space, parameters, arguments)    \
  __attribute__((visibility("default"))) int name parameters { \
    int(*next) parameters = NULL;                              \
    *(void**)&next = dlsym(RTLD_NEXT, #name);                  \
    return fails(needs_space) ? -1 : next arguments;           \
  }

INTERCEPT(rename, 1, (const char* from, const char* to), (from, to))
INTERCEPT(renameat2, 1, (int from_folder, const char* from, int to_folder, const char* to, unsigned flags),
          (from_folder, from, to_folder, to, flags))
INTERCEPT(link, 1, (const char* from, const char* to), (from, to))
INTERCEPT(linkat, 1, (int from_folder, const char* from, int to_folder, const char* to, int flags),
          (from_folder, from, to_folder, to, flags))
INTERCEPT(unlink, 0, (const char* path), (path))
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
