#include "base/folder_remover.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/error.h"

namespace leapp {
namespace {

[[noreturn]] void remove_after_parent(int socket, const std::filesystem::path& folder) noexcept {
  // A signal to the parent's process group must not end this process first.
  setsid();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  // The other stages of a pipeline must see their pipes close when the parent ends.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    if (stream != socket) close(stream);
  }
  char unused = 0;
  while (read(socket, &unused, 1) < 0 && errno == EINTR) {
  }
  // A process that is still dying may add a file during the removal.
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::error_code error;
    std::filesystem::remove_all(folder, error);
    if (!error) break;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  _exit(0);
}

}  // namespace

FolderRemover::FolderRemover(const std::filesystem::path& folder) {
  const auto failure = [] {
    return errno_error("cannot start a process", "check the limits on processes and files");
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw failure();
  socket_ = Descriptor{ends[0]};
  const Descriptor childs_end{ends[1]};
  child_ = fork();
  if (child_ < 0) throw failure();
  if (child_ > 0) return;
  socket_ = Descriptor{};
  remove_after_parent(childs_end.get(), folder);
}

FolderRemover::~FolderRemover() {
  // Closing would not be enough if another forked child still had the descriptor.
  shutdown(socket_.get(), SHUT_WR);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace leapp
