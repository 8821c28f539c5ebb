#pragma once

#include <cstdio>
#include <cstdlib>

#include "base/error.h"

namespace leapp::fuzz {

/// Aborts unless `promise` holds, which is how a fuzzer learns of a fault.
inline void expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

/// Whether `work` returned, rather than throwing Error.
template <typename Work>
bool succeeds(Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    expect(error.problem().code != ExitCode::kSuccess, "a failure has the exit code of one");
    return false;
  }
}

}  // namespace leapp::fuzz
