#include "validate/stepwise_replay.h"

#include <algorithm>
#include <map>
#include <set>

#include "program/actions.h"

namespace leapp {
namespace {

using enum Agreement;

/// What is known about one buffer at the present point of the call.
struct BufferStatus {
  Fingerprint expected;
  std::optional<Agreement> agreement;  ///< unset until it is needed, and after a write that eager lacks
  std::optional<Digest> digest;        ///< of replay's bytes, if they were read since the last write
  bool tainted = false;                ///< it differed anyway, and has not agreed since
  bool eager_changes = false;          ///< at some point in this call
  bool written = false;                ///< by replay, so far
  bool filled = false;                 ///< an input's or a state's
};

class Comparer {
 public:
  Comparer(const StepwiseCall& call, Session& session)
      : call_(call),
        region_(call.region()),
        session_(session),
        pending_(call.observations.cases.at(call.case_index)),
        statuses_(region_.buffers.size()) {
    for (const BufferId id : region_.buffers.ids()) {
      for (const EagerBuffer& eager : region_.buffers[id].origin.eager)
        spans_[eager.number].emplace_back(eager, id);
    }
    for (const BufferObservation& observation : pending_) {
      for (const BufferId id : holders_of(observation))
        statuses_[id].eager_changes |= observation.operations_done > 0;
    }
    advance_eager(0, true);
    for (const Port& port : region_.ports) {
      if (port.pruned || port.role == PortRole::kOutput) continue;
      statuses_[port.buffer].filled = true;
      if (port.role == PortRole::kInput) statuses_[port.buffer].agreement = kSame;
    }
  }

  Table<OperationId, OperationOutcome> run(CaseRunner& runner) {
    for (const BufferId id : region_.buffers.ids()) {
      if (call_.clear_scratch && starts_as_zeros(id)) session_.clear_buffer(id, stream());
    }
    runner.begin_stepwise(region_.cases.at(call_.case_index));
    Table<OperationId, OperationOutcome> outcomes;
    try {
      for (const OperationId id : region_.call.operations.ids()) outcomes.add(step(id));
    } catch (const GuardFailure&) {
      return outcomes;
    }
    return outcomes;
  }

 private:
  CUstream stream() const { return session_.stream(); }

  /// The recorder clears each new allocation, while replay leaves what the previous call wrote.
  bool starts_as_zeros(BufferId id) const {
    const BufferKind kind = region_.buffers[id].kind;
    return statuses_[id].expected.kind == Fingerprint::Kind::kZeros &&
           (kind == BufferKind::kScratch || (kind == BufferKind::kPort && !statuses_[id].filled));
  }

  /// The buffers that stand for the observed one at the time of the observation.
  std::vector<BufferId> holders_of(const BufferObservation& observation) {
    std::vector<BufferId> holders;
    for (const auto& [span, id] : spans_[observation.buffer]) {
      if (span.begin <= observation.operations_done && observation.operations_done <= span.end)
        holders.push_back(id);
    }
    return holders;
  }

  /// Applies the observations up to that point of the eager call, and returns the buffers that they concern.
  std::set<BufferId> advance_eager(uint32_t operations_done, bool external) {
    std::set<BufferId> observed;
    for (; !pending_.empty(); pending_ = pending_.subspan(1)) {
      const BufferObservation& next = pending_.front();
      if (std::pair{next.operations_done, next.external} > std::pair{operations_done, external}) break;
      for (const BufferId id : holders_of(next)) {
        statuses_[id].expected = next.contents;
        statuses_[id].agreement.reset();
        observed.insert(id);
      }
    }
    return observed;
  }

  /// Unset if what eager's held is not known.
  std::optional<bool> matches(BufferId id) {
    BufferStatus& status = statuses_[id];
    status.digest.reset();
    if (status.expected.kind == Fingerprint::Kind::kUnknown) return std::nullopt;
    const Bytes bytes = session_.read_buffer(id, stream());
    status.digest = digest_of(bytes);
    const bool same = status.expected.kind == Fingerprint::Kind::kZeros
                          ? std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; })
                          : Fingerprint::of(*status.digest) == status.expected;
    if (same) status.tainted = false;
    return same;
  }

