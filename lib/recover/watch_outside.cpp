#include "recover/watch_outside.h"

#include <algorithm>

#include "journal/watch.h"
#include "recover/history.h"
#include "recover/variation.h"
#include "recover/watch_writes.h"

namespace leapp::recover {
namespace {

/// Sorted from the least difference to the greatest.
enum class Likeness : uint8_t { kSame, kUnknown, kOther };

/// Compares the bytes that an upload or a fill puts into a buffer with those that `contents` has there.
Likeness compare_bytes(const WatchedStep& step, const journal::Contents& contents) {
  if (step.kind == WatchedKind::kLaunch || step.bytes.empty() || !step.stored.empty() ||
      step.dense_bytes == 0)
    return Likeness::kUnknown;
  bool other =
      contents.bytes.empty() && std::ranges::count(step.bytes, std::byte{0}) != std::ssize(step.bytes);
  const auto first = static_cast<uint64_t>(step.places.back().offset_bytes);
  uint64_t done = 0;
  contents.bytes.stream([&](ByteSpan piece) {
    const uint64_t end = std::min(done + piece.size(), first + step.dense_bytes);
    for (uint64_t at = std::max(done, first); at < end && !other; ++at)
      other = piece[at - done] != step.bytes[(at - first) % step.bytes.size()];
    done += piece.size();
  });
  return other ? Likeness::kOther : Likeness::kSame;
}

/// Whether two steps that write one buffer may write the same bytes of it.
bool may_overlap(const WatchedStep& one, const WatchedStep& other) {
  if (one.dense_bytes == 0 || other.dense_bytes == 0 || one.places.empty() || other.places.empty())
    return true;
  const int64_t distance = other.places.back().offset_bytes - one.places.back().offset_bytes;
  return std::cmp_less(distance, one.dense_bytes) && std::cmp_less(-distance, other.dense_bytes);
}

/// Whether the same kind of work named the buffer between two kept calls. Its effect on the bytes was seen
/// there, and has been judged.
bool occurs_between_kept_calls(const AlignedCalls& aligned, const WatchedStep& step, AllocationId id) {
  const auto is_alike = [&](const journal::Work& work) {
    const auto* launch = std::get_if<journal::LaunchWork>(&work.action);
    if (launch != nullptr)
      return step.kind == WatchedKind::kLaunch && launch->kernel == step.kernel &&
             std::ranges::count(work.reached, id) != 0;
    return step.signature == work.signature && as_transfer(work)->target.allocation == id;
  };
  for (size_t call = aligned.first_steady; call < aligned.last(); ++call) {
    if (!aligned.adjoins_next(call)) continue;
    for (const journal::Event& event : aligned.between(call)) {
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission != nullptr && std::ranges::any_of(submission->work, is_alike)) return true;
    }
  }
  return false;
}

/// Vendor kernels are not analysed, and nearly always only read weights that they share with the region.
Allocations targets_of(const AlignedCalls& aligned, const WatchedStep& step) {
  const Journal& journal = aligned.journal;
  if (step.kind == WatchedKind::kLaunch && journal.modules[journal.kernels[step.kernel].module].vendor)
    return {};
  return writes_of(aligned, step).possible;
}

/// A step that may write a buffer, and the allocation that stood for the buffer at the time.
struct Writer {
  const WatchedStep* step = nullptr;
  AllocationId target{};
};
using Writers = std::vector<Writer>;

Writers writers_of(const AlignedCalls& aligned, const std::vector<WatchedStep>& steps, AllocationId target) {
  Writers writers;
  for (const WatchedStep& step : steps) {
    if (targets_of(aligned, step).contains(target)) writers.push_back({&step, target});
  }
  return writers;
}

/// Judges the writers of one buffer before one watched call.
class WriterJudge {
 public:
  WriterJudge(const Capture& capture, const Assumptions& assumptions, AllocationId id)
      : aligned_(capture.aligned), id_(id) {
    const TrackedBuffer& tracked = capture.usage.buffers.at(id);
    if (assumptions.frozen.contains(id)) frozen_ = BufferHistory{aligned_, tracked}.at_start(aligned_.last());
    const std::vector<WatchedCall>& records =
        aligned_.journal.watches.at(aligned_.region.name).around_kept_calls;
    for (const size_t call : aligned_.steady_calls()) {
      const auto record = std::ranges::find(records, aligned_.calls()[call].number, &WatchedCall::number);
      if (record == records.end() || !tracked.in_call[call]) continue;
      captured_setup_ = writers_of(aligned_, record->setup, *tracked.in_call[call]);
      std::ranges::copy(captured_setup_, std::back_inserter(kept_));
      std::ranges::copy(writers_of(aligned_, record->before, *tracked.in_call[call]),
                        std::back_inserter(kept_));
    }
  }

