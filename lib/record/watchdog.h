#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"

namespace leapp::record {

/// Gives a deadline to waits for the GPU, which the driver does not. Recording runs one operation at a time,
/// so a kernel that waits for a later one would otherwise hang the program. It must never be destroyed once
/// started.
class Watchdog {
 public:
  /// `expired` is called once, on another thread, while the wait goes on.
  void start(std::chrono::seconds limit, std::function<void(const Problem&)> expired);

  /// Covers one wait. Only one may exist at a time.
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
  std::optional<std::chrono::steady_clock::time_point> since_;
  std::string what_;
};

}  // namespace leapp::record
