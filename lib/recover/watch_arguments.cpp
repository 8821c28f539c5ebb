#include "recover/watch_arguments.h"

#include <algorithm>

#include "base/text.h"
#include "journal/watch.h"
#include "program/names.h"
#include "recover/history.h"
#include "recover/variation.h"

namespace leapp::recover {

const char* const kMovingPointerRemedy =
    "mark that slice as a port, or index the buffer on the GPU with a counter that is state";

namespace {

constexpr const char* kOtherBufferRemedy =
    "mark the tensor that the host chooses as an input, or choose on the GPU with `where`";

bool overwrites(const StepUsage& step, AllocationId id) {
  return step.access.writes.contains(id) && !step.access.reads.contains(id);
}

/// Whether an upload's source overlaps a port in host memory. The model then takes the bytes from the port.
bool uploads_host_port(const Call& call, const journal::CopyWork& upload) {
  const Extent source = upload.pattern.source_extent();
  return std::ranges::any_of(call.markers, [&](const auto& entry) {
    const journal::PortMarker& marker = *entry.second;
    const Extent port = marker.gather.source_extent();
    return !marker.place.allocation &&
           upload.source.address + source.begin < marker.place.address + port.end &&
           marker.place.address + port.begin < upload.source.address + source.end;
  });
}

/// Walks through the captured call's steps in order, and follows which allocation stands for each buffer in
/// the watched call.
class ArgumentComparer {
 public:
  ArgumentComparer(const Capture& capture, const Assumptions& assumptions, const WatchedCall& call,
                   const WatchedCounterparts& counterparts)
      : capture_(capture),
        aligned_(capture.aligned),
        usage_(capture.usage),
        assumptions_(assumptions),
        call_(call),
        counterparts_(counterparts) {}

  ArgumentFindings run() {
    for (step_ = 0; step_ < counterparts_.size() && !findings_.change; ++step_) {
      if (counterparts_[step_] == nullptr) continue;
      compare_values();
      if (aligned_.journal.start.pools_on) continue;
      for_each_reference(
          usage_.steps[step_], *counterparts_[step_],
          [&](const BufferReference& reference, const WatchedPointer* now) { compare(reference, now); });
      look_for_new_pointers();
    }
    findings_.stand_ins.merge(likely_stand_ins_);
    return std::move(findings_);
  }

 private:
  const RecordedStep& captured() const { return aligned_.captured().steps[step_]; }

  /// The kernel that the present step launches, or null.
  const Kernel* kernel() const {
    const auto* launch = captured().as<journal::LaunchWork>();
    return launch != nullptr ? &aligned_.journal.kernels[launch->kernel] : nullptr;
  }

  std::string name_of(const BufferReference& reference) const {
    return describe(capture_.buffer_of(reference.pointer.owner));
  }

  void differs(std::string what, const char* remedy) {
    if (!findings_.change) findings_.change = {step_, std::move(what), remedy};
  }

  void compare_values() {
    const Bytes& now = counterparts_[step_]->bytes;
    if (!assumptions_.constant_uploads.contains(step_) || now.size() != captured().upload()->payload.size())
      return;
    Bytes expected = captured().upload()->payload.bytes();
    for (const BufferReference& word : usage_.steps[step_].stored)
      store(expected, word.pointer.at, load<uint64_t>(now, word.pointer.at));
    if (expected != now)
      differs("sends other bytes", "mark that host array as an input, or do the host's part on the GPU");
  }

  /// Finds an optional argument that was null while calls were kept, and now is not.
  void look_for_new_pointers() {
    if (kernel() == nullptr || !kernel()->effects.analysed()) return;
    for (const WatchedPointer& pointer : counterparts_[step_]->stored) {
      if (!is_root(*kernel(), pointer.at) || !is_small_parameter(*kernel(), pointer.at)) continue;
      const auto was_null = [&](size_t call) {
        return load<uint64_t>(aligned_.counterparts[call][step_]->as<journal::LaunchWork>()->parameters,
                              pointer.at) == 0;
      };
      if (std::ranges::all_of(aligned_.steady_calls(), was_null))
        differs("is given a buffer in place of a null pointer", kOtherBufferRemedy);
    }
  }

