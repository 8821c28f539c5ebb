#include "validate/slow_motion.h"

#include <algorithm>
#include <map>
#include <set>

#include "program/dependencies.h"

namespace leapp {
namespace {

using enum Agreement;

/// One buffer, as the call goes on.
struct Watch {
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
  Comparer(const SlowCall& call, Session& session)
      : call_(call),
        region_(call.program.regions[call.region]),
        session_(session),
        pending_(call.observations.cases.at(call.case_index)),
        watches_(region_.buffers.size()) {
    for (const BufferId id : region_.buffers.ids()) ids_.emplace(region_.buffers[id].number, id);
    for (const Sighting& sighting : pending_) {
      if (sighting.done > 0 && ids_.contains(sighting.buffer))
        watches_[ids_.at(sighting.buffer)].eager_changes = true;
    }
    take_sightings(0, true);
    for (const Port& port : region_.ports) {
      if (port.pruned || port.role == PortRole::kOutput) continue;
      watches_[port.buffer].filled = true;
      if (port.role == PortRole::kInput) watches_[port.buffer].agreement = kSame;
    }
  }

  Table<OperationId, OperationOutcome> run(HostCall& host) {
    for (const BufferId id : region_.buffers.ids()) {
      if (call_.clear_scratch && starts_as_zeros(id)) session_.clear_buffer(call_.region, id, stream());
    }
    host.begin_slowly(region_.cases.at(call_.case_index));
    Table<OperationId, OperationOutcome> outcomes;
    try {
      for (const OperationId id : region_.operations.ids()) outcomes.add(step(id));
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
    return watches_[id].expected.kind == Fingerprint::Kind::kZeros &&
           (kind == BufferKind::kScratch || (kind == BufferKind::kPort && !watches_[id].filled));
  }

  /// Takes in the sightings up to that point, and gives the buffers that they were of.
  std::set<BufferId> take_sightings(uint32_t done, bool aside) {
    std::set<BufferId> seen;
    for (; !pending_.empty(); pending_ = pending_.subspan(1)) {
      const Sighting& next = pending_.front();
      if (std::pair{next.done, next.aside} > std::pair{done, aside}) break;
      const auto id = ids_.find(next.buffer);
      if (id == ids_.end()) continue;
      watches_[id->second].expected = next.held;
      watches_[id->second].agreement.reset();
      seen.insert(id->second);
    }
    return seen;
  }

  /// Unset if what eager's held is not known.
  std::optional<bool> matches(BufferId id) {
    Watch& watch = watches_[id];
    watch.digest.reset();
    if (watch.expected.kind == Fingerprint::Kind::kUnknown) return std::nullopt;
    const Bytes bytes = session_.read_buffer(call_.region, id, stream());
    watch.digest = digest_of(bytes);
    const bool same = watch.expected.kind == Fingerprint::Kind::kZeros
                          ? std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; })
                          : Fingerprint::of(*watch.digest) == watch.expected;
    if (same) watch.tainted = false;
    return same;
  }

  Agreement agreement_of(BufferId id) {
    Watch& watch = watches_[id];
    if (watch.agreement) return *watch.agreement;
    const std::optional<bool> same = matches(id);
    if (same != false) return *(watch.agreement = same ? kSame : kUnknown);
    watch.tainted = true;
    const BufferKind kind = region_.buffers[id].kind;
    const bool frozen = kind == BufferKind::kConstant ||
                        (kind == BufferKind::kPersistent && !watch.eager_changes && !watch.written);
    const bool stale = !call_.clear_scratch && !watch.written && starts_as_zeros(id);
    return *(watch.agreement = frozen ? kAltered : stale ? kStale : kTainted);
  }

  void settle(const Operation& operation, BufferWrite& write, bool eager_changed) {
    Watch& watch = watches_[write.buffer];
    const std::optional<Digest> before = watch.digest;
    const std::optional<bool> same = matches(write.buffer);
    if (covers(region_, operation, write.buffer)) watch.tainted = false;
    write.changed = eager_changed || !same || (before ? before != watch.digest : !*same);
    write.after = !write.changed  ? write.before
                  : !same         ? kUnknown
                  : *same         ? kSame
                  : watch.tainted ? kTainted
                                  : kDiverged;
    watch.agreement = write.after;
  }

  OperationOutcome step(OperationId id) {
    const Operation& operation = region_.operations[id];
    const bool eager = operation.number < call_.observations.eager_operations;
    if (eager) take_sightings(operation.number, true);
    OperationOutcome outcome;
    for (const BufferId read : operation.reads)
      outcome.reads.push_back({read, agreement_of(read), watches_[read].expected});
    for (const BufferId write : operation.writes) outcome.writes.push_back({write, agreement_of(write)});
    session_.issue(call_.region, id, stream());
    const std::set<BufferId> changed =
        eager ? take_sightings(operation.number + 1, false) : std::set<BufferId>{};
    for (BufferWrite& write : outcome.writes) {
      watches_[write.buffer].written = true;
      if (eager) {
        settle(operation, write, changed.contains(write.buffer));
      } else {
        watches_[write.buffer].agreement.reset();
      }
    }
    excuse_workspaces(operation, outcome);
    return outcome;
  }

  void excuse_workspaces(const Operation& operation, OperationOutcome& outcome) {
    const auto* launch = std::get_if<Launch>(&operation.action);
    if (launch == nullptr || call_.program.kernels[launch->kernel].effects.analysed()) return;
    outcome.partly_right = std::ranges::any_of(
        outcome.writes, [](const BufferWrite& write) { return write.changed && write.after == kSame; });
    for (const BufferWrite& write : outcome.writes) {
      if (!outcome.partly_right || write.after != kDiverged) continue;
      watches_[write.buffer].agreement = kTainted;
      watches_[write.buffer].tainted = true;
    }
  }

  const SlowCall& call_;
  const Region& region_;
  Session& session_;
  std::span<const Sighting> pending_;
  std::map<uint32_t, BufferId> ids_;
  Table<BufferId, Watch> watches_;
};

}  // namespace

Table<OperationId, OperationOutcome> compare_operations(const SlowCall& call, Session& session,
                                                        HostCall& host) {
  return Comparer{call, session}.run(host);
}

}  // namespace leapp
