#include "validate/workspace_trial.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/log.h"
#include "passes/unused.h"
#include "passes/vendor.h"
#include "program/traversal.h"
#include "tensor/filler.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

class WorkspaceTrial {
 public:
  WorkspaceTrial(const Program& program, BufferId workspace, int device)
      : workspace_(workspace),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {}

  /// Proposes a restart at the first user, and after each launch that delivers a result.
  void propose_restarts(const Case& traced) {
    bool delivered = true;
    for_each_user(traced, traced, [&](const Operation& operation) {
      if (delivered) restarts_.insert(operation.number);
      before_.take(results_of(operation));
      session_.issue(operation, session_.stream());
      delivered = !before_.changed().empty();
    });
    if (!restarts_.empty()) first_user_ = *restarts_.begin();
  }

  /// Withdraws restarts until the call gives the same results with the remaining ones as without any.
  void test_restarts(const Case& inputs, const Case& traced) {
    constexpr int kMostRuns = 4;
    // The two take turns, because a maximum would ignore what is not a number.
    dirt_ = dirt_ == kNotANumberByte ? kSmallNumberByte : kNotANumberByte;
    for (int run = 0; run < kMostRuns && restarts_.contains(first_user_); ++run) {
      std::set<uint32_t> wrong;
      for_each_user(inputs, traced, [&](const Operation& operation) {
        if (!gives_same_results(operation)) wrong.insert(*std::prev(restarts_.upper_bound(operation.number)));
      });
      if (wrong.empty()) return;
      for (const uint32_t number : wrong) restarts_.erase(number);
    }
    restarts_.clear();
  }

  std::vector<uint32_t> restarts() const { return {restarts_.begin(), restarts_.end()}; }

 private:
  /// Runs a call, in which `issue` must issue the operations that are given the workspace.
  void for_each_user(const Case& inputs, const Case& traced,
                     const std::function<void(const Operation&)>& issue) {
    load_state(session_, traced);
    run_stepwise(session_, inputs, [&](const Operation& operation) {
      if (std::ranges::count(buffers_named(operation), workspace_) != 0) {
        issue(operation);
      } else {
        session_.issue(operation, session_.stream());
      }
      return true;
    });
  }

  std::vector<BufferId> results_of(const Operation& operation) const {
    std::vector<BufferId> results = operation.writes;
    std::erase(results, workspace_);
    return results;
  }

  /// Runs the operation on a workspace that has forgotten all before the latest restart, and then on the real
  /// one. The call goes on with the second results.
  bool gives_same_results(const Operation& operation) {
    before_.take(results_of(operation));
    real_.take({workspace_});
    if (restarts_.contains(operation.number)) {
      session_.clear_buffer(workspace_, session_.stream(), dirt_);
    } else {
      forgetful_.restore();
    }
    session_.issue(operation, session_.stream());
    forgetful_.take({workspace_});
    after_.take(results_of(operation));
    before_.restore();
    real_.restore();
    session_.issue(operation, session_.stream());
    return after_.changed().empty();
  }

  BufferId workspace_;
  Session session_;
  CurrentContext current_{session_.model().context()};
  Snapshot before_{session_};
  Snapshot after_{session_};
  Snapshot real_{session_};
  Snapshot forgetful_{session_};
  std::set<uint32_t> restarts_;
  uint32_t first_user_ = 0;
  uint8_t dirt_ = 0;
};

std::vector<uint32_t> find_restarts(const Program& program, BufferId workspace, const ProofOptions& options) {
  const Region& region = program.regions.front();
  const Descriptor file = nameless_file();
  const auto work = [&] {
    WorkspaceTrial trial{program, workspace, options.device};
    HangAlarm alarm;
    trial.propose_restarts(region.cases.front());
    alarm.restart();  // a launch may wait for ever on a lock that is no longer clear
    trial.test_restarts(region.cases.back(), region.cases.back());
    for (const InputSet& set : far_inputs(region)) {
      alarm.restart();
      trial.test_restarts(set.calls.back(), region.cases.back());
    }
    const std::vector<uint32_t> restarts = trial.restarts();
    write_all(file.get(), std::as_bytes(std::span{restarts}), "a temporary file");
  };
  if (const std::optional<Interruption> failure = run_experiment(program, work, options)) {
    log(LogLevel::kDebug, "the trial of a workspace was interrupted: " + failure->reason);
    return {};
  }
  const SharedBytes written = map_descriptor(file.get(), "a temporary file");
  std::vector<uint32_t> restarts;
  for (size_t at = 0; at < written.bytes.size(); at += sizeof(uint32_t))
    restarts.push_back(load<uint32_t>(written.bytes, at));
  return restarts;
}

}  // namespace

void try_lasting_workspaces(Program& program, RegionId id, const ProofOptions& options) {
  for (const BufferId workspace : find_lasting_workspaces(program, program.regions[id]))
    program.regions[id].buffers[workspace].restarts =
        find_restarts(RegionView{program, id}, workspace, options);
}

}  // namespace leapp