  Agreement agreement_of(BufferId id) {
    BufferStatus& status = statuses_[id];
    if (status.agreement) return *status.agreement;
    const std::optional<bool> same = matches(id);
    if (same != false) return *(status.agreement = same ? kSame : kUnknown);
    status.tainted = true;
    const BufferKind kind = region_.buffers[id].kind;
    const bool frozen = kind == BufferKind::kConstant ||
                        (kind == BufferKind::kPersistent && !status.eager_changes && !status.written);
    const bool stale = !call_.clear_scratch && !status.written && starts_as_zeros(id);
    return *(status.agreement = frozen ? kAltered : stale ? kStale : kTainted);
  }

  void compare_write(const Operation& operation, BufferWrite& write, bool eager_changed) {
    BufferStatus& status = statuses_[write.buffer];
    const std::optional<Digest> before = status.digest;
    const std::optional<bool> same = matches(write.buffer);
    if (covered_buffer(region_, operation.action) == write.buffer) status.tainted = false;
    write.changed = eager_changed || !same || (before ? before != status.digest : !*same);
    write.after = !write.changed   ? write.before
                  : !same          ? kUnknown
                  : *same          ? kSame
                  : status.tainted ? kTainted
                                   : kDiverged;
    status.agreement = write.after;
  }

  OperationOutcome step(OperationId id) {
    const Operation& operation = region_.call.operations[id];
    const bool eager = !operation.origin.eager.empty();
    const uint32_t position = eager ? operation.origin.eager.front() : 0;
    if (eager) advance_eager(position, true);
    OperationOutcome outcome;
    for (const BufferId read : operation.reads)
      outcome.reads.push_back({read, agreement_of(read), statuses_[read].expected});
    for (const BufferId write : operation.writes) outcome.writes.push_back({write, agreement_of(write)});
    session_.issue(id, stream());
    // A loop or a branch is compared as a whole. Trips after the first were observed as work from outside.
    const bool nests = traits_of(call_.program, operation.action).has_blocks;
    std::set<BufferId> changed;
    if (eager) changed = advance_eager((nests ? operation.origin.eager.back() : position) + 1, nests);
    for (BufferWrite& write : outcome.writes) {
      statuses_[write.buffer].written = true;
      if (eager) {
        compare_write(operation, write, changed.contains(write.buffer));
      } else {
        statuses_[write.buffer].agreement.reset();
      }
    }
    excuse_workspaces(operation, outcome);
    return outcome;
  }

  void excuse_workspaces(const Operation& operation, OperationOutcome& outcome) {
    const Kernel* kernel = traits_of(call_.program, operation.action).kernel;
    if (kernel == nullptr || kernel->effects.analysed()) return;
    outcome.partly_right = std::ranges::any_of(
        outcome.writes, [](const BufferWrite& write) { return write.changed && write.after == kSame; });
    for (const BufferWrite& write : outcome.writes) {
      if (!outcome.partly_right || write.after != kDiverged) continue;
      statuses_[write.buffer].agreement = kTainted;
      statuses_[write.buffer].tainted = true;
    }
  }

  const StepwiseCall& call_;
  const Region& region_;
  Session& session_;
  std::span<const BufferObservation> pending_;
  std::map<uint32_t, std::vector<std::pair<EagerBuffer, BufferId>>> spans_;  ///< by eager number
  Table<BufferId, BufferStatus> statuses_;
};

}  // namespace

Table<OperationId, OperationOutcome> compare_operations(const StepwiseCall& call, Session& session,
                                                        CaseRunner& runner) {
  return Comparer{call, session}.run(runner);
}

}  // namespace leapp