  /// Vendor kernels get stale bytes even as whole parameters, and an upload's bytes may be unknown.
  bool is_sure(const BufferReference& reference) const {
    if (kernel() != nullptr) return reference.certain && !aligned_.journal.modules[kernel()->module].vendor;
    return captured().upload() == nullptr || !counterparts_[step_]->bytes.empty() ||
           &reference == usage_.steps[step_].places.data();
  }

  /// How far the watched call has moved the port whose marker is the step `marker`, if `now` points into the
  /// allocation that holds the port.
  std::optional<int64_t> shift_of_port(size_t marker, const WatchedPointer& now) const {
    if (counterparts_[marker] == nullptr || counterparts_[marker]->places.empty()) return std::nullopt;
    const WatchedPointer& port = counterparts_[marker]->places.front();
    if (port.owner != now.owner) return std::nullopt;
    return port.offset_bytes - usage_.steps[marker].places.front().pointer.offset_bytes;
  }

  /// Whether the pointer is as far from some port as it was in the captured call.
  bool follows_port(const BufferReference& reference, const WatchedPointer& now) {
    bool follows = false;
    for (const size_t marker : usage_.buffers.at(reference.pointer.owner).marker_steps) {
      if (marker == step_ || shift_of_port(marker, now) != now.offset_bytes - reference.pointer.offset_bytes)
        continue;
      followed_markers_.insert(marker);
      follows = true;
    }
    return follows;
  }

  /// The marker of the input or state that the captured pointer points into, if there is one.
  std::optional<size_t> entering_port_of(const BufferReference& reference) const {
    for (const size_t step : usage_.buffers.at(reference.pointer.owner).marker_steps) {
      const journal::PortMarker& marker = *aligned_.captured().steps[step].marker;
      const Extent extent = marker.gather.source_extent();
      const int64_t within =
          reference.pointer.offset_bytes - usage_.steps[step].places.front().pointer.offset_bytes;
      if (enters(marker) && within >= extent.begin && within < extent.end) return step;
    }
    return std::nullopt;
  }

  void compare(const BufferReference& reference, const WatchedPointer* now) {
    const AllocationId id = reference.pointer.owner;
    const TrackedBuffer& tracked = usage_.buffers.at(id);
    const bool sure = is_sure(reference);
    const auto names_the_buffer = [&](size_t call) {
      return reference.in_call[call]->owner == tracked.in_call[call];
    };
    if (!std::ranges::all_of(aligned_.steady_calls(), names_the_buffer)) return;
    if (kernel() != nullptr && !is_root(*kernel(), reference.pointer.at)) return;
    if (now == nullptr) {
      if (sure) differs("is no longer given " + name_of(reference), kOtherBufferRemedy);
      return;
    }
    note_stand_in(reference, *now);
    if (assumptions_.fixed.contains(id) && now->owner != id) return compare_fixed_buffer(reference, *now);
    const bool marker = captured().marker != nullptr;
    if (follows_port(reference, *now) ||
        (marker && (enters(*captured().marker) || followed_markers_.contains(step_)))) {
      if (sure) allocations_[id] = now->owner;
      return;
    }
    const std::optional<size_t> port = entering_port_of(reference);
    // What lies beside an input or a state may be a pool of the program's own.
    const bool pooled = tracked.holds_port && !port;
    if (sure && !pooled && allocations_.emplace(id, now->owner).first->second != now->owner) {
      if (!overwrites(usage_.steps[step_], id)) return uses_other_buffer(reference);
      allocations_[id] = now->owner;
    }
    if (port && !sure && takes_other_port(*port, reference, *now)) return uses_other_buffer(reference);
    compare_offset(reference, *now, port);
  }

  /// Whether the pointer lies as the captured one does, in an allocation of the same size.
  bool has_same_shape(const BufferReference& reference, const WatchedPointer& now) const {
    return now.offset_bytes == reference.pointer.offset_bytes &&
           now.owner_bytes == capture_.buffer_of(reference.pointer.owner).size_bytes;
  }

  void note_stand_in(const BufferReference& reference, const WatchedPointer& now) {
    const AllocationId id = reference.pointer.owner;
    const auto is_source = [&](const auto& rebinding) { return rebinding.second == id; };
    if (!assumptions_.frozen.contains(id) && !assumptions_.rebound.contains(id) &&
        !assumptions_.alternating.contains(id) && std::ranges::none_of(assumptions_.rebound, is_source))
      return;
    if (is_sure(reference)) {
      findings_.stand_ins[id].insert(now.owner);
    } else if (now.owner == id ||
               (has_same_shape(reference, now) && !is_used_for_another_purpose(reference, now))) {
      likely_stand_ins_[id].insert(now.owner);
    }
  }

