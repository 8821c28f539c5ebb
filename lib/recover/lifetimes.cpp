// Each buffer goes through three steps: `Classifier` says what the calls show of it and changes nothing,
// `check_lifetime` refuses or warns, and `apply_lifetime` edits the region.
#include "recover/lifetimes.h"

#include <algorithm>

#include "base/text.h"
#include "program/names.h"
#include "program/traversal.h"
#include "recover/bindings.h"
#include "recover/checks.h"
#include "recover/history.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

constexpr const char* kUndeclaredRemedy = "mark it as an input, or as state if the region updates it too";

enum class Lifetime {
  kOneCall,      ///< No call sees what the buffer held before the call.
  kPortSlices,   ///< Each call uses only a port's own slice, as in `for obs in batch`. No slice is kept.
  kUnchanged,    ///< No steady call changes the buffer.
  kCarried,      ///< Each call starts with what the previous call left in the buffer.
  kRebound,      ///< Each call starts with what the previous call left in another buffer.
  kAlternating,  ///< Each call starts with what the call before the previous one left in the buffer.
  kReset,        ///< Other code puts the same bytes back before every call.
  kEdited,       ///< The region changes the buffer, and so does other code between calls.
};

/// What the calls show of one buffer.
struct Classification {
  Lifetime lifetime = Lifetime::kOneCall;
  AllocationId successor{};  ///< The buffer in which a call leaves this buffer's next value. Usually itself.
  Blob initial;
  std::vector<Relocation> relocations;  ///< The pointers within `initial`.
  bool needs_trial = false;             ///< Only a trial can show whether the buffer's old bytes matter.
  bool written_without_change = false;  ///< Other code writes the buffer between calls, so far to no effect.
  bool written_unseen = false;  ///< Other code writes the buffer between calls, of which some do not use it.
  bool needs_comparison = false;        ///< As in StateCandidate.
  bool is_generator = false;            ///< As in StateCandidate.
  bool first_value_unseen = false;      ///< One-off work may set the buffer, which is too large to follow.
  std::optional<size_t> changed_after;  ///< A call after which other code changed the buffer.
  std::optional<size_t> input_call;     ///< The call from whose input `initial` was made.
};

/// Whether the contents exist, and come from an allocation of the same size as `id`.
bool has_size_of(const Journal& journal, const journal::Contents* contents, AllocationId id) {
  return contents != nullptr &&
         journal.allocations.at(contents->allocation).size_bytes == journal.allocations.at(id).size_bytes;
}

class Classifier {
 public:
  Classifier(const Discovery& discovery, const Capture& capture)
      : discovery_(discovery),
        capture_(capture),
        aligned_(capture.aligned),
        other_writes_(find_writes_between_calls(aligned_, capture.usage)),
        rebindings_(find_rebindings(aligned_, capture.usage)),
        generator_states_(find_generator_states(aligned_, capture.usage)),
        covered_first_(covered_first(capture.region, capture.region.call.operations)),
        buffers_in_call_(aligned_.calls().size()) {
    for (const auto& [id, tracked] : capture.usage.buffers) {
      for (size_t call = 0; call <= aligned_.last(); ++call) {
        if (tracked.in_call[call])
          buffers_in_call_[call].emplace(*tracked.in_call[call], capture.buffer_ids.at(id));
      }
    }
    for (const StepUsage& step : capture.usage.steps) {
      for (const BufferReference* reference : step.references()) {
        (follows_moving_port(aligned_, capture.usage, *reference) ? moving_ : fixed_)
            .insert(reference->pointer.owner);
      }
    }
  }

