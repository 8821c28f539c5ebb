#include "validate/write_trial.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "program/actions.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/preforked_process.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

/// Repeated, this byte is a small positive number in every floating type.
constexpr uint8_t kNonZeroByte = 0x3C;

/// What the child process leaves for its parent.
struct FoundWrites {
  bool far_inputs_done = false;
  size_t count = 0;
  std::array<HiddenWrite, 65'536> writes;
};

/// The buffers that a vendor's launch is given and is assumed only to read. Empty for any other operation.
std::vector<BufferId> assumed_unwritten(const Program& program, const Operation& operation) {
  std::vector<BufferId> buffers;
  const Kernel* kernel = traits_of(program, operation.action).kernel;
  if (kernel != nullptr && program.modules[kernel->module].vendor)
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

  void run(bool far) {
    HangAlarm alarm;
    try_call(region_.cases.back(), false);
    alarm.restart();
    for (const InputSet& set : far ? far_inputs(region_) : std::vector<InputSet>{}) {
      try_call(set.calls.back(), false);
      alarm.restart();
    }
    found_.far_inputs_done = true;
    session_.reset(session_.stream());
    try_call(region_.cases.back(), true);
  }

 private:
  void try_call(const Case& inputs, bool replace_zeros) {
    load_state(session_, region_.cases.back());
    // A lock or a counter is cleared by a fill, or by the vendor's own kernels, and must stay zero.
    std::set<BufferId> computed;
    run_stepwise(session_, inputs, [&](OperationId id) {
      const Operation& operation = region_.call.operations[id];
      const std::vector<BufferId> unwritten = assumed_unwritten(program_, operation);
      if (replace_zeros && !unwritten.empty()) replace_zero_operands(operation, computed);
      snapshot_.take(unwritten);
      session_.issue(id, session_.stream());
      if (!unwritten.empty()) note_changes(id);
      const Kernel* kernel = traits_of(program_, operation.action).kernel;
      for (const BufferId buffer : operation.writes) {
        if (kernel == nullptr) computed.erase(buffer);
        if (kernel != nullptr && !program_.modules[kernel->module].vendor) computed.insert(buffer);
      }
      return true;
    });
  }

  void replace_zero_operands(const Operation& operation, const std::set<BufferId>& computed) {
    std::vector<BufferId> operands;
    std::ranges::set_intersection(operation.reads, computed, std::back_inserter(operands));
    snapshot_.take_zeros(operands);
    const std::vector<BufferId> non_zero = snapshot_.changed();
    for (const BufferId id : operands) {
      if (!std::ranges::binary_search(non_zero, id))
        session_.clear_buffer(id, session_.stream(), kNonZeroByte);
    }
  }

  void note_changes(OperationId id) {
    for (const BufferId buffer : snapshot_.changed()) {
      if (seen_.insert({id, buffer}).second && found_.count < found_.writes.size())
        found_.writes.at(found_.count++) = {id, buffer};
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

std::vector<HiddenWrite> find_hidden_writes(const Program& program, const ProofOptions& options) {
  const auto assumes = [&](const Operation& operation) {
    return !assumed_unwritten(program, operation).empty();
  };
  if (std::ranges::none_of(program.regions.front().call.operations, assumes)) return {};
  const auto found = make_shared_with_children<FoundWrites>();
  // If far inputs end the process, the last round still runs, in a new one.
  for (const bool far : {true, false}) {
    const std::optional<std::string> failure =
        run_experiment([&] { WriteTrial{program, options.device, *found}.run(far); }, options);
    if (failure) log(LogLevel::kDebug, "the search for hidden writes ended early: " + *failure);
    if (found->far_inputs_done) break;
  }
  const std::set<HiddenWrite> distinct{found->writes.begin(),
                                       found->writes.begin() + static_cast<ptrdiff_t>(found->count)};
  return {distinct.begin(), distinct.end()};
}

}  // namespace leapp