  /// Adds each writer that does not repeat what the kept calls saw. The writers are in order.
  void judge(const Writers& writers, std::vector<OutsideWrite>& found) const {
    for (auto writer = writers.begin(); writer != writers.end(); ++writer) {
      const bool is_last = std::none_of(writer + 1, writers.end(), [&](const Writer& later) {
        return may_overlap(*writer->step, *later.step);
      });
      if (const auto effect = effect_of(*writer, is_last)) found.push_back({id_, writer->step, *effect});
    }
  }

  /// Whether a new allocation has had fewer writers than the captured call's, and may thus hold other bytes.
  bool lacks_writers(const Writers& writers) const {
    if (!writers.empty() && bytes_left_by(writers.back()) == Likeness::kSame) return false;
    const auto is_sure = [&](const Writer& writer) { return surely_writes(writer); };
    return std::ranges::count_if(writers, is_sure) < std::ranges::count_if(captured_setup_, is_sure);
  }

 private:
  const Kernel* kernel_of(const WatchedStep& step) const {
    return step.kind == WatchedKind::kLaunch ? &aligned_.journal.kernels[step.kernel] : nullptr;
  }

  Likeness bytes_left_by(const Writer& writer) const {
    return frozen_ != nullptr ? compare_bytes(*writer.step, *frozen_) : Likeness::kUnknown;
  }

  /// The pointers that the step surely uses as addresses.
  std::vector<WatchedPointer> sure_pointers(const WatchedStep& step) const {
    const Kernel* kernel = kernel_of(step);
    if (kernel == nullptr) return step.places;
    std::vector<WatchedPointer> pointers = step.stored;
    std::erase_if(pointers, [&](const WatchedPointer& pointer) { return !is_certain(*kernel, pointer.at); });
    return pointers;
  }

  bool surely_writes(const Writer& writer) const {
    const Kernel* kernel = kernel_of(*writer.step);
    if (kernel == nullptr) return true;
    if (!kernel->effects.analysed()) return false;
    return std::ranges::any_of(sure_pointers(*writer.step), [&](const WatchedPointer& pointer) {
      return pointer.owner == writer.target &&
             kernel->effects.writes.direct.words.contains(static_cast<uint32_t>(pointer.at));
    });
  }

  /// Where in the buffer the writer's pointers point, by their position.
  std::map<uint64_t, int64_t> target_offsets(const Writer& writer) const {
    std::map<uint64_t, int64_t> offsets;
    for (const WatchedPointer& pointer : sure_pointers(*writer.step)) {
      if (pointer.owner == writer.target) offsets[pointer.at] = pointer.offset_bytes;
    }
    return offsets;
  }

  /// Whether two steps of one signature surely have other values in `bytes`. Pointers are no values.
  bool have_other_values(const WatchedStep& one, const WatchedStep& other) const {
    if (one.bytes.size() != other.bytes.size()) return false;
    const Kernel* kernel = kernel_of(one);
    for (size_t at = 0; at < one.bytes.size(); ++at) {
      if (one.bytes[at] == other.bytes[at]) continue;
      const size_t word = at - at % sizeof(uint64_t);
      if (pointer_at(one.stored, word) != nullptr || pointer_at(other.stored, word) != nullptr) continue;
      if (kernel == nullptr) return true;
      const auto holds = [&](const ByteRange& range) { return at - range.offset < range.size_bytes; };
      const bool loaded = !kernel->effects.analysed() || std::ranges::any_of(kernel->effects.loaded, holds);
      if (loaded && change_is_certain(*kernel, at)) return true;
    }
    return false;
  }

  /// Compares two writers of one signature. A source that the loop made is a temporary, which is another
  /// allocation each time.
  Likeness compare_work(const Writer& one, const Writer& other) const {
    if (have_other_values(*one.step, *other.step)) return Likeness::kOther;
    const AllocationId first_temporary = aligned_.calls().front().first_fresh;
    const std::vector<WatchedPointer> others = sure_pointers(*other.step);
    Likeness likeness = Likeness::kSame;
    for (const WatchedPointer& source : sure_pointers(*one.step)) {
      const WatchedPointer* its = pointer_at(others, source.at);
      if (source.owner == one.target || its == nullptr) continue;
      const bool temporary = source.owner >= first_temporary;
      if (temporary != (its->owner >= first_temporary)) {
        likeness = Likeness::kUnknown;
      } else if (source.offset_bytes != its->offset_bytes || (!temporary && source.owner != its->owner)) {
        return Likeness::kOther;
      }
    }
    return likeness;
  }

