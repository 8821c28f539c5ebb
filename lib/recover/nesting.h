#pragma once

#include <map>
#include <optional>
#include <vector>

#include "recover/capture.h"

namespace leapp::recover {

/// Puts the operations of the captured call into the call block, and into the loops and branches in it. It is
/// given the steps in order. Each function throws a refusal for what a model cannot do.
class BlockBuilder {
 public:
  explicit BlockBuilder(Capture& capture) : capture_(capture), steps_(capture.aligned.captured().steps) {}

  /// Call this before each step. It ends the loops and branches that the step is not in.
  void begin_step(size_t index);

  /// Adds the operation that was made of a launch, a copy or a fill.
  void add(size_t index, Operation operation);

  /// Begins the loop or the branch of a decision.
  void add_decision(size_t index);

  /// Call this after the last step.
  void finish() { close_to(0); }

 private:
  /// A loop or a branch whose bodies are being filled.
  struct Open {
    size_t step = 0;
    Operation operation;  ///< It has its number and origin, but no action yet.
    Flag flag;
    std::vector<Block> sides;
    uint32_t side = 0;
    std::optional<TripLimit> limit;
  };

  Block& current();
  void append(Action action) {
    current().operations.add(capture_.editor.adopt(make_operation(std::move(action))));
  }
  Operation adopt_eager(size_t index, Operation operation);
  void add_conditions(size_t first_step);
  void link_conditions(size_t index, Operation& operation);
  void add_retest(size_t index, const Flag& flag);

  void close_to(size_t depth);
  void close();
  Action finish_loop(Open& loop);
  Action finish_branch(Open& branch);

  /// Returns a body that makes the call fail, at a guard after the outermost open loop or branch. `what`
  /// describes the guard.
  Block failing_body(const std::string& what);

  Capture& capture_;
  const std::vector<RecordedStep>& steps_;
  std::vector<Open> open_;
  std::vector<Guard> guards_;  ///< They wait for the outermost open loop or branch to end.
  const journal::Submission* submission_ = nullptr;
  std::map<uint64_t, BufferId> conditions_;  ///< By handle, those of the graph that `submission_` launched.
  std::map<ModuleId, bool> sets_conditions_;
};

}  // namespace leapp::recover
