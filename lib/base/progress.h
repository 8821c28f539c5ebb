#pragma once

// No thread keeps the line moving, since a process that forks for a replay must have only one.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace leapp {

/// A step that may take long. While it is the newest that exists, the application may show it.
class Progress {
 public:
  /// `activity` is as in "proving by replay". `total` is 0 where there is nothing to count.
  explicit Progress(std::string activity, uint64_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// One more of `total` is done. Any thread may call it.
  void advance();

 private:
  friend class ProgressLine;

  std::string activity_;
  uint64_t total_;
  uint64_t done_ = 0;
  Progress* outer_ = nullptr;
};

/// Brings the time shown up to date. For code that waits or works without knowing of any step.
void refresh_progress();

/// The sink gets a line that replaces the last one, and an empty line when no step is left. Without a sink,
/// progress costs nothing. Call it before any other thread is started.
void set_progress_sink(std::function<void(std::string_view)> sink);

}  // namespace leapp
