// Where the calls leave a doubt, a buffer gets no input or state marker. The rest of recovery then treats it
// as any undeclared buffer: a trial decides whether it is state, and what cannot be followed is refused.
#include <algorithm>
#include <cstring>
#include <functional>

#include "base/text.h"
#include "recover/history.h"
#include "recover/unmarked.h"

namespace leapp::recover {
namespace {

using journal::Contents;

/// Keeps the product of a stride and a number of calls within 64 bits.
constexpr int64_t kMostCallsApart = int64_t{1} << 22;

Blob part_of(const Contents& contents, uint64_t offset, uint64_t size_bytes) {
  Bytes part(size_bytes);
  uint64_t done = 0;
  contents.bytes.stream([&](ByteSpan piece) {
    const uint64_t begin = std::max(offset, done);
    const uint64_t end = std::min(offset + size_bytes, done + piece.size());
    if (begin < end) std::memcpy(&part[begin - offset], &piece[begin - done], end - begin);
    done += piece.size();
  });
  return Blob{std::move(part)};
}

/// How the steps of the captured call use one buffer.
struct BufferUseSummary {
  std::vector<size_t> writers;                     ///< The steps that may write the buffer, except uploads.
  std::vector<const BufferReference*> references;  ///< Every address in the buffer that a step uses.
  bool uploaded = false;                           ///< An upload writes the buffer.
  bool surely_written = false;  ///< Other work is known to write the buffer, even if no byte ever changed.
  bool only_by_vendor = true;   ///< Apart from fills, only vendor kernels surely use the buffer.
};

/// Returns a summary for each key of `usage.buffers`. The calls must have no markers.
std::map<AllocationId, BufferUseSummary> summarise_buffer_uses(const AlignedCalls& aligned,
                                                               const Usage& usage) {
  const Journal& journal = aligned.journal;
  std::map<AllocationId, BufferUseSummary> all;
  for (const auto& [id, tracked] : usage.buffers) all[id];
  for (size_t index = 0; index < usage.steps.size(); ++index) {
    const RecordedStep& step = aligned.captured().steps[index];
    const AllocationAccess& access = usage.steps[index].access;
    const auto* launch = step.as<journal::LaunchWork>();
    const Kernel* kernel = launch != nullptr ? &journal.kernels[launch->kernel] : nullptr;
    const bool fills = step.as<journal::FillWork>() != nullptr;
    const bool uploads = step.upload() != nullptr;
    for (const AllocationId id : access.writes) {
      if (!uploads) all[id].writers.push_back(index);
      all[id].uploaded |= uploads;
    }
    for (const BufferReference* reference : usage.steps[index].references()) {
      BufferUseSummary& uses = all[reference->pointer.owner];
      uses.references.push_back(reference);
      uses.surely_written |= !uploads && reference->certain &&
                             access.writes.contains(reference->pointer.owner) &&
                             (kernel == nullptr || kernel->effects.analysed());
      if (reference->certain && !fills)
        uses.only_by_vendor &= kernel != nullptr && journal.modules[kernel->module].vendor;
    }
  }
  return all;
}

/// Answers the questions about one buffer of an unmarked region that decide whether the buffer is a port.
class BufferBehaviour {
 public:
  /// Either BufferHistory::at_start or BufferHistory::at_end.
  using Side = const journal::Contents* (BufferHistory::*)(size_t) const;

  BufferBehaviour(const AlignedCalls& aligned, const TrackedBuffer& tracked, const BufferUseSummary& uses)
      : aligned_(aligned), tracked_(tracked), uses_(uses) {}

  /// The whole buffer in each call. Empty if some steady call lacks the buffer, or if the buffer holds
  /// pointers.
  PortSnapshots whole(Side side) const {
    return snapshots(side, size_bytes_, [](size_t) { return 0; });
  }

  /// Each call's own slice of a buffer that the calls walk through, as in `for obs in batch`. Empty if the
  /// calls do not advance by a constant stride, and wherever `whole` would be.
  PortSnapshots slices(Side side) const {
    if (aligned_.journal.start.pools_on) return {};
    const auto calls_before_last = [&](size_t call) {
      return static_cast<int64_t>(aligned_.captured().number - aligned_.calls()[call].number);
    };
    const size_t previous = aligned_.last() - 1;
    if (calls_before_last(previous) < 1 || calls_before_last(0) > kMostCallsApart) return {};
    int64_t stride = 0;
    int64_t start = INT64_MAX;
    for (const BufferReference* reference : uses_.references) {
      const int64_t offset = reference->pointer.offset_bytes;
      const int64_t own = (offset - reference->in_call[previous]->offset_bytes) / calls_before_last(previous);
      const bool walks =
          own > 0 && (stride == 0 || own == stride) && !any_steady_call([&](size_t call) {
            return reference->in_call[call]->offset_bytes != offset - own * calls_before_last(call);
          });
      if (!walks && reference->certain) return {};
      if (!walks) continue;
      stride = own;
      start = std::min(start, offset);
    }
    if (stride == 0 || start < 0 || std::cmp_greater_equal(start, size_bytes_)) return {};
    return snapshots(side, std::min<uint64_t>(stride, size_bytes_ - start),
                     [&](size_t call) { return start - stride * calls_before_last(call); });
  }

