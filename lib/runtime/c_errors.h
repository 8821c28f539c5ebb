#pragma once

// How the functions of <leapp/runtime.h> report a failure, since no exception may leave the library.

#include <leapp/runtime.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace leapp {

// A plain array: it needs no memory to report a lack of it, and no destructor when a host's thread ends.
inline thread_local std::array<char, 4096> last_error{};

inline void remember(std::string_view message) noexcept {
  size_t size = std::min(message.size(), last_error.size() - 1);
  const auto splits_a_character = [&] { return (static_cast<unsigned char>(message[size]) & 0xC0) == 0x80; };
  while (size > 0 && size < message.size() && splits_a_character()) --size;
  last_error[message.copy(last_error.data(), size)] = '\0';
}

inline leapp_status report_current_exception() noexcept {
  try {
    const Error error{current_problem()};
    remember(error.what());
    if (error.problem().code == ExitCode::kDiffers) return LEAPP_CALL_FAILED;
    if (error.problem().code == ExitCode::kNoGpu) return LEAPP_NO_GPU;
  } catch (...) {
    remember("host memory ran out");
  }
  return LEAPP_BAD_INPUT;
}

/// Calls `function`, and turns any exception into a status and the message of leapp_last_error.
template <typename Function>
leapp_status guarded(const Function& function) noexcept {
  try {
    function();
    return LEAPP_OK;
  } catch (...) {
    return report_current_exception();
  }
}

/// Returns `pointer`, or throws an Error that names the argument if the pointer is null.
template <typename T>
T* required(T* pointer, const char* name) {
  if (pointer != nullptr) return pointer;
  throw Error{{.summary = "cannot use the arguments given",
               .cause = formatted("`{}` is null", name),
               .remedy = "see <leapp/runtime.h>, and check the status of earlier calls"}};
}

}  // namespace leapp
