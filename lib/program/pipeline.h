#pragma once

// A pipeline is a program with several regions. One step of it runs every region once, in order. An edge to a
// later region delivers the value of this step. An edge to an earlier region is feedback: it delivers the
// value of the previous step, and in the first step the input keeps the initial bytes of its buffer.

#include "program/program.h"

namespace leapp {

inline bool is_feedback(const Edge& edge) { return edge.to.region < edge.from.region; }

/// Returns the edge that feeds the input, or null.
const Edge* edge_into(const Program& program, PortRef input);

/// Returns whether an edge starts at the output.
bool feeds_edge(const Program& program, PortRef output);

/// Returns whether the output is hidden from callers, because it exists only to feed an edge. Recovery adds
/// such an output for a view of a result, and pruning makes one of an output that only another region needs.
bool is_internal(const Program& program, PortRef output);

/// Returns whether one step leaves this port's value for the next. That holds for state, and for an input
/// that feedback feeds.
bool is_carried(const Program& program, PortRef port);

/// Appends the only region of `other` to `program`. Equal modules are not merged, because each ONNX node
/// loads its own modules and so has its own variables.
void append_region(Program& program, Program other);

}  // namespace leapp