  /// Whether some step surely uses the buffer at an offset that differs from call to call.
  bool is_indexed_by_host() const {
    const auto surely_moves = [&](const BufferReference* reference) {
      return reference->certain && any_steady_call([&](size_t call) {
               return reference->in_call[call]->offset_bytes != reference->pointer.offset_bytes;
             });
    };
    return !aligned_.journal.start.pools_on && std::ranges::any_of(uses_.references, surely_moves);
  }

  /// Whether work other than an upload was seen to change the buffer.
  bool is_updated() const {
    if (size_bytes_ > journal::kLargestComparedBytes) {
      return !uses_.writers.empty() && history_.changed_by_steady_calls() &&
             (!uses_.uploaded || uses_.surely_written);
    }
    return any_steady_call([&](size_t call) {
      return std::ranges::any_of(uses_.writers, [&](size_t step) {
        const std::vector<journal::Change>& changes = aligned_.counterparts[call][step]->submission->changes;
        return std::ranges::count(changes, tracked_.in_call[call], &journal::Change::allocation) != 0;
      });
    });
  }

  /// Whether calls start with differing bytes in the buffer, which the previous call did not put there.
  bool changes_between_calls() const {
    return history_.call_with_other_start() &&
           (!history_.changed_by_steady_calls() || history_.call_before_other_change());
  }

  /// Whether most calls start with the bytes that the previous call left. The other calls may follow a reset.
  bool is_carried() const {
    int majority = 0;
    for (size_t call = aligned_.first_steady; call < aligned_.last(); ++call) {
      if (aligned_.adjoins_next(call))
        majority += same_bytes(history_.at_end(call), history_.at_start(call + 1)) ? 1 : -1;
    }
    return majority > 0;
  }

  /// Whether some call switches to an allocation that still holds exactly what an earlier call wrote, as
  /// happens when results wait in a queue.
  bool is_an_earlier_result() const {
    return any_steady_call([&](size_t call) {
      const Contents* found = history_.at_start(call);
      if (found == nullptr || call == 0 || tracked_.in_call[call - 1] == found->allocation) return false;
      return std::ranges::any_of(std::span{aligned_.calls()}.first(call), [&](const Call& earlier) {
        const auto left = earlier.end_contents.find(found->allocation);
        return left != earlier.end_contents.end() && earlier.changed.contains(found->allocation) &&
               same_bytes(left->second, found);
      });
    });
  }

  /// Whether the bytes that the buffer starts a call with may be read, or are still there when the call ends.
  bool contents_matter() const {
    const RecordedStep& first = aligned_.captured().steps[tracked_.first_step];
    const auto* fill = first.as<journal::FillWork>();
    const auto* copy = first.as<journal::CopyWork>();
    if (fill != nullptr && pattern_of(fill->fill).size_bytes() == size_bytes_) return false;
    if (copy != nullptr && copy->source.allocation != tracked_.id &&
        copy->pattern.size_bytes() == size_bytes_)
      return false;
    if (tracked_.read) return true;

    // The buffer is only written, but perhaps not all of it. Look for a word that other code changes between
    // the last two calls, and that neither call overwrites.
    std::vector<Bytes> held;
    for (const size_t call : {aligned_.last() - 1, aligned_.last()}) {
      for (const Contents* contents : {history_.at_start(call), history_.at_end(call)}) {
        if (contents == nullptr) return false;
        held.push_back(part_of(*contents, 0, size_bytes_).bytes());
      }
    }
    for (size_t at = 0; at < size_bytes_; at += sizeof(uint32_t)) {
      const auto same = [&](size_t one, size_t other) {
        return std::memcmp(&held[one][at], &held[other][at], std::min(sizeof(uint32_t), size_bytes_ - at)) ==
               0;
      };
      if (same(0, 1) && same(2, 3) && !same(0, 2)) return true;
    }
    return false;
  }

  /// Whether the buffer looks like a library's workspace: it is large, it outlives the calls, only vendor
  /// kernels use it, and its last bytes never change.
  bool is_workspace() const {
    constexpr uint64_t kSmallestBytes = uint64_t{1} << 20;
    constexpr uint64_t kEndBytes = 4096;
    if (!uses_.only_by_vendor || size_bytes_ < kSmallestBytes || history_.at_end(aligned_.last()) == nullptr)
      return false;
    const auto end_of = [&](const Contents& contents) {
      return part_of(contents, size_bytes_ - kEndBytes, kEndBytes);
    };
    const Blob end = end_of(*history_.at_end(aligned_.last()));
    return !any_steady_call([&](size_t call) {
      return tracked_.in_call[call] != tracked_.id || history_.at_start(call) == nullptr ||
             end_of(*history_.at_start(call)) != end;
    });
  }