  Classification classify(AllocationId id, const TrackedBuffer& tracked) const {
    const BufferHistory history{aligned_, tracked};
    const Lifetime lifetime = lifetime_of(id, tracked);
    if (lifetime == Lifetime::kOneCall || lifetime == Lifetime::kPortSlices) return {lifetime};
    if (lifetime == Lifetime::kAlternating)
      return {.lifetime = lifetime, .initial = history.before_steady_use(0)->bytes};
    const bool in_place = lifetime == Lifetime::kUnchanged || lifetime == Lifetime::kCarried;
    const size_t call = initial_call(id, tracked, lifetime);
    const bool carried = lifetime == Lifetime::kCarried || lifetime == Lifetime::kRebound;
    const journal::Contents& contents = *(carried ? history.before_steady_use(call) : history.at_start(call));
    const bool holds_pointers = tracked.dereferenced && !contents.targets.empty();
    Classification result{lifetime, lifetime == Lifetime::kRebound ? rebindings_.at(id) : id, contents.bytes};
    result.is_generator = lifetime == Lifetime::kCarried && generator_states_.contains(id);
    if (holds_pointers) result.relocations = relocations_in(contents, call);
    result.written_without_change =
        in_place && tracked.read && !history.call_before_other_change() && other_writes_.contains(id);
    result.written_unseen =
        tracked.read && other_writes_.contains(id) &&
        std::ranges::any_of(aligned_.steady_calls(), [&](size_t each) {
          return tracked.in_call[each] && aligned_.calls()[each].unseen.contains(*tracked.in_call[each]);
        });
    result.first_value_unseen = carried && may_be_set_unseen(tracked, call);
    if (lifetime == Lifetime::kUnchanged) result.changed_after = history.call_with_other_start();
    if (lifetime == Lifetime::kEdited) result.changed_after = history.call_before_other_change();
    if (!tracked.read || tracked.holds_port || result.changed_after || aligned_.journal.start.pools_on)
      return result;

    if (lifetime == Lifetime::kUnchanged) {
      const auto& derived = discovery_.input_derived;
      // If the steady calls may write the buffer too, the first call's write was only its own turn.
      const auto first = std::ranges::find_if(derived, [&](const auto& of_call) {
        return of_call.contains(id) && (of_call.at(id).certain || !tracked.written);
      });
      if (first != derived.end()) result.input_call = first - derived.begin();
      result.needs_trial = result.input_call && !holds_pointers;
    } else if (lifetime != Lifetime::kReset && result.relocations.empty()) {
      result.input_call = input_at_start(tracked, call);
      result.needs_comparison = carried && tracked.first_read_of_old_bytes && !result.input_call &&
                                history.first_steady_use(call) == nullptr &&
                                !same_bytes(history.at_start(call), history.at_end(call));
      result.needs_trial = true;
    }
    return result;
  }

 private:
  Lifetime lifetime_of(AllocationId id, const TrackedBuffer& tracked) const {
    const BufferHistory history{aligned_, tracked};
    if (is_fresh(aligned_.journal, aligned_.captured(), id) ||
        covered_first_.contains(capture_.buffer_ids.at(id)) || history.at_start(aligned_.last()) == nullptr)
      return Lifetime::kOneCall;
    if (tracked.written && moving_.contains(id) && !fixed_.contains(id)) return Lifetime::kPortSlices;
    if (rebindings_.contains(id)) return Lifetime::kRebound;
    if (history.idle_partner(capture_.usage) && !holds_an_input(tracked)) return Lifetime::kAlternating;
    if (other_writes_.contains(id) && other_writes_.at(id) == WriteBetweenCalls::kReset && tracked.written &&
        !history.call_with_other_start())
      return Lifetime::kReset;
    if (!history.changed_by_steady_calls() && !tracked.holds_port) return Lifetime::kUnchanged;
    if (!history.call_before_other_change()) return Lifetime::kCarried;
    if (!history.call_with_other_start()) return Lifetime::kReset;
    // Draws between calls are not the model's.
    return generator_states_.contains(id) ? Lifetime::kCarried : Lifetime::kEdited;
  }

  /// Whether an alternating buffer's first two values may come from an input, which a model must not freeze.
  bool holds_an_input(const TrackedBuffer& tracked) const {
    return input_at_start(tracked, 0) || input_at_start(tracked, 1);
  }

  size_t initial_call(AllocationId id, const TrackedBuffer& tracked, Lifetime lifetime) const {
    const BufferHistory history{aligned_, tracked};
    if (lifetime == Lifetime::kCarried || lifetime == Lifetime::kRebound) {
      size_t call = discovery_.initial_call;
      while (!has_size_of(aligned_.journal, history.at_start(call), id)) ++call;
      return call;
    }
    // What the program keeps beside its ports, in a pool or a struct, starts as the first call found it.
    const bool same_memory =
        discovery_.first_steady == 0 && tracked.in_call.front() == id && history.at_start(0) != nullptr;
    return lifetime == Lifetime::kEdited && same_memory ? 0 : aligned_.last();
  }

  /// Whether work before the buffer's first steady use reaches it, though its changes are not recorded.
  bool may_be_set_unseen(const TrackedBuffer& tracked, size_t call) const {
    const journal::Submission* use = BufferHistory{aligned_, tracked}.first_steady_use(call);
    if (call >= aligned_.first_steady || use == nullptr || !tracked.read ||
        capture_.buffer_of(tracked.id).size_bytes <= journal::kLargestComparedBytes)
      return false;
    return std::ranges::any_of(aligned_.calls()[call].steps, [&](const RecordedStep& step) {
      return step.work != nullptr && std::less{}(step.submission, use) &&
             std::ranges::count(step.reached(), *tracked.in_call[call]) != 0;
    });
  }

