#include "base/progress.h"

#include <chrono>
#include <mutex>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace leapp {

class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  explicit ProgressLine(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

  void open(Progress& step) {
    const std::scoped_lock lock{mutex_};
    if (newest_ == nullptr) started_ = Clock::now();
    step.outer_ = std::exchange(newest_, &step);
    show();
  }

  void close(const Progress& step) {
    const std::scoped_lock lock{mutex_};
    newest_ = step.outer_;
    show();
  }

  /// `advanced` may be null.
  void refresh(Progress* advanced) {
    const std::scoped_lock lock{mutex_};
    if (advanced != nullptr) ++advanced->done_;
    if (newest_ != nullptr && Clock::now() - shown_ >= std::chrono::milliseconds{100}) show();
  }

 private:
  void show() {
    shown_ = Clock::now();
    if (newest_ == nullptr) return sink_("");
    const std::string count =
        newest_->total_ == 0 ? "" : formatted(", {} of {}", newest_->done_, newest_->total_);
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(shown_ - started_).count();
    sink_(newest_->activity_ + count + (elapsed == 0 ? "" : formatted(" ({} s)", elapsed)));
  }

  std::function<void(std::string_view)> sink_;
  std::mutex mutex_;
  Progress* newest_ = nullptr;
  Clock::time_point started_;
  Clock::time_point shown_;
};

namespace {

ProgressLine* line = nullptr;  // never destroyed, as other threads may outlast `main`

}  // namespace

Progress::Progress(std::string activity, uint64_t total) : activity_(std::move(activity)), total_(total) {
  log(LogLevel::kDebug, activity_);
  if (line != nullptr) line->open(*this);
}

Progress::~Progress() {
  if (line != nullptr) line->close(*this);
}

void Progress::advance() {
  if (line != nullptr) line->refresh(this);
}

void refresh_progress() {
  if (line != nullptr) line->refresh(nullptr);
}

void set_progress_sink(std::function<void(std::string_view)> sink) {
  line = new ProgressLine{std::move(sink)};
}

}  // namespace leapp