  void uses_other_buffer(const BufferReference& reference) {
    differs("uses another of the program's buffers in place of " + name_of(reference), kOtherBufferRemedy);
  }

  /// Whether a word that may be stale now points to another input, and no work uses its own input any more.
  bool takes_other_port(size_t port, const BufferReference& reference, const WatchedPointer& now) const {
    if (counterparts_[port] == nullptr || counterparts_[port]->places.empty()) return false;
    const WatchedPointer& own = counterparts_[port]->places.front();
    const int64_t within =
        reference.pointer.offset_bytes - usage_.steps[port].places.front().pointer.offset_bytes;
    bool is_other_port = false;
    bool own_is_used = false;
    for (const WatchedStep& step : call_.steps) {
      for_each_pointer(step, [&](const WatchedPointer& pointer) {
        own_is_used = own_is_used || (!is_marker(step) && pointer.owner == own.owner);
        is_other_port = is_other_port || (step.kind == WatchedKind::kPortIn && pointer.owner == now.owner &&
                                          pointer.offset_bytes + within == now.offset_bytes);
      });
    }
    return is_other_port && !own_is_used;
  }

  /// Whether a stale copy of this address could be explained: other work of the watched call, or some marker,
  /// was given the address for another purpose than the captured pointer's.
  bool is_used_for_another_purpose(const BufferReference& reference, const WatchedPointer& now) const {
    const Pointer& own = reference.pointer;
    bool used = false;
    for (size_t step = 0; step < counterparts_.size(); ++step) {
      if (counterparts_[step] == nullptr) continue;
      for_each_reference(usage_.steps[step], *counterparts_[step],
                         [&](const BufferReference& other, const WatchedPointer* its) {
                           const bool same_purpose = other.pointer.owner == own.owner &&
                                                     other.pointer.offset_bytes == own.offset_bytes;
                           used = used || (!same_purpose && its != nullptr && is_same_address(*its, now));
                         });
    }
    const std::set<const WatchedStep*> paired{counterparts_.begin(), counterparts_.end()};
    for (const WatchedStep& step : call_.steps) {
      if (paired.contains(&step)) continue;
      for_each_pointer(step,
                       [&](const WatchedPointer& pointer) { used = used || is_same_address(pointer, now); });
    }
    return used;
  }

  static bool is_same_address(const WatchedPointer& one, const WatchedPointer& other) {
    return one.owner == other.owner && one.offset_bytes == other.offset_bytes;
  }

  /// Reports a difference in a pointer to lasting data. A word that may be stale is only doubted if the
  /// watched call has a reason to have left that address on the stack.
  void lasting_pointer_differs(const BufferReference& reference, const WatchedPointer& now, std::string what,
                               const char* remedy) {
    if (is_sure(reference) || !is_used_for_another_purpose(reference, now))
      return differs(std::move(what), remedy);
    findings_.doubts.push_back({step_, std::move(what), remedy});
  }

  void compare_fixed_buffer(const BufferReference& reference, const WatchedPointer& now) {
    const bool could_replace = now.owner < call_.first_fresh && has_same_shape(reference, now);
    if (!is_sure(reference) && !could_replace) return;
    // A constant that the program has built again is judged by the work that set it up.
    if (could_replace && assumptions_.frozen.contains(reference.pointer.owner) &&
        now.owner >= aligned_.captured().first_fresh)
      return;
    lasting_pointer_differs(reference, now,
                            "uses another of the program's buffers in place of " + name_of(reference),
                            kOtherBufferRemedy);
  }

