#pragma once

// What edges mean. A step runs every region once, in order. An edge to a later region gives it this step's
// value. An edge to an earlier one is feedback: it gives the value of the step before, and in the first step
// the initial bytes of the input's buffer.

#include "program/program.h"

namespace leapp {

inline bool is_feedback(const Edge& edge) { return edge.to.region < edge.from.region; }

/// Null unless an edge feeds that input.
const Edge* edge_into(const Program& program, PortRef input);

/// Whether an edge starts at that output.
bool feeds_edge(const Program& program, PortRef output);

/// An output that exists only to feed edges, and that callers do not get: recovery added it for a view, or
/// pruning kept it for nothing else. It is not `declared`.
bool is_internal(const Program& program, PortRef output);

/// Whether a step leaves this port's value for the next: it is state, or an input that feedback feeds.
bool is_carried(const Program& program, PortRef port);

/// Adds the one region of `other`. Modules are not merged: a node has its own, and so its own variables, in
/// every host.
void append_region(Program& program, Program other);

}  // namespace leapp
