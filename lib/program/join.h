#pragma once

// A pipeline as one region, which is how leapp runs it: work of different regions then overlaps wherever no
// edge orders it, and the runtime needs to know nothing of edges.

#include "program/program.h"

namespace leapp {

struct Joined {
  Program program;

  /// The name of the region that each operation came from.
  Table<OperationId, std::string> origins;
};

/// A program of one region stays as it is. Otherwise a call of the result is a step of the pipeline:
///
/// - Ports keep their order, and are named `region/port`. Internal outputs are left out, as are inputs that
///   an earlier region feeds. An input that feedback feeds is state.
/// - A region reads its input where the other left it, or a copy if it may write it.
/// - Each region has its own instance of a module with variables, and its own stretch of planned memory.
/// - Case K is made of every region's case K. There are no observations.
///
/// Operations and buffers keep their numbers, so that messages agree with `inspect`. Those repeat from region
/// to region, so the result is for running and not for writing; it meets check_program in all else.
Joined join_regions(Program program);

}  // namespace leapp
