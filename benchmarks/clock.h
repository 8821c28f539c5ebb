#ifndef LEAPP_BENCHMARKS_CLOCK_H
#define LEAPP_BENCHMARKS_CLOCK_H

#include <stdint.h>
#include <time.h>

/* The clock of Python's time.monotonic_ns, which all processes share. */
static inline int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
