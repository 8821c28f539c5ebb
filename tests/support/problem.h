#pragma once

#include <doctest/doctest.h>

#include <string>

#include "base/error.h"

namespace leapp {

/// Checks that `work` throws an Error with this exit code, a cause, a remedy, and `words` in its message.
template <typename Work>
void check_fails(ExitCode code, const std::string& words, Work work) {
  try {
    work();
    FAIL_CHECK("nothing was thrown; expected: " << words);
  } catch (const Error& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(error.problem().code == code);
    CHECK_MESSAGE(message.find(words) != std::string::npos, "expected: ", words);
    CHECK(!error.problem().cause.empty());
    CHECK(!error.problem().remedy.empty());
  }
}

}  // namespace leapp