  /// The call whose input the allocation holds at the start of `call`, either itself, as after
  /// `if prev is None: prev = q`, or as something that one-off work made of it.
  std::optional<size_t> input_at_start(const TrackedBuffer& tracked, size_t call) const {
    const AllocationId start = *tracked.in_call[call];
    if (call > 0 && discovery_.input_derived[call - 1].contains(start)) return call - 1;
    if (call < aligned_.first_steady && discovery_.input_derived[call].contains(start)) {
      // Submissions lie in the journal in the order in which they ran.
      const journal::Submission* since = discovery_.input_derived[call].at(start).since;
      const journal::Submission* use = BufferHistory{aligned_, tracked}.first_steady_use(call);
      if (since != nullptr && use != nullptr && std::less{}(since, use)) return call;
    }
    const auto is_input = [&](const auto& entry) {
      return entry.first.first == journal::MarkerRole::kInput && entry.second->place.allocation == start;
    };
    return std::ranges::any_of(aligned_.calls()[call].markers, is_input) ? std::optional{call} : std::nullopt;
  }

  /// Translates the pointers in contents that `call` saw, from that call's allocations to the region's
  /// buffers.
  std::vector<Relocation> relocations_in(const journal::Contents& contents, size_t call) const {
    const std::map<AllocationId, BufferId>& buffers = buffers_in_call_[call];
    std::vector<Relocation> relocations;
    for (const Pointer& pointer : pointers_in(aligned_.journal, contents.bytes, contents.targets)) {
      if (buffers.contains(pointer.owner))
        relocations.push_back({pointer.at, {buffers.at(pointer.owner), pointer.offset_bytes}});
    }
    return relocations;
  }

  const Discovery& discovery_;
  const Capture& capture_;
  const AlignedCalls& aligned_;
  std::map<AllocationId, WriteBetweenCalls> other_writes_;  ///< By code that runs between calls.
  std::map<AllocationId, AllocationId> rebindings_;
  Allocations generator_states_;
  std::set<BufferId> covered_first_;
  Allocations moving_;  ///< Some address in these allocations follows a port that moves from call to call.
  Allocations fixed_;   ///< Some address in these allocations does not.
  std::vector<std::map<AllocationId, BufferId>> buffers_in_call_;  ///< By call, then by its allocation.
};

/// Refuses a buffer that the host picks from several, by a rule that the calls do not show, as in a queue.
void check_rotation(const Capture& capture, const TrackedBuffer& tracked) {
  const AlignedCalls& aligned = capture.aligned;
  if (aligned.journal.start.pools_on || tracked.holds_port || !tracked.first_read_of_old_bytes ||
      !BufferHistory{aligned, tracked}.rotates())
    return;
  throw aligned.refuse(
      formatted("a parameter changes between calls: {} reads another of the program's "
                "buffers in each call, in place of {}",
                aligned.describe(*tracked.first_read_of_old_bytes), describe(capture.buffer_of(tracked.id))),
      "mark that tensor as an input, or keep the queue in one tensor that is state");
}

/// Refuses a history of past values that started as several names for one tensor and is still filling up,
/// since the calls do not show its true length.
void check_rebinding(const Capture& capture, const TrackedBuffer& tracked) {
  const size_t previous = capture.aligned.last() - 1;
  if (!tracked.in_call[previous] || tracked.in_call[previous] == tracked.id) return;
  const auto other = capture.usage.buffers.find(*tracked.in_call[previous]);
  if (other == capture.usage.buffers.end() || other->second.in_call[previous] != other->first) return;
  throw capture.aligned.refuse(
      formatted("undeclared state is still spreading: {} took the place of {} in the last call, at {}",
                describe(capture.buffer_of(tracked.id)), describe(capture.buffer_of(other->first)),
                capture.aligned.describe(tracked.first_step)),
      "declare that history as state, start it from distinct tensors, or raise --calls beyond its length");
}

/// Checks a buffer that other code changed after `call`, and that may therefore be an undeclared input.
void check_other_change(Capture& capture, const TrackedBuffer& tracked, size_t call) {
  const AlignedCalls& aligned = capture.aligned;
  const std::string change = formatted("other code changed {} after call {}",
                                       describe(capture.buffer_of(tracked.id)), aligned.calls()[call].number);
  if (tracked.first_read_of_old_bytes && !aligned.journal.start.pools_on) {
    throw aligned.refuse(formatted("undeclared input: {}, and {} reads it", change,
                                   aligned.describe(*tracked.first_read_of_old_bytes)),
                         kUndeclaredRemedy);
  }
  if (tracked.read) capture.questions.caveats.push_back(change + ", so it may be an undeclared input");
}

