#pragma once

// Capture is the second of recovery's two passes over a region's calls; discovery.h has the first.
//
// Once any one-off work is over, the calls are steady: each repeats the one before. Capture turns the work
// that they share into operations, with the addresses of the last repetition, which is called the captured
// call. The other steady calls show which words are pointers, and that nothing else changes between calls.

#include "program/editor.h"
#include "program/observations.h"
#include "recover/discovery.h"
#include "recover/recover.h"
#include "recover/usage.h"

namespace leapp::recover {

/// The result of the capture pass: a region that does the captured call's work, and the analysis behind it.
/// The later steps of recovery complete `region` in place. Buffers that stand for the traced program's
/// allocations, and operations that stand for its work, have the lowest numbers, in the program's order.
struct Capture {
  const AlignedCalls aligned;
  Usage usage;
  Region& region;
  RegionEditor editor;  ///< Of `region`. The last step of recovery finishes it.
  OpenQuestions questions;
  std::optional<uint64_t> max_trips;  ///< As in RecoverOptions.

  std::map<AllocationId, BufferId> buffer_ids;  ///< The buffer for each key of `usage.buffers`.

  /// The ports that are single numbers of the host, which no download sets, with their markers at the start.
  std::map<PortId, const journal::PortMarker*> scalars;

  std::optional<Problem> watch_refusal;  ///< From `compare_watched_calls`, for `recover_region` to throw.

  const Buffer& buffer_of(AllocationId id) const { return region.buffers[buffer_ids.at(id)]; }

  /// Adds a buffer that stands for no allocation of the traced program.
  BufferId add_buffer(BufferKind kind, uint64_t size_bytes, Blob initial = {}) {
    return editor.add_buffer({.kind = kind, .size_bytes = size_bytes, .initial = std::move(initial)});
  }

  /// Translates a device address in the captured call to a buffer and an offset.
  Address address_of(const Pointer& pointer) const {
    return {buffer_ids.at(pointer.owner), pointer.offset_bytes};
  }
  Address address_of(const journal::Place& place) const;

  void warn(std::string text) { region.notes.push_back({true, std::move(text)}); }

  /// Warns of something that the host may do and leapp cannot see, and adds it to `questions.risks`.
  void risk(const std::string& cause, const std::string& remedy) {
    warn(cause + "; " + remedy);
    questions.risks.push_back(aligned.refuse(cause, remedy + "; or drop --strict").problem());
  }

  void remark(std::string text) { region.notes.push_back({false, std::move(text)}); }
};

/// Runs the capture pass, which fills the last region of `program`. Every buffer that stands for an
/// allocation is scratch until `assign_lifetimes` has run. Throws a refusal if one list of operations cannot
/// stand for all the steady calls: their work or parameters differ, data passes through the host, or streams
/// race.
Capture capture_steady_calls(const Journal& journal, const RegionCalls& calls, const Discovery& discovery,
                             std::optional<uint64_t> max_trips, Program& program);

/// Collects what each buffer held after each operation in the recorded calls, and where in the source each
/// operation came from, so that a replay that differs can be followed to the first operation that does.
Observations observe(const Capture& capture);

/// The fingerprint is unknown for contents that hold addresses.
Fingerprint fingerprint_of(const journal::Contents& contents);

/// Collects what each run of an operation found and left in its buffers, in the first steady cases. The
/// result is empty unless the region has an order-dependent kernel.
std::vector<EagerCall> collect_eager_calls(const Capture& capture);

/// Makes a copy of `size_bytes` from the start of one buffer to the start of another.
Copy linear_copy(BufferId source, BufferId target, uint64_t size_bytes);

}  // namespace leapp::recover
