#include "workflow/trace_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr std::chrono::milliseconds kPollInterval{5};

/// Time to act on SIGTERM. It is short because the marking thread is held, and often cannot.
constexpr std::chrono::milliseconds kGrace{500};

constexpr std::array kEndingSignals{SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t received_signal = 0;

/// While it exists, signals that would end this process are only noted, and orphans of the traced program
/// become this process's children, so that they can be found.
class Supervision {
 public:
  Supervision() {
    received_signal = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct sigaction note{};
    note.sa_handler = [](int number) { received_signal = number; };
    for (size_t i = 0; i < kEndingSignals.size(); ++i) {
      sigaction(kEndingSignals[i], nullptr, &previous_[i]);
      // Under nohup, SIGHUP must stay ignored.
      if (previous_[i].sa_handler != SIG_IGN) sigaction(kEndingSignals[i], &note, nullptr);
    }
  }
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;
  ~Supervision() {
    for (size_t i = 0; i < kEndingSignals.size(); ++i) sigaction(kEndingSignals[i], &previous_[i], nullptr);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
  }

 private:
  std::array<struct sigaction, kEndingSignals.size()> previous_{};
};

/// The program shares this process's group, so that it keeps the terminal; its processes are therefore found
/// by descent. Parents come before their children.
std::vector<pid_t> living_descendants() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator{"/proc", ignored}) {
    if (entry.path().filename().string().find_first_not_of("0123456789") != std::string::npos) continue;
    std::stringstream status;
    status << std::ifstream{entry.path() / "stat"}.rdbuf();
    // "pid (name) state parent", where the name may hold any character.
    pid_t process = 0;
    pid_t parent = 0;
    char state = 0;
    status >> process;
    status.seekg(static_cast<std::streamoff>(status.str().rfind(')') + 1));
    if (status >> state >> parent) children.emplace(parent, process);
  }
  std::vector<pid_t> found{getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    for (auto [at, end] = children.equal_range(found[i]); at != end; ++at) found.push_back(at->second);
  }
  return {found.begin() + 1, found.end()};
}

/// `earlier` are children that this process had before the program, such as a shell's process substitution.
void end_descendants(const std::vector<pid_t>& earlier) {
  const auto start = std::chrono::steady_clock::now();
  for (bool first = true;; first = false) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    std::vector<pid_t> left = living_descendants();
    std::erase_if(left, [&](pid_t process) { return std::ranges::count(earlier, process) != 0; });
    const auto waited = std::chrono::steady_clock::now() - start;
    // One that even SIGKILL does not end is stuck in the driver, or is another user's.
    if (left.empty() || waited > 60 * kGrace) return;
    for (const pid_t process : left) {
      if (first || waited > kGrace) kill(process, first ? SIGTERM : SIGKILL);
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

[[noreturn]] void execute(const TracedProcess& process, const std::vector<char*>& arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // leapp ignores these to report them as errors, and ignoring would be inherited.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  for (const auto& [name, value] : process.environment) setenv(name.c_str(), value.c_str(), 1);
  if (process.divert_output) dup2(STDERR_FILENO, STDOUT_FILENO);
  execvp(arguments[0], arguments.data());
  std::perror(arguments[0]);
  _exit(127);
}

/// Ends this process in the way that a wait status describes.
[[noreturn]] void end_like(int status) {
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    kill(getpid(), WTERMSIG(status));
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 127);
}

/// The process between leapp and the program. It ends as the program does. If leapp dies first, even of
/// SIGKILL, the keeper ends every process that the program started: the kernel's signal for a parent's death
/// reaches only a direct child, and so would miss a program that a shell runs. All signals are blocked on
/// entry, and the program gets `program_mask`.
[[noreturn]] void run_keeper(const TracedProcess& process, const std::vector<char*>& arguments, pid_t leapp,
                             const sigset_t& program_mask) noexcept {
  // Under another name, it survives a command that kills leapp by name.
  prctl(PR_SET_NAME, "trace-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGCHLD);
  const pid_t program = fork();
  if (program < 0) {
    std::perror(arguments[0]);
    _exit(127);
  }
  if (program == 0) {
    // The handlers that only note a signal must not swallow one before `exec` resets them.
    for (const int number : kEndingSignals) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    sigprocmask(SIG_SETMASK, &program_mask, nullptr);
    execute(process, arguments);
  }
  // The keeper must not hold leapp's pipes and files open.
  closefrom(0);
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGCHLD);
  while (getppid() == leapp) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program && getppid() == leapp) end_like(status);
    }
    if (getppid() == leapp) sigwaitinfo(&wake, nullptr);
  }
  end_descendants({});
  _exit(0);
}

pid_t start(const TracedProcess& process) {
  const std::string summary = formatted("cannot run '{}'", process.command.front());
  if (!find_on_path(process.command.front())) {
    throw Error{
        {.code = ExitCode::kProgramFailed,
         .summary = summary,
         .cause = "there is no executable file of that name",
         .remedy = "check the name and PATH; give a script its interpreter, as in `-- python policy.py`"}};
  }
  std::vector<char*> arguments(process.command.size() + 1);
  std::ranges::transform(process.command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &mask);
  const pid_t leapp = getpid();
  const pid_t keeper = fork();
  if (keeper == 0) run_keeper(process, arguments, leapp, mask);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if (keeper < 0) throw errno_error(summary, "check the limit on processes");
  return keeper;
}

}  // namespace

std::optional<ChildResult> run_traced(const TracedProcess& process) {
  const Supervision supervision;
  const std::vector<pid_t> earlier = living_descendants();
  const pid_t child = start(process);
  std::optional<ChildResult> result;
  const auto stop_wanted = [&] {
    return received_signal != 0 || access(process.stop_flag.c_str(), F_OK) == 0;
  };
  while (!stop_wanted()) {
    int status = 0;
    if (waitpid(child, &status, WNOHANG) == child) {
      result = result_of_wait_status(status);
      break;
    }
    if (process.poll) process.poll();
    std::this_thread::sleep_for(kPollInterval);
  }
  if (stop_wanted()) result.reset();
  if (!result || access(process.sweep_flag.c_str(), F_OK) == 0) end_descendants(earlier);
  if (received_signal == 0) return result;
  throw Error{{.code = ExitCode::kInterrupted,
               .summary = "the trace was interrupted",
               .cause = formatted("signal {} ({}) arrived", static_cast<int>(received_signal),
                                  strsignal(received_signal)),
               .remedy = "run it again; nothing was written"}};
}

}  // namespace leapp
