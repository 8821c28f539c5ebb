#pragma once

// What the experiments of `trace` share. An experiment replays a region on made-up inputs or arguments, which
// may make a kernel fault or hang. So it runs in a child process, and keeps what it has found so far in
// memory that it shares with its parent.

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "validate/case_runner.h"
#include "validate/proof.h"

namespace leapp {

/// Why an experiment did not finish.
struct Interruption {
  std::string reason;        ///< a phrase
  bool out_of_time = false;  ///< The whole experiment took too long, for which no one step is to blame.
};

/// Runs `work` in a child process, and returns nothing if the work finished. Throws Error only if the GPU
/// cannot be used at all. This process must have one thread, and must not have initialised CUDA.
std::optional<Interruption> run_experiment(const Program& program, const std::function<void()>& work,
                                           const ProofOptions& options);

/// If the program has a loop, which may never end in a replay, this has SIGALRM end the process after
/// `options.loop_limit_s`. Any later alarm takes its place.
void limit_loops(const Program& program, const ProofOptions& options);

/// Ends an experiment's process if a step on made-up values takes far longer than one on traced values.
class HangAlarm {
 public:
  /// Starts to time the step on traced values.
  HangAlarm() = default;
  HangAlarm(const HangAlarm&) = delete;
  HangAlarm& operator=(const HangAlarm&) = delete;
  ~HangAlarm();

  /// Call it before each step on made-up values. The first call also ends the step on traced values.
  void restart();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<unsigned> limit_s_;
};

/// Runs one call an operation at a time. `issue` must issue the operation that it is given, and returns false
/// to abandon the call. A guard that fails ends the call early, which is no error.
void run_stepwise(Session& session, const Case& inputs, const IssueOperation& issue);

/// Gives each state port the value that it had at the start of a recorded case.
void load_state(Session& session, const Case& recorded);

}  // namespace leapp
