#include "status_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <tuple>

#include "base/progress.h"
#include "report/escape.h"

namespace leapp {
namespace {

constexpr std::string_view kErase = "\r\x1b[K";

std::atomic<bool> shown = false;

void put(std::string_view bytes) { std::ignore = write(STDERR_FILENO, bytes.data(), bytes.size()); }

void show(std::string_view activity) {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  const bool in_background = foreground > 0 && foreground != getpgrp();
  if (activity.empty() || in_background) return erase_status_line();
  // A line that wrapped could not be erased.
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const std::string line =
      ("leapp: " + printable(activity)).substr(0, (window.ws_col == 0 ? 80 : window.ws_col) - 1);
  shown = true;
  put(std::string{kErase} + line);
}

}  // namespace

void start_status_line() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view{terminal} != "dumb")
    set_progress_sink(show);
}

void erase_status_line() {
  if (shown.exchange(false)) put(kErase);
}

}  // namespace leapp