 private:
  bool any_steady_call(const std::function<bool(size_t)>& holds) const {
    return std::ranges::any_of(aligned_.steady_calls(), holds);
  }

  PortSnapshots snapshots(Side side, uint64_t size_bytes,
                          const std::function<int64_t(size_t)>& offset_in) const {
    PortSnapshots snapshots(aligned_.calls().size());
    for (size_t call = 0; call < snapshots.size(); ++call) {
      const Contents* contents = (history_.*side)(call);
      if (contents != nullptr && (!tracked_.dereferenced || contents->targets.empty())) {
        const journal::Allocation& allocation = aligned_.journal.allocations.at(contents->allocation);
        const auto offset = static_cast<uint64_t>(offset_in(call));
        if (allocation.size_bytes == size_bytes_ && fits(offset, size_bytes, size_bytes_)) {
          snapshots[call] = {{allocation.address + offset, allocation.id},
                             {size_bytes},
                             size_bytes == size_bytes_ ? whole_value(contents->bytes, size_bytes)
                                                       : part_of(*contents, offset, size_bytes)};
        }
      }
      if (!snapshots[call] && call >= aligned_.first_steady) return {};
    }
    return snapshots;
  }

  const AlignedCalls& aligned_;
  const TrackedBuffer& tracked_;
  const BufferUseSummary& uses_;
  BufferHistory history_{aligned_, tracked_};
  uint64_t size_bytes_ = aligned_.journal.allocations.at(tracked_.id).size_bytes;
};

/// The allocations that the host reads between calls.
Allocations read_back(const AlignedCalls& aligned) {
  Allocations found;
  for (size_t call = 0; call < aligned.last(); ++call) {
    for (const journal::Event& event : aligned.between(call)) {
      if (const auto* readback = std::get_if<journal::Readback>(&event)) found.insert(readback->allocation);
    }
  }
  return found;
}

class BufferPorts {
 public:
  BufferPorts(const AlignedCalls& aligned, const Usage& usage, std::span<const InferredPort> transfers)
      : aligned_(aligned),
        usage_(usage),
        transfers_(transfers),
        uses_(summarise_buffer_uses(aligned, usage)),
        rebindings_(find_rebindings(aligned, usage)),
        read_back_(read_back(aligned)) {
    for (const auto& [id, tracked] : usage.buffers) {
      if (tracked.in_call.front()) ++buffers_per_first_allocation_[*tracked.in_call.front()];
    }
  }

  std::vector<InferredPort> find(std::vector<Note>& notes) {
    std::vector<AllocationId> candidates;
    for (const auto& [id, tracked] : usage_.buffers) {
      const BufferBehaviour behaviour = behaviour_of(id);
      if (add_slices(id) || behaviour.is_indexed_by_host()) continue;
      if (is_read_back(id) || !behaviour.is_workspace()) {
        candidates.push_back(id);
      } else if (behaviour.is_updated()) {
        notes.push_back({false, formatted("a buffer of {} that only vendor kernels use is taken for their "
                                          "workspace, not for an output",
                                          size_text(aligned_.journal.allocations.at(id).size_bytes))});
      }
    }
    for (const AllocationId id : candidates) {
      if (!is_fresh(aligned_.journal, aligned_.captured(), id) && !add_state(id)) add_input(id);
    }
    for (const AllocationId id : candidates) add_output(id);

    // What the host reads is most likely the result, and gets the first numbers.
    std::ranges::stable_sort(ports_, {}, [&](const InferredPort& port) {
      const bool unread =
          port.role == PortRole::kOutput && !is_read_back(*port.after.back()->place.allocation);
      return std::pair{unread, port.step};
    });
    return std::move(ports_);
  }

 private:
  BufferBehaviour behaviour_of(AllocationId id) const {
    return {aligned_, usage_.buffers.at(id), uses_.at(id)};
  }

  bool is_read_back(AllocationId id) const {
    return std::ranges::any_of(usage_.buffers.at(id).in_call,
                               [&](const auto& used) { return used && read_back_.contains(*used); });
  }

  /// Whether the allocation that the first call used for this buffer existed before that call, and served as
  /// no other buffer in it.
  bool starts_unshared(const TrackedBuffer& tracked) const {
    const std::optional<AllocationId> first = tracked.in_call.front();
    return first && !is_fresh(aligned_.journal, aligned_.calls().front(), *first) &&
           buffers_per_first_allocation_.at(*first) == 1;
  }

