#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// Where a port is in one call and what it holds there, as a marker would have said.
struct View {
  journal::Place place;
  Pattern gather;
  Blob value;
};

/// One for each call. Only a call with one-off work may lack it.
using Views = std::vector<std::optional<View>>;

/// A port of an unmarked region, before it has a name.
struct InferredPort {
  PortRole role = PortRole::kInput;
  Views before;  ///< of an input or a state
  Views after;   ///< of an output or a state

  size_t step = 0;             ///< of the captured call, by which a user can tell which port this is
  std::string_view relation;   ///< to that step: "is read first by"
  bool replaces_step = false;  ///< it is that upload or download; any other port is at the call's edge
};

/// The uploads whose bytes change, and the downloads that are results. Throws a refusal where the host may
/// turn a download into later work of the same call, and warns where it could at most branch on one.
std::vector<InferredPort> infer_transfer_ports(const Series& series, const Usage& usage,
                                               std::vector<Note>& notes);

/// The buffers that change between calls, that a call leaves for the next, or that it writes and leaves
/// alive. An output that `transfers` already holds is not repeated.
std::vector<InferredPort> infer_buffer_ports(const Series& series, const Usage& usage,
                                             std::span<const InferredPort> transfers,
                                             std::vector<Note>& notes);

}  // namespace leapp::recover
