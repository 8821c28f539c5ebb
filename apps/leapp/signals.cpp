#include "signals.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <forward_list>
#include <string_view>
#include <tuple>

#include "status_line.h"

namespace leapp {
namespace {

struct LastWords {
  int descriptor = -1;
  std::string bytes;
};

std::atomic<const LastWords*> last_words{nullptr};
std::atomic<ExitCode> exit_code{ExitCode::kInterrupted};

/// The bytes are few enough for one write. It does not wait for a reader that has stopped reading.
void say(int descriptor, std::string_view bytes) {
  pollfd ready{.fd = descriptor, .events = POLLOUT};
  if (!bytes.empty() && poll(&ready, 1, 0) > 0) std::ignore = write(descriptor, bytes.data(), bytes.size());
}

/// Where a file system has no nameless files, as on NFS, an AtomicFile has a hidden name until its commit.
void remove_unfinished_files() {
  constexpr int kDescriptorsToCheck = 1024;
  constexpr std::string_view kFolder = "/proc/self/fd/";
  for (int descriptor = STDERR_FILENO + 1; descriptor < kDescriptorsToCheck; ++descriptor) {
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDWR) continue;
    std::array<char, 32> link{};
    std::to_chars(link.data() + kFolder.copy(link.data(), kFolder.size()), &link.back(), descriptor);
    std::array<char, PATH_MAX> target{};
    if (readlink(link.data(), target.data(), target.size() - 1) < 0) continue;
    const std::string_view path{target.data()};
    if (path.substr(path.rfind('/') + 1).starts_with(".leapp-")) unlink(target.data());
  }
}

void on_interruption(int /*signal*/) {
  remove_unfinished_files();
  erase_status_line();
  if (const LastWords* words = last_words.exchange(nullptr)) say(words->descriptor, words->bytes);
  if (exit_code == ExitCode::kInterrupted) say(STDERR_FILENO, "leapp: interrupted\n");
  _exit(static_cast<int>(exit_code.load()));
}

/// Models and traces are read without touching their mappings, but cases and tensor files are not.
void on_bus_error(int /*signal*/, siginfo_t* details, void* /*context*/) {
  if (details->si_code != BUS_ADRERR) {
    std::ignore = raise(SIGBUS);
    return;
  }
  remove_unfinished_files();
  erase_status_line();
  say(STDERR_FILENO,
      "leapp: cannot read a mapped file\n  cause: it was cut short while it was open\n"
      "  remedy: run the command again once the file is complete\n");
  _exit(static_cast<int>(ExitCode::kBadInput));
}

// SIG_IGN would outlive `exec`, and so change how the traced program behaves.
void on_failed_write(int /*signal*/) {}

void install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_signals() {
  install(SIGPIPE, on_failed_write);
  install(SIGXFSZ, on_failed_write);
  install(SIGINT, on_interruption);
  install(SIGTERM, on_interruption);
  struct sigaction bus_error{};
  bus_error.sa_sigaction = on_bus_error;
  bus_error.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGBUS, &bus_error, nullptr);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) install(SIGHUP, on_interruption);  // nohup
}

void set_last_words(int descriptor, std::string bytes) {
  // Never freed: a handler on one of the driver's threads may be reading any of them.
  static auto* kept = new std::forward_list<LastWords>;
  last_words = &kept->emplace_front(LastWords{descriptor, std::move(bytes)});
}

void settle_exit_code(ExitCode code) { exit_code = code; }

Problem interruption() {
  return {.code = ExitCode::kInterrupted,
          .summary = "interrupted",
          .cause = "a signal asked leapp to stop",
          .remedy = "run the command again"};
}

}  // namespace leapp
