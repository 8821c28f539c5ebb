#include "validate/preforked_process.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace leapp {
namespace {

using Ending = PreforkedProcess::Ending;

bool send_byte(int socket, Ending byte) { return send(socket, &byte, 1, MSG_NOSIGNAL) == 1; }

bool receive_byte(int socket, Ending& byte) {
  ssize_t count = 0;
  do {
    count = recv(socket, &byte, 1, 0);
  } while (count < 0 && errno == EINTR);
  return count == 1;
}

Ending attempt(const std::function<void()>& work, std::chrono::milliseconds time_limit) noexcept {
  try {
    const ChildResult child = run_forked([&] { return work(), std::string{}; }, time_limit);
    if (child.succeeded()) return Ending::kFinished;
    log(LogLevel::kDebug, "the preforked process " + child.ending());
    return child.timed_out ? Ending::kGaveUp : Ending::kCrashed;
  } catch (const std::exception& error) {
    log(LogLevel::kDebug, formatted("the preforked process failed: {}", error.what()));
    return Ending::kGaveUp;
  }
}

}  // namespace

std::shared_ptr<void> map_shared(size_t size_bytes) {
  void* memory = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw errno_error("cannot map memory for a child process", "free some memory");
  return {memory, [size_bytes](void* mapping) { munmap(mapping, size_bytes); }};
}

PreforkedProcess::PreforkedProcess(const std::function<void()>& work, std::chrono::milliseconds time_limit) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor{ends[0]};
  const Descriptor theirs{ends[1]};
  malloc_trim(0);  // or the child would hold on to each freed page that this process uses again
  child_ = fork();
  if (child_ != 0) return;

  // The parent's handlers write its reports, which is not for the child to do.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  socket_ = Descriptor{};
  if (Ending go{}; receive_byte(theirs.get(), go)) send_byte(theirs.get(), attempt(work, time_limit));
  _exit(0);
}

PreforkedProcess::~PreforkedProcess() {
  if (child_ <= 0) return;
  kill(child_, SIGKILL);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

PreforkedProcess::Ending PreforkedProcess::run() {
  Ending ending{};
  const bool answered = child_ > 0 && send_byte(socket_.get(), {}) && receive_byte(socket_.get(), ending);
  return answered ? ending : Ending::kGaveUp;
}

}  // namespace leapp
