#pragma once

// The driver takes about 8 kB of host memory for each node of a graph, which for a very long call is more
// than all else that a model needs. Such a call is therefore streamed: its launches go on the caller's stream
// piece by piece, and only the steps that cannot run without a graph get one of their own.

#include <span>
#include <vector>

#include "runtime/lowered_call.h"
#include "runtime/schedule.h"

namespace leapp {

/// Whether the call has more operations than LEAPP_MOST_GRAPH_NODES allows. Throws Error if that variable is
/// set to anything but a number.
bool is_long_call(const LoweredCall& call);

/// The schedule with one chain, since a stream has no more.
Schedule for_one_stream(Schedule schedule);

struct StepRun {
  size_t begin = 0;
  size_t end = 0;
  bool needs_graph = false;
};

/// Divides the steps from `begin` on. Loops, branches and launches with bound arguments need a graph. All the
/// users of a condition need the same one, so the steps between them are in it too.
std::vector<StepRun> divide_long_call(const LoweredCall& call, std::span<const CallStep> steps, size_t begin);

}  // namespace leapp