  /// A kernel that loads pointers from a table may read any buffer in it, including one that it only writes.
  bool is_surely_read(AllocationId id) const {
    const std::optional<size_t> step = usage_.buffers.at(id).first_read_of_old_bytes;
    const auto names_it = [&](const BufferReference* reference) { return reference->pointer.owner == id; };
    return step && (aligned_.journal.allocations.at(id).kind == journal::MemoryKind::kVariable ||
                    std::ranges::any_of(usage_.steps[*step].references(), names_it));
  }

  bool add_slices(AllocationId id) {
    const TrackedBuffer& tracked = usage_.buffers.at(id);
    const BufferUseSummary& uses = uses_.at(id);
    const BufferBehaviour behaviour = behaviour_of(id);
    if (uses.uploaded) return false;
    if (!behaviour.is_updated()) {
      PortSnapshots before = tracked.read ? behaviour.slices(&BufferHistory::at_start) : PortSnapshots{};
      if (before.empty()) return false;
      ports_.push_back({PortRole::kInput, std::move(before), {}, tracked.first_step});
      return true;
    }
    PortSnapshots after =
        tracked.first_read_of_old_bytes ? PortSnapshots{} : behaviour.slices(&BufferHistory::at_end);
    if (after.empty()) return false;
    ports_.push_back({PortRole::kOutput, {}, std::move(after), uses.writers.back()});
    return true;
  }

  bool add_state(AllocationId id) {
    const TrackedBuffer& tracked = usage_.buffers.at(id);
    if (!is_surely_read(id) || !starts_unshared(tracked)) return false;
    const BufferBehaviour behaviour = behaviour_of(id);
    const bool rebound = rebindings_.contains(id);
    if (!rebound && (!behaviour.is_updated() || !behaviour.is_carried() ||
                     !BufferHistory{aligned_, tracked}.call_with_other_start())) {
      return false;
    }
    const AllocationId next = rebound ? rebindings_.at(id) : id;
    PortSnapshots before = behaviour.whole(&BufferHistory::at_start);
    PortSnapshots after = behaviour_of(next).whole(&BufferHistory::at_end);
    if (before.empty() || after.empty() || !before.front() || !after.front()) return false;
    before.front()->value = whole_value(BufferHistory{aligned_, tracked}.before_steady_use(0)->bytes,
                                        before.front()->value.size());
    ports_.push_back(
        {PortRole::kState, std::move(before), std::move(after), *tracked.first_read_of_old_bytes});
    next_states_.insert(next);
    return true;
  }

  void add_input(AllocationId id) {
    const BufferBehaviour behaviour = behaviour_of(id);
    if (rebindings_.contains(id) || !behaviour.changes_between_calls() || behaviour.is_an_earlier_result() ||
        !behaviour.contents_matter()) {
      return;
    }
    PortSnapshots before = behaviour.whole(&BufferHistory::at_start);
    if (!before.empty())
      ports_.push_back({PortRole::kInput, std::move(before), {}, usage_.buffers.at(id).first_step});
  }

  void add_output(AllocationId id) {
    const BufferUseSummary& uses = uses_.at(id);
    const BufferBehaviour behaviour = behaviour_of(id);
    // A flag that no traced call raised is a result all the same; a weight that a kernel might clamp is not.
    const bool only_a_result =
        is_fresh(aligned_.journal, aligned_.captured(), id) || !usage_.buffers.at(id).read;
    if (!behaviour.is_updated() && !(uses.surely_written && only_a_result)) return;
    if (next_states_.contains(id) && !is_read_back(id)) return;
    PortSnapshots after = behaviour.whole(&BufferHistory::at_end);
    if (after.empty()) return;
    const PortSnapshot& view = *after.back();
    const auto downloads_it = [&](const InferredPort& port) {
      return port.role == PortRole::kOutput && port.step > uses.writers.back() &&
             port.after.back()->place.allocation == id && port.after.back()->value == view.value;
    };
    if (std::ranges::none_of(transfers_, downloads_it))
      ports_.push_back({PortRole::kOutput, {}, std::move(after), uses.writers.back()});
  }

  const AlignedCalls& aligned_;
  const Usage& usage_;
  std::span<const InferredPort> transfers_;
  std::map<AllocationId, BufferUseSummary> uses_;
  std::map<AllocationId, AllocationId> rebindings_;
  Allocations read_back_;
  std::map<AllocationId, size_t> buffers_per_first_allocation_;
  Allocations next_states_;
  std::vector<InferredPort> ports_;
};

}  // namespace

std::vector<InferredPort> infer_buffer_ports(const AlignedCalls& aligned, const Usage& usage,
                                             std::span<const InferredPort> transfers,
                                             std::vector<Note>& notes) {
  return BufferPorts{aligned, usage, transfers}.find(notes);
}

}  // namespace leapp::recover
