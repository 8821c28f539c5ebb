#pragma once

#include "recover/access.h"
#include "recover/alignment.h"

namespace leapp::recover {

/// An address that a step of the captured call uses, with the address that each call used in its place.
struct BufferReference {
  struct Target {
    AllocationId owner{};
    int64_t offset_bytes = 0;
  };

  /// `pointer.at` is an offset into a launch's parameters or an upload's bytes. In StepUsage::places, it is 0
  /// for a source or a port and 1 for a target.
  Pointer pointer;
  bool certain = true;                         ///< False if the word may be only a stale pointer.
  std::vector<std::optional<Target>> in_call;  ///< Indexed by call. Every steady call has a value.
};

/// How one step of the captured call uses memory.
struct StepUsage {
  std::vector<BufferReference> stored;  ///< Pointers in parameters or uploaded bytes, which replay relocates.
  std::vector<BufferReference> places;  ///< The device ends of a copy, a fill's target, or a port's tensor.
  AllocationAccess access;

  /// Returns `places` followed by `stored`.
  std::vector<const BufferReference*> references() const;

  /// Offsets of the 4-byte parameter words that differ between calls, but that may be
  /// stale bytes rather than arguments.
  std::vector<uint32_t> varying_words;

  bool uploads_number = false;  ///< The step is an upload of one number, which changes between calls.

  /// A launch's raw parameter block in one watched call, or a transfer's value. Its pointers are that call's
  /// own addresses.
  struct WatchedParameters {
    uint64_t call = 0;  ///< The call's number, as in Call::number.
    Bytes parameters;
    uint32_t position = 0;  ///< As in WatchedStep.
  };

  /// Those of every watched call that the journal has in full, with the call numbers ascending and a loop's
  /// first trip first. It is empty if no call differs from the captured one in a byte that matters.
  std::vector<WatchedParameters> watched;
};

/// One allocation of the captured call, followed through all the calls. Another call may use a different
/// allocation for the same purpose, as happens when each call allocates its own temporaries.
struct TrackedBuffer {
  AllocationId id{};  ///< The captured call's allocation, which identifies the buffer.
  std::vector<std::optional<AllocationId>> in_call;  ///< The allocation that each call used, where known.
  bool read = false;                                 ///< Some step may read the buffer.
  bool written = false;                              ///< Some step may write the buffer.
  bool dereferenced = false;                         ///< The pointers stored in the buffer must be relocated.
  bool holds_port = false;                           ///< An input or a state is a view of the buffer.
  size_t first_step = 0;                             ///< The first step that may read or write the buffer.
  std::vector<size_t> marker_steps;                  ///< The markers of all ports that are views of it.

  /// The first step that surely reads the buffer, provided that no earlier step may have written the buffer.
  /// Such a step sees bytes from before the call.
  std::optional<size_t> first_read_of_old_bytes;

  /// Whether the call `first`, or a later one, was seen to change the buffer.
  bool changed_from(const AlignedCalls& aligned, size_t first) const;
};

/// Says which words are pointers, and what each step of the captured call may read and write.
struct Usage {
  std::vector<StepUsage> steps;                   ///< One for each step of the captured call.
  std::map<AllocationId, TrackedBuffer> buffers;  ///< Keyed by TrackedBuffer::id.
};

/// Throws a refusal if a kernel surely uses a kind of memory or a feature that is not modelled. If a kernel
/// only may use such memory, adds a sentence that says so to `caveats`.
Usage find_usage(const AlignedCalls& aligned, std::vector<std::string>& caveats);

}  // namespace leapp::recover
