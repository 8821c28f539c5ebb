#include "runtime/block_schedule.h"

#include "runtime/early_starts.h"
#include "runtime/merged_transfers.h"

namespace leapp {

std::vector<CallStep> schedule_block(const LoweredCall& call, const Block& block, const Schedule& schedule,
                                     std::vector<CallStep> steps) {
  if (schedule.merged_transfers) steps = merge_transfers(call, block, std::move(steps));
  steps =
      arrange(std::move(steps), schedule, std::bind_front(may_overlap, std::cref(call), std::cref(block)));
  const auto waits_first = [&](const CallStep& step) {
    const auto* id = std::get_if<OperationId>(&step.task);
    return id == nullptr || call.launch_of(block.operations[*id]).waits_first;
  };
  for (CallStep& step : steps) {
    step.needs_no_release = schedule.unreleased_starts && step.starts_during && waits_first(step) &&
                            !waits_first(steps[*step.starts_during]);
  }
  return steps;
}

}  // namespace leapp