Error frozen_input_refusal(const Capture& capture, const TrackedBuffer& tracked, size_t call) {
  return capture.aligned.refuse(
      formatted("one-off work carries an input into later calls: {} holds something of "
                "an input of call {}, and {} reads it",
                describe(capture.buffer_of(tracked.id)), capture.aligned.calls()[call].number,
                capture.aligned.describe(tracked.first_read_of_old_bytes.value_or(tracked.first_step))),
      "give it its first value outside the region, and mark it as an input or as state; "
      "to freeze it on purpose, raise --skip");
}

/// Refuses a buffer that a model surely cannot follow, and warns of one that a model may not follow.
void check_lifetime(Capture& capture, const TrackedBuffer& tracked, const Classification& found) {
  if (found.lifetime == Lifetime::kOneCall || found.lifetime == Lifetime::kPortSlices ||
      found.lifetime == Lifetime::kAlternating)
    return;
  (found.lifetime == Lifetime::kRebound ? check_rebinding : check_rotation)(capture, tracked);
  if (found.written_unseen && !found.changed_after) {
    const std::string cause = formatted(
        "other code writes {} between calls, and {} uses it in only some calls, so leapp cannot see whether "
        "it changes",
        describe(capture.buffer_of(tracked.id)), capture.aligned.describe(tracked.first_step));
    if (tracked.first_read_of_old_bytes)
      throw capture.aligned.refuse("undeclared input: " + cause, kUndeclaredRemedy);
    capture.risk(cause, kUndeclaredRemedy);
  } else if (found.written_without_change) {
    capture.questions.written_between_calls.insert(capture.buffer_ids.at(tracked.id));
    capture.warn(
        formatted("other code writes {} between calls, so far without changing it, and the model will not; "
                  "mark it as an input or as state if it can change",
                  describe(capture.buffer_of(tracked.id))));
  }
  if (found.first_value_unseen) {
    capture.warn(formatted(
        "call {} may give {} a first value, which is too large to record, so the model starts "
        "it from the bytes that it had before; create that state before the first call, and declare it",
        capture.aligned.calls().front().number, describe(capture.buffer_of(tracked.id))));
  }
  if (found.changed_after && !tracked.holds_port) check_other_change(capture, tracked, *found.changed_after);
  if (found.changed_after && tracked.holds_port && !capture.aligned.journal.start.pools_on)
    check_beside_ports(capture, tracked.id, *found.changed_after);
  if (found.input_call && tracked.first_read_of_old_bytes)
    throw frozen_input_refusal(capture, tracked, *found.input_call);
}

StateCandidate state_candidate(const Capture& capture, const TrackedBuffer& tracked,
                               const Classification& found) {
  const AlignedCalls& aligned = capture.aligned;
  StateCandidate candidate{.buffer = capture.buffer_ids.at(tracked.id),
                           .carried = found.lifetime != Lifetime::kUnchanged,
                           .needs_comparison = found.needs_comparison,
                           .first_use = aligned.captured().steps[tracked.first_step].signature,
                           .is_generator = found.is_generator};
  if (aligned.journal.names.contains(tracked.id)) candidate.type = aligned.journal.names.at(tracked.id).type;
  if (found.input_call)
    candidate.refusal = frozen_input_refusal(capture, tracked, *found.input_call).problem();
  const BufferHistory successor{aligned, capture.usage.buffers.at(found.successor)};
  const auto bytes_or = [&](const journal::Contents* contents, const Blob& fallback) {
    return candidate.carried && has_size_of(aligned.journal, contents, tracked.id) ? contents->bytes
                                                                                   : fallback;
  };
  for (size_t call = 0; call <= aligned.last(); ++call) {
    const Blob before = bytes_or(BufferHistory{aligned, tracked}.at_start(call), found.initial);
    candidate.values.push_back({before, bytes_or(successor.at_end(call), before)});
  }
  return candidate;
}

