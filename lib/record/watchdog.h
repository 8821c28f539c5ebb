#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"

namespace leapp::record {

/// Puts a time limit on waits for the GPU, for which the driver offers none. Recording runs one operation at
/// a time, so a kernel that waits for a later kernel would otherwise hang the program. Once started, a
/// Watchdog must never be destroyed, because its thread goes on using it.
class Watchdog {
 public:
  /// Starts the watchdog's thread. If a Deadline lasts longer than `limit`, that thread calls `expired`,
  /// once, while the wait goes on.
  void start(std::chrono::seconds limit, std::function<void(const Problem&)> expired);

  /// Times one wait, from its construction to its destruction. Only one Deadline may exist at a time. `what`
  /// names the work that is waited for, for the error message.
  class Deadline {
   public:
    Deadline(Watchdog& watchdog, const std::string& what);
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline();

   private:
    Watchdog& watchdog_;
  };

 private:
  std::mutex mutex_;
  std::optional<std::chrono::steady_clock::time_point>
      since_;  ///< when the current Deadline began, if there is one
  std::string what_;
};

}  // namespace leapp::record
