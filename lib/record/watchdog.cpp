#include "record/watchdog.h"

#include <csignal>
#include <thread>

#include "base/text.h"

namespace leapp::record {

void Watchdog::start(std::chrono::seconds limit, std::function<void(const Problem&)> expired) {
  std::thread{[this, limit, report = std::move(expired)] {
    // The program's signals are for its own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (;;) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      // The lock is kept while reporting, so the waiting thread cannot go on and use the journal too.
      const std::lock_guard lock{mutex_};
      if (!since_ || std::chrono::steady_clock::now() - *since_ < limit) continue;
      report(
          {.code = ExitCode::kRefused,
           .summary = "cannot record the program",
           .cause = formatted("{} had not finished after {} s; it may be waiting for work on another stream "
                              "that is unordered with it, and recording runs one operation at a time",
                              what_, limit.count()),
           .remedy = "order the two with an event, or raise --gpu-timeout if it is only slow"});
      return;
    }
  }}.detach();
}

Watchdog::Deadline::Deadline(Watchdog& watchdog, const std::string& what) : watchdog_(watchdog) {
  const std::lock_guard lock{watchdog_.mutex_};
  watchdog_.since_ = std::chrono::steady_clock::now();
  watchdog_.what_ = what;
}

Watchdog::Deadline::~Deadline() {
  const std::lock_guard lock{watchdog_.mutex_};
  watchdog_.since_.reset();
}

}  // namespace leapp::record