  /// Returns nothing if no such work came before a kept call.
  std::optional<Likeness> compare_with_kept(const Writer& writer) const {
    Writers alike = kept_;
    std::erase_if(alike, [&](const Writer& kept) {
      return kept.step->kind != writer.step->kind || kept.step->kernel != writer.step->kernel;
    });
    if (alike.empty()) return std::nullopt;
    const bool sure = surely_writes(writer);
    const std::map<uint64_t, int64_t> offsets = target_offsets(writer);
    std::erase_if(alike, [&](const Writer& kept) {
      return kept.step->signature != writer.step->signature || target_offsets(kept) != offsets;
    });
    Likeness nearest = Likeness::kOther;
    bool varied = alike.empty();
    for (const Writer& kept : alike) {
      nearest = std::min(nearest, compare_work(writer, kept));
      varied = varied || compare_work(alike.front(), kept) != Likeness::kSame;
    }
    // Arguments that varied without changing the bytes prove nothing by varying further.
    if (!sure) return varied ? Likeness::kSame : std::min(nearest, Likeness::kUnknown);
    return varied ? std::min(nearest, Likeness::kUnknown) : nearest;
  }

  std::optional<OutsideEffect> effect_of(const Writer& writer, bool is_last) const {
    const Likeness bytes = bytes_left_by(writer);
    if (bytes == Likeness::kOther && is_last) return OutsideEffect::kOtherBytes;
    const bool replaced = writer.target != id_;
    std::optional<Likeness> work = compare_with_kept(writer);
    // A call that ends at a launch holds the next call's preparation, which is therefore not in `kept_`.
    if (!work && !replaced && occurs_between_kept_calls(aligned_, *writer.step, id_)) work = Likeness::kSame;
    if (bytes == Likeness::kSame)
      return work || replaced ? std::nullopt : std::optional{OutsideEffect::kSameBytes};
    if (work == Likeness::kSame) return std::nullopt;
    return work == Likeness::kOther && is_last ? OutsideEffect::kOtherBytes : OutsideEffect::kUnknown;
  }

  const AlignedCalls& aligned_;
  AllocationId id_;
  const journal::Contents* frozen_ = nullptr;  ///< The bytes that the model has, unless it carries them.
  Writers kept_;                               ///< Those before the steady calls.
  Writers captured_setup_;                     ///< Those that set up the captured call's allocation.
};

}  // namespace

std::vector<OutsideWrite> find_outside_writes(const Capture& capture, const Assumptions& assumptions,
                                              std::span<const WatchedStep* const> steps) {
  std::map<AllocationId, Writers> writers;
  for (const WatchedStep* step : steps) {
    for (const AllocationId id : targets_of(capture.aligned, *step)) {
      if (assumptions.fixed.contains(id) || assumptions.frozen.contains(id))
        writers[id].push_back({step, id});
      for (const auto& [used, idle] : assumptions.alternating) {
        if (id == used || id == idle) writers[used].push_back({step, id});
      }
    }
  }
  std::vector<OutsideWrite> found;
  for (const auto& [id, its_writers] : writers)
    WriterJudge{capture, assumptions, id}.judge(its_writers, found);
  return found;
}

std::vector<OutsideWrite> find_changed_replacements(const Capture& capture, const Assumptions& assumptions,
                                                    const WatchedCall& call, const StandIns& stand_ins) {
  std::vector<OutsideWrite> found;
  for (const auto& [id, allocations] : stand_ins) {
    if (!assumptions.frozen.contains(id) || allocations.size() != 1 || allocations.contains(id)) continue;
    // The region's own work sets up an allocation that the call makes.
    if (*allocations.begin() >= call.first_fresh) continue;
    const Writers writers = writers_of(capture.aligned, call.setup, *allocations.begin());
    const WriterJudge judge{capture, assumptions, id};
    judge.judge(writers, found);
    if (judge.lacks_writers(writers) || (writers.empty() && assumptions.fixed.contains(id)))
      found.push_back({id});
  }
  return found;
}

}  // namespace leapp::recover
