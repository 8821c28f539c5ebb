#include "recover/derivation.h"

#include <algorithm>

#include "recover/access.h"
#include "recover/history.h"

namespace leapp::recover {
namespace {

/// What one piece of work does with memory, as far as its code shows.
struct Flow {
  Allocations possible_reads;
  Allocations certain_reads;
  Allocations writes;  ///< Those that it is given for writing, whether or not their bytes change.
  bool analysed = true;
};

Flow flow_of(const Journal& journal, const Call& call, const journal::Work& work) {
  if (const std::optional<journal::CopyWork> transfer = as_transfer(work)) {
    Flow flow;
    if (transfer->source.allocation)
      flow.possible_reads = flow.certain_reads = {*transfer->source.allocation};
    if (transfer->target.allocation) flow.writes = {*transfer->target.allocation};
    return flow;
  }
  const auto& launch = std::get<journal::LaunchWork>(work.action);
  const Kernel& kernel = journal.kernels[launch.kernel];
  const Allocations reached{work.reached.begin(), work.reached.end()};
  if (!kernel.effects.analysed()) return {reached, reached, reached, false};
  std::vector<Pointer> pointers = pointers_of_launch(journal, work);
  const AllocationAccess possible = access_of(journal, call, launch, pointers);
  std::erase_if(pointers, [&](const Pointer& pointer) { return !is_certain(kernel, pointer.at); });
  return {possible.reads, possible.certain_reads, access_of(journal, call, launch, pointers).writes};
}

class InputFollower {
 public:
  InputFollower(const Journal& journal, const Call& call, const Call& last)
      : journal_(journal), call_(call), last_(last) {}

  void follow(const RecordedStep& step, bool one_off) {
    if (step.marker != nullptr) {
      if (step.marker->role == journal::MarkerRole::kInput && step.marker->place.allocation)
        derived_[*step.marker->place.allocation] = {};
      return;
    }
    const Flow flow = flow_of(journal_, call_, *step.work);
    const bool uploads = uploads_input(step);
    // A graph's changes are known only as a whole, so they all count once any of its work reads an input.
    if ((uploads || holds_any(flow.possible_reads)) &&
        std::exchange(counted_, step.submission) != step.submission) {
      for (const journal::Change& change : step.submission->changes) mark(change.allocation, step, true);
    }
    if (uploads || holds_any(flow.certain_reads)) {
      for (const AllocationId id : flow.writes) {
        if (takes_silent_write(id, flow, one_off)) {
          mark(id, step, one_off);
        } else if (one_off && !flow.analysed && is_new(id)) {
          results_or_workspaces_.emplace(id, Derivation{step.submission});
        }
      }
    } else if (one_off) {
      // An autotuner clears or restores what its trial runs have written.
      for (const AllocationId id : flow.writes) {
        if (derived_.contains(id) && leaves_no_input(step, id)) derived_.erase(id);
      }
    }
    for (const journal::Change& change : step.submission->changes) {
      if (!derived_.contains(change.allocation)) without_input_[change.allocation] = change.digest;
    }
    used_.insert(step.reached().begin(), step.reached().end());
  }

  std::map<AllocationId, Derivation> take() {
    derived_.merge(results_or_workspaces_);
    return std::move(derived_);
  }

 private:
  bool holds_any(const Allocations& ids) const {
    return std::ranges::any_of(ids, [&](AllocationId id) { return derived_.contains(id); });
  }

  bool uploads_input(const RecordedStep& step) const {
    return step.upload() != nullptr && std::ranges::any_of(call_.markers, [&](const auto& entry) {
             return entry.first.first == journal::MarkerRole::kInput &&
                    entry.second->value == step.upload()->payload;
           });
  }

  void mark(AllocationId id, const RecordedStep& step, bool certain) {
    derived_.try_emplace(id, Derivation{step.submission, false}).first->second.certain |= certain;
  }

  bool is_new(AllocationId id) const { return is_fresh(journal_, call_, id) && !used_.contains(id); }

  /// Whether work that reads no input has overwritten all that the allocation held of one. A kernel's extent
  /// is not known, so a kernel must leave zeros, or the bytes from before the input came.
  bool leaves_no_input(const RecordedStep& step, AllocationId id) const {
    const uint64_t size_bytes = journal_.allocations.at(id).size_bytes;
    const std::optional<journal::CopyWork> transfer = as_transfer(*step.work);
    if (transfer && transfer->pattern.size_bytes() == size_bytes) return true;
    const auto change = std::ranges::find(step.submission->changes, id, &journal::Change::allocation);
    if (change == step.submission->changes.end()) return false;
    if (change->digest == whole_value({}, size_bytes).digest()) return true;
    if (without_input_.contains(id)) return change->digest == without_input_.at(id);
    return call_.start_contents.contains(id) && change->digest == call_.start_contents.at(id)->bytes.digest();
  }

  /// Whether work that reads an input is taken to write the allocation, even if no byte of it changed.
  bool takes_silent_write(AllocationId id, const Flow& flow, bool one_off) {
    if (flow.analysed) return one_off || is_fresh(journal_, call_, id);
    // Without the code, new memory that nothing has used is a result or a workspace. If it outlives the call,
    // it is taken for a result only if work whose code is known reads it later.
    return is_new(id) && (!call_.end_contents.contains(id) || known_reads().contains(id));
  }

  const Allocations& known_reads() {
    if (known_reads_) return *known_reads_;
    known_reads_.emplace();
    for (const RecordedStep& step : last_.steps) {
      if (step.work == nullptr) continue;
      Flow flow = flow_of(journal_, last_, *step.work);
      if (flow.analysed) known_reads_->merge(flow.certain_reads);
    }
    return *known_reads_;
  }

  const Journal& journal_;
  const Call& call_;
  const Call& last_;
  std::map<AllocationId, Derivation> derived_;

  /// New memory that one-off work without known code was given, and left as zeros. A trial will show whether
  /// later calls read it. Most of it is workspace, so the input is not followed any further through it.
  std::map<AllocationId, Derivation> results_or_workspaces_;

  std::map<AllocationId, Digest> without_input_;  ///< The latest changed contents that held no input.
  Allocations used_;                              ///< by the steps so far
  std::optional<Allocations> known_reads_;
  const journal::Submission* counted_ = nullptr;
};

}  // namespace

std::map<AllocationId, Derivation> follow_inputs(const Journal& journal, const Call& call, const Call& last,
                                                 const std::set<const RecordedStep*>& repeated) {
  InputFollower follower{journal, call, last};
  for (const RecordedStep& step : call.steps) follower.follow(step, !repeated.contains(&step));
  return follower.take();
}

}  // namespace leapp::recover
