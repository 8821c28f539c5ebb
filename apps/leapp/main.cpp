#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "logging.h"
#include "parser.h"
#include "signals.h"
#include "workflow/input.h"

namespace leapp {
namespace {

/// Otherwise the first file opened would stand in for a closed stream. Using the filler fails, as it should.
void reserve_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

ExitCode run(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  const Invocation invocation = parse_command_line(std::move(words), commands);
  const GlobalOptions& global = invocation.global;
  start_logging(global.verbose, global.quiet);
  if (invocation.answer) {
    write_all(STDOUT_FILENO, bytes_of(*invocation.answer), "standard output");
    return ExitCode::kSuccess;
  }
  const Command none;
  const Command& command = invocation.command != nullptr ? *invocation.command : none;
  Results results{command.name, command.destinations ? command.destinations() : Destinations{}, global.json,
                  global.quiet};
  try {
    if (invocation.problem) throw Error{*invocation.problem};
    results.begin();
    command.run(global, results);
    return ExitCode::kSuccess;
  } catch (const EarlierFailure& earlier) {
    results.fail(earlier.problem(), true);
    return earlier.problem().code;
  } catch (...) {
    const Problem problem = current_problem();
    results.fail(problem, false);
    return problem.code;
  }
}

}  // namespace
}  // namespace leapp

int main(int argc, char** argv) {
  try {
    leapp::reserve_standard_streams();
    leapp::handle_signals();
    return static_cast<int>(leapp::run({argv + 1, argv + argc}));
  } catch (...) {
    const leapp::Problem problem = leapp::current_problem();
    leapp::log_problem(problem);
    return static_cast<int>(problem.code);
  }
}
