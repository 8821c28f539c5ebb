#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// Takes the work that prepares the next call out of each call that ends at a launch. Call this before
/// `infer_markers`. Throws a refusal if an unmarked region has too few calls, or has markers in some.
void trim_unmarked_calls(RegionCalls& region);

/// Adds to the calls of an unmarked region the markers that its author might have placed. The rest of
/// recovery, and the proof, then treat the region like any other. The ports are arrays of bytes, named `in0`,
/// `state0`, `out0` and so on, and `notes` gets a description of each. A marked region is left unchanged.
/// Throws a refusal if the calls do not repeat, depend on the host, or have no result.
void infer_markers(const Journal& journal, RegionCalls& region, std::vector<Note>& notes);

/// Where a port is in one call and what it holds, which is what a marker would have recorded.
struct PortSnapshot {
  journal::Place place;
  Pattern gather;
  Blob value;
};

/// A port's snapshot in each call. Only a call that did one-off work may lack one.
using PortSnapshots = std::vector<std::optional<PortSnapshot>>;

/// A port of an unmarked region, which `infer_markers` turns into markers.
struct InferredPort {
  PortRole role = PortRole::kInput;
  PortSnapshots before;  ///< Set for an input or a state.
  PortSnapshots after;   ///< Set for an output or a state.

  size_t step = 0;  ///< The step of the captured call by which a user can recognise the port.

  /// True if the step is an upload or a download whose place the port's marker takes. Other ports are marked
  /// at the start or the end of the call.
  bool replaces_step = false;

  std::string name;  ///< Empty until all ports have been found.
};

/// Makes an input of each buffer that changes between calls, a state of each buffer that a call leaves for
/// the next, and an output of each buffer that a call writes and does not free. An output that is already
/// among `transfers` is not repeated.
std::vector<InferredPort> infer_buffer_ports(const AlignedCalls& aligned, const Usage& usage,
                                             std::span<const InferredPort> transfers,
                                             std::vector<Note>& notes);

}  // namespace leapp::recover