  void compare_offset(const BufferReference& reference, const WatchedPointer& now,
                      std::optional<size_t> port) {
    const AllocationId id = reference.pointer.owner;
    const int64_t expected = reference.pointer.offset_bytes;
    const std::optional<int64_t> shift = port ? shift_of_port(*port, now) : std::nullopt;
    const int64_t offset = now.offset_bytes - shift.value_or(0);
    if (offset == expected) return;
    // Without its port, a pointer that moved in the kept calls too has nothing to be compared with.
    const auto is_still = [&](size_t call) { return reference.in_call[call]->offset_bytes == expected; };
    if (!std::ranges::all_of(aligned_.steady_calls(), is_still) &&
        !(shift && follows_moving_port(aligned_, usage_, reference)))
      return;
    std::string what = formatted("uses {} at offset {} rather than {}", name_of(reference), offset, expected);
    const bool pooled = usage_.buffers.at(id).holds_port && !port;
    if ((is_sure(reference) && !pooled) || shift || assumptions_.fixed.contains(id)) {
      lasting_pointer_differs(reference, now, std::move(what), kMovingPointerRemedy);
    }
    if (now.owner_bytes == capture_.buffer_of(id).size_bytes)
      findings_.moves.push_back({step_, &reference, offset});
  }

  const Capture& capture_;
  const AlignedCalls& aligned_;
  const Usage& usage_;
  const Assumptions& assumptions_;
  const WatchedCall& call_;
  const WatchedCounterparts& counterparts_;
  size_t step_ = 0;
  std::map<AllocationId, AllocationId>
      allocations_;                    ///< By buffer, the allocation that stands for it so far.
  std::set<size_t> followed_markers_;  ///< The markers that some pointer has moved along with.
  StandIns likely_stand_ins_;          ///< From the words that may be stale.
  ArgumentFindings findings_;
};

}  // namespace

Assumptions::Assumptions(const Capture& capture) {
  const AlignedCalls& aligned = capture.aligned;
  const Call& captured = aligned.captured();
  for (size_t step = 0; step < captured.steps.size(); ++step) {
    const StepUsage& usage = capture.usage.steps[step];
    const journal::CopyWork* upload = captured.steps[step].upload();
    if (upload != nullptr && !uploads_host_port(captured, *upload) &&
        !payload_varies(aligned, step, usage.stored))
      constant_uploads.insert(step);
    const journal::PortMarker* marker = captured.steps[step].marker;
    if (!capture.questions.marked && marker != nullptr && !enters(*marker) &&
        captured.steps[step].submission == nullptr)
      outlasting.merge(usage.access.reads);
  }
  if (aligned.journal.start.pools_on) return;
  const std::map<AllocationId, AllocationId> rebindings = find_rebindings(aligned, capture.usage);
  for (const auto& [id, source] : rebindings) outlasting.insert(source);
  for (const auto& [id, tracked] : capture.usage.buffers) {
    const BufferHistory history{aligned, tracked};
    if (!tracked.read || tracked.holds_port || overwrites(capture.usage.steps[tracked.first_step], id) ||
        history.at_start(aligned.last()) == nullptr || is_fresh(aligned.journal, captured, id))
      continue;
    if (rebindings.contains(id)) {
      rebound.emplace(id, rebindings.at(id));
      continue;
    }
    if (const std::optional<AllocationId> partner = history.idle_partner(capture.usage)) {
      alternating.emplace(id, *partner);
      outlasting.insert(id);
      continue;
    }
    if (history.changed_by_steady_calls() && !tracked.first_read_of_old_bytes) continue;
    if (!history.call_with_other_start()) frozen.insert(id);
    const auto is_same = [&](size_t call) { return tracked.in_call[call] == tracked.id; };
    if (!std::ranges::all_of(aligned.steady_calls(), is_same)) continue;
    outlasting.insert(id);
    // Other code sets such a buffer before each call, and might as well allocate it anew.
    if (!history.call_before_other_change()) fixed.insert(id);
  }
}

ArgumentFindings compare_arguments(const Capture& capture, const Assumptions& assumptions,
                                   const WatchedCall& call, const WatchedCounterparts& counterparts) {
  return ArgumentComparer{capture, assumptions, call, counterparts}.run();
}

void for_each_reference(const StepUsage& usage, const WatchedStep& counterpart,
                        const std::function<void(const BufferReference&, const WatchedPointer*)>& visit) {
  for (const BufferReference& place : usage.places)
    visit(place, pointer_at(counterpart.places, place.pointer.at));
  for (const BufferReference& word : usage.stored)
    visit(word, pointer_at(counterpart.stored, word.pointer.at));
}

}  // namespace leapp::recover
