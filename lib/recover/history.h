#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// Whether both contents exist and hold the same bytes.
bool same_bytes(const journal::Contents* one, const journal::Contents* other);

/// The journal stores a buffer of zeros as no bytes. Writes those zeros out, as a port's value needs them.
Blob whole_value(const Blob& bytes, uint64_t size_bytes);

/// Answers questions about what one buffer held at the start and the end of each call.
class BufferHistory {
 public:
  BufferHistory(const AlignedCalls& aligned, const TrackedBuffer& tracked)
      : aligned_(aligned), tracked_(tracked) {}

  /// What the buffer held when the call first reached it. Null if the call did not reach the buffer.
  const journal::Contents* at_start(size_t call) const {
    return look_up(aligned_.calls()[call].start_contents, call);
  }

  /// What the buffer held when the call ended. Null if the call did not reach the buffer, or freed it.
  const journal::Contents* at_end(size_t call) const {
    return look_up(aligned_.calls()[call].end_contents, call);
  }

  /// The work in `call` that first uses the buffer as every steady call does. Null if the call has none.
  const journal::Submission* first_steady_use(size_t call) const;

  /// What the buffer held at `first_steady_use`. That is `at_start`, unless one-off work has given the buffer
  /// its first value since. Throws a refusal if the recorder did not keep that value.
  const journal::Contents* before_steady_use(size_t call) const;

  /// Returns the latest steady call at whose start the buffer's bytes differed from those at the start of the
  /// captured call. Calls that allocated the buffer are ignored.
  std::optional<size_t> call_with_other_start() const;

  /// The first steady call that ended with other bytes than the directly following call started with. Code
  /// outside the region changed the buffer after that call.
  std::optional<size_t> call_before_other_change() const;

  bool changed_by_steady_calls() const { return tracked_.changed_from(aligned_, aligned_.first_steady); }

  /// Whether the captured call uses a different allocation than the previous call did, although that
  /// allocation existed before the previous call. The program then takes turns among buffers that it keeps.
  bool rotates() const;

  /// If the calls update two allocations in turn as this buffer, and may read what they left there two calls
  /// before, this is the allocation that the captured call leaves idle. A simulator that swaps two states
  /// does that with each array which it uses in only one of the two.
  std::optional<AllocationId> idle_partner(const Usage& usage) const;

 private:
  const journal::Contents* look_up(const std::map<AllocationId, const journal::Contents*>& contents,
                                   size_t call) const;

  const AlignedCalls& aligned_;
  const TrackedBuffer& tracked_;
};

/// Finds state that a program passes on by rebinding a name, as in `h = f(h, x)` or a swap of two buffers.
/// Maps each such buffer to the buffer whose allocation, and bytes, it takes over from the previous call.
std::map<AllocationId, AllocationId> find_rebindings(const AlignedCalls& aligned, const Usage& usage);

/// What GPU work outside the region does to a buffer between calls.
enum class WriteBetweenCalls {
  kNone,
  kPartial,  ///< The work may write part of the buffer, or writes it before only some calls.
  kReset,    ///< The work sets the whole buffer before every steady call.
};

/// Finds writes between steady calls from the recorded work itself. Comparing bytes misses a write that
/// changes nothing, as when the program clears a flag that no traced call had set.
/// The result leaves out buffers that hold a port, and buffers that nothing writes.
std::map<AllocationId, WriteBetweenCalls> find_writes_between_calls(const AlignedCalls& aligned,
                                                                    const Usage& usage);

}  // namespace leapp::recover
