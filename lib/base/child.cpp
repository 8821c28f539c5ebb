#include "base/child.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"

namespace leapp {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kThrew = 101;

Error start_error() {
  return errno_error("cannot start a process", "check the limits on processes and files");
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw start_error();
    reader = Descriptor{ends[0]};
    writer = Descriptor{ends[1]};
  }

  Descriptor reader;
  Descriptor writer;
};

/// Reads both pipes to their ends. False if the deadline came first.
bool collect(const std::array<Pipe, 2>& pipes, std::array<std::string, 2>& texts,
             Clock::time_point deadline) {
  std::array<pollfd, 2> open{{{pipes[0].reader.get(), POLLIN}, {pipes[1].reader.get(), POLLIN}}};
  std::array<char, 65536> piece{};
  while (open[0].fd >= 0 || open[1].fd >= 0) {
    const int64_t left_ms = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left_ms <= 0) return false;
    refresh_progress();
    if (poll(open.data(), open.size(), static_cast<int>(std::min<int64_t>(left_ms, 250))) <= 0) continue;
    for (size_t i = 0; i < open.size(); ++i) {
      if (open[i].revents == 0) continue;
      const ssize_t count = read(open[i].fd, piece.data(), piece.size());
      if (count > 0) {
        texts[i].append(piece.data(), count);
      } else if (count == 0 || errno != EINTR) {
        open[i].fd = -1;
      }
    }
  }
  return true;
}

/// `body` runs in the child, gets the descriptors for its output and its errors, and returns the exit code.
ChildResult run_child(const std::function<int(int, int)>& body, std::chrono::milliseconds time_limit) {
  std::array<Pipe, 2> pipes;
  const pid_t child = fork();
  if (child < 0) throw start_error();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
    _exit(body(pipes[0].writer.get(), pipes[1].writer.get()));
  }
  for (Pipe& pipe : pipes) pipe.writer = Descriptor{};
  std::array<std::string, 2> texts;
  const bool finished = collect(pipes, texts, Clock::now() + time_limit);
  if (!finished) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  ChildResult result = result_of_wait_status(status);
  result.timed_out = !finished;
  result.output = std::move(texts[0]);
  result.errors = std::move(texts[1]);
  return result;
}

std::string encode(const Problem& problem) {
  return static_cast<char>(problem.code) + problem.summary + '\0' + problem.cause + '\0' + problem.remedy;
}

Problem decode(const std::string& text) {
  std::istringstream parts{text};
  Problem problem{.code = static_cast<ExitCode>(parts.get())};
  for (std::string* part : {&problem.summary, &problem.cause, &problem.remedy})
    std::getline(parts, *part, '\0');
  return problem;
}

}  // namespace

std::string ChildResult::ending() const {
  if (timed_out) return "ran past its time limit";
  if (signal != 0) return formatted("was ended by signal {} ({})", signal, strsignal(signal));
  return formatted("exited with code {}", exit_code);
}

ChildResult result_of_wait_status(int status) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.exit_code = WEXITSTATUS(status)};
}

std::optional<std::filesystem::path> find_on_path(const std::string& name) {
  const auto can_run = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) {
    return can_run(name) ? std::optional<std::filesystem::path>{name} : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::istringstream folders{variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin"};
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path path = std::filesystem::path{folder.empty() ? "." : folder} / name;
    if (can_run(path)) return path;
  }
  return std::nullopt;
}

ChildResult run_tool(const std::vector<std::string>& command, std::chrono::milliseconds time_limit) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return run_child(
      [&](int output, int errors) {
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        execvp(arguments[0], arguments.data());
        return 127;
      },
      time_limit);
}

ChildResult run_forked(const std::function<std::string()>& work, std::chrono::milliseconds time_limit) {
  malloc_trim(0);  // or the child would copy each freed page that it uses again
  ChildResult result = run_child(
      [&](int output, int errors) noexcept {
        // A kernel's printf must not land in a trace that is going to standard output.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        try {
          write_all(output, bytes_of(work()), "a pipe");
          return 0;
        } catch (...) {
          const std::string text = encode(current_problem());
          return write(errors, text.data(), text.size()) > 0 ? kThrew : 1;
        }
      },
      time_limit);
  if (result.exit_code == kThrew && !result.errors.empty()) throw Error{decode(result.errors)};
  return result;
}

}  // namespace leapp
