#include "validate/write_trial.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "passes/vendor.h"
#include "program/actions.h"
#include "program/traversal.h"
#include "tensor/filler.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/preforked_process.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

/// Which of a vendor's operands get other bytes than the call has computed for them.
enum class Replaced : uint8_t { kNone, kThoseOfZeros, kAll };

/// One call of the experiment.
struct Round {
  Case inputs;
  Replaced replaced = Replaced::kNone;
};

/// What the child process leaves for its parent.
struct FoundWrites {
  size_t rounds_begun = 0;
  bool any_round_done = false;
  size_t count = 0;
  std::array<HiddenWrite, 65'536> writes;
};

/// The buffers that a vendor's launch is given and is assumed only to read. Empty for any other operation.
std::vector<BufferId> assumed_unwritten(const Program& program, const Operation& operation) {
  std::vector<BufferId> buffers;
  if (vendor_launch(program, operation) != nullptr)
    std::ranges::set_difference(operation.reads, operation.writes, std::back_inserter(buffers));
  return buffers;
}

class WriteTrial {
 public:
  WriteTrial(const Program& program, int device, FoundWrites& found)
      : program_(program),
        region_(program.regions.front()),
        found_(found),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {}

  /// Runs the rounds that no earlier process has begun.
  void run(std::span<const Round> rounds) {
    HangAlarm alarm;
    try_call(region_.cases.back(), Replaced::kNone);
    for (const Round& round : rounds.subspan(found_.rounds_begun)) {
      ++found_.rounds_begun;
      alarm.restart();
      session_.reset(session_.stream());
      try_call(round.inputs, round.replaced);
      found_.any_round_done = true;
    }
  }

 private:
  void try_call(const Case& inputs, Replaced replaced) {
    load_state(session_, region_.cases.back());
    // A lock or a counter is cleared by a fill, or by the vendor's own kernels, and must stay zero.
    std::set<BufferId> computed;
    run_stepwise(session_, inputs, [&](const Operation& operation) {
      const std::vector<BufferId> unwritten = assumed_unwritten(program_, operation);
      if (replaced != Replaced::kNone && !unwritten.empty()) replace_operands(operation, computed, replaced);
      snapshot_.take(unwritten);
      session_.issue(operation, session_.stream());
      if (!unwritten.empty()) note_changes(operation.number);
      const Kernel* kernel = traits_of(program_, operation.action).kernel;
      const bool computes = kernel != nullptr ? !program_.modules[kernel->module].vendor
                                              : std::ranges::any_of(operation.reads, [&](BufferId source) {
                                                  return computed.contains(source);
                                                });
      for (const BufferId buffer : operation.writes) {
        if (kernel == nullptr) computed.erase(buffer);
        if (computes) computed.insert(buffer);
      }
      return true;
    });
  }

  void replace_operands(const Operation& operation, const std::set<BufferId>& computed, Replaced replaced) {
    std::vector<BufferId> operands;
    std::ranges::set_intersection(operation.reads, computed, std::back_inserter(operands));
    snapshot_.take_zeros(operands);
    const std::vector<BufferId> non_zero = snapshot_.changed();
    for (const BufferId id : operands) {
      if (replaced == Replaced::kAll || !std::ranges::binary_search(non_zero, id))
        session_.clear_buffer(id, session_.stream(), kSmallNumberByte);
    }
  }

  void note_changes(uint32_t operation) {
    for (const BufferId buffer : snapshot_.changed()) {
      if (seen_.insert({operation, buffer}).second && found_.count < found_.writes.size())
        found_.writes.at(found_.count++) = {operation, buffer};
    }
  }

  const Program& program_;
  const Region& region_;
  FoundWrites& found_;
  std::set<HiddenWrite> seen_;
  Session session_;
  CurrentContext current_{session_.model().context()};
  Snapshot snapshot_{session_};
};

}  // namespace

WriteVerdict find_hidden_writes(const Program& program, const ProofOptions& options) {
  const auto assumes = [&](const Operation* operation) {
    return !assumed_unwritten(program, *operation).empty();
  };
  if (std::ranges::none_of(all_operations(program.regions.front().call), assumes)) return {};
  const auto found = make_shared_with_children<FoundWrites>();
  const Region& region = program.regions.front();
  std::vector<Round> rounds;
  for (InputSet& set : far_inputs(region)) rounds.push_back({std::move(set.calls.back())});
  rounds.push_back({region.cases.back(), Replaced::kThoseOfZeros});
  rounds.push_back({region.cases.back(), Replaced::kAll});
  WriteVerdict verdict;
  // A round may end the process, as when a replaced operand holds indices. A new one runs the next rounds.
  while (found->rounds_begun < rounds.size()) {
    const size_t begun = found->rounds_begun;
    const std::optional<Interruption> failure =
        run_experiment(program, [&] { WriteTrial{program, options.device, *found}.run(rounds); }, options);
    if (!failure) break;
    log(LogLevel::kDebug, "the search for hidden writes was interrupted: " + failure->reason);
    verdict.failure = failure->reason;
    if (failure->out_of_time || found->rounds_begun == begun) break;
  }
  if (found->any_round_done) verdict.failure.clear();
  const std::set<HiddenWrite> distinct{found->writes.begin(),
                                       found->writes.begin() + static_cast<ptrdiff_t>(found->count)};
  verdict.writes.assign(distinct.begin(), distinct.end());
  return verdict;
}

}  // namespace leapp