/// Gives the buffer its kind and initial bytes. A buffer that is reset stays scratch, and the operation that
/// resets it is added to `resets`.
void apply_lifetime(Capture& capture, AllocationId id, const Classification& found,
                    std::vector<Operation>& resets) {
  if (found.lifetime == Lifetime::kOneCall) return;
  const BufferId target = capture.buffer_ids.at(id);
  Buffer& buffer = capture.region.buffers[target];
  if (found.lifetime != Lifetime::kReset) {
    const bool constant = found.lifetime == Lifetime::kUnchanged && !capture.usage.buffers.at(id).written;
    buffer.kind = constant ? BufferKind::kConstant : BufferKind::kPersistent;
    buffer.initial = found.initial;
    buffer.relocations = found.relocations;
    return;
  }
  const uint64_t size = buffer.size_bytes;
  capture.remark(
      formatted("{} is set to the same bytes before every call, so the model sets it too", describe(buffer)));
  if (found.initial.empty()) {
    resets.push_back(capture.editor.adopt(make_operation(Fill{.target = {target}, .columns = size})));
    return;
  }
  const BufferId source = capture.add_buffer(BufferKind::kConstant, size, found.initial);
  capture.region.buffers[source].relocations = found.relocations;
  resets.push_back(capture.editor.adopt(make_operation(linear_copy(source, target, size))));
}

/// Ends the call by copying each rebound buffer's next value into it. All rebindings happen at once, so a
/// source that is itself rebound is first saved in a temporary.
void add_rebinding_copies(Capture& capture, const std::map<AllocationId, AllocationId>& rebindings) {
  std::vector<Copy> copies;
  for (const auto& [id, source] : rebindings) {
    const uint64_t size = capture.buffer_of(id).size_bytes;
    BufferId from = capture.buffer_ids.at(source);
    if (rebindings.contains(source)) {
      const BufferId saved = capture.add_buffer(BufferKind::kScratch, size);
      copies.insert(copies.begin(), linear_copy(std::exchange(from, saved), saved, size));
    }
    copies.push_back(linear_copy(from, capture.buffer_ids.at(id), size));
  }
  for (const Copy& copy : copies) capture.editor.append(make_operation(copy));
}

/// Gives an alternating buffer a second one for the idle allocation, and ends the call by exchanging the two.
void add_idle_partner(Capture& capture, const TrackedBuffer& tracked) {
  const AlignedCalls& aligned = capture.aligned;
  const BufferHistory history{aligned, tracked};
  const BufferId used = capture.buffer_ids.at(tracked.id);
  const uint64_t size = capture.region.buffers[used].size_bytes;
  Blob waiting = history.before_steady_use(1)->bytes;
  const BufferId idle = capture.add_buffer(BufferKind::kPersistent, size, waiting);
  const BufferId saved = capture.add_buffer(BufferKind::kScratch, size);
  for (const Copy& copy :
       {linear_copy(used, saved, size), linear_copy(idle, used, size), linear_copy(saved, idle, size)})
    capture.editor.append(make_operation(copy));

  const std::string& first_use = aligned.captured().steps[tracked.first_step].signature;
  StateCandidate of_used{.buffer = used, .first_use = first_use};
  StateCandidate of_idle{.buffer = idle, .first_use = first_use};
  for (size_t call = 0; call <= aligned.last(); ++call) {
    const Blob& left = history.at_end(call)->bytes;
    of_used.values.push_back({history.at_start(call)->bytes, waiting});
    of_idle.values.push_back({std::exchange(waiting, left), left});
  }
  capture.questions.state_candidates.push_back(std::move(of_used));
  capture.questions.state_candidates.push_back(std::move(of_idle));
}

}  // namespace

void assign_lifetimes(const Discovery& discovery, Capture& capture) {
  const Classifier classifier{discovery, capture};
  std::vector<StateCandidate>& candidates = capture.questions.state_candidates;
  std::vector<Operation> resets;
  std::map<AllocationId, AllocationId> rebindings;
  std::vector<const TrackedBuffer*> alternating;
  for (const auto& [id, tracked] : capture.usage.buffers) {
    const Classification found = classifier.classify(id, tracked);
    check_lifetime(capture, tracked, found);
    apply_lifetime(capture, id, found, resets);
    if (found.needs_trial) candidates.push_back(state_candidate(capture, tracked, found));
    if (found.lifetime == Lifetime::kRebound) rebindings.emplace(id, found.successor);
    if (found.lifetime == Lifetime::kAlternating) alternating.push_back(&tracked);
  }
  capture.region.call.operations.insert(capture.region.call.operations.begin(), resets.begin(), resets.end());
  add_rebinding_copies(capture, rebindings);
  for (const TrackedBuffer* tracked : alternating) add_idle_partner(capture, *tracked);
  std::ranges::stable_partition(candidates, &StateCandidate::carried);
}

}  // namespace leapp::recover
