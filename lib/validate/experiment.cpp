#include "validate/experiment.h"

#include <unistd.h>

#include <csignal>

#include "base/child.h"
#include "base/text.h"
#include "program/traversal.h"

namespace leapp {

void limit_loops(const Program& program, const ProofOptions& options) {
  const auto loops = [&](const Operation* operation) { return traits_of(program, operation->action).loops; };
  if (std::ranges::any_of(all_operations(program.regions.front()), loops)) alarm(options.loop_limit_s);
}

std::optional<Interruption> run_experiment(const Program& program, const std::function<void()>& work,
                                           const ProofOptions& options) {
  const auto attempt = [&]() -> std::string {
    const Context context{find_device(options.device)};
    limit_loops(program, options);
    try {
      work();
    } catch (const Error& error) {
      return formatted("{}: {}", error.problem().summary, error.problem().cause);
    }
    return {};
  };
  const ChildResult child = run_forked(attempt, options.time_limit);
  if (child.signal == SIGALRM) return Interruption{"a replay did not end"};
  if (!child.succeeded())
    return Interruption{"the process that replayed it " + child.ending(), child.timed_out};
  return child.output.empty() ? std::nullopt : std::optional{Interruption{child.output}};
}

HangAlarm::~HangAlarm() { alarm(0); }

void HangAlarm::restart() {
  constexpr unsigned kLeastSeconds = 15;
  constexpr double kSlowdown = 10;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  if (!limit_s_) limit_s_ = kLeastSeconds + static_cast<unsigned>(kSlowdown * elapsed.count());
  alarm(*limit_s_);
}

void run_stepwise(Session& session, const Case& inputs, const IssueOperation& issue) {
  CaseRunner runner{session};
  runner.begin_stepwise(inputs);
  try {
    if (session.follow(session.stream(), issue)) runner.end_stepwise();
  } catch (const GuardFailure&) {  // NOLINT(bugprone-empty-catch): the model would refuse this call too
  }
}

void load_state(Session& session, const Case& recorded) {
  CaseRunner runner{session};
  for (const PortId state : session.states()) {
    if (!session.model().region().ports[state].pruned) runner.set_state(state, recorded.values[state].before);
  }
}

}  // namespace leapp
