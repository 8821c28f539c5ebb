#pragma once

// Turns a pipeline into one region, which is the only form that the runtime runs. Operations of different
// regions can then overlap wherever no edge orders them, and the runtime needs to know nothing about edges.

#include "program/program.h"

namespace leapp {

/// Returns a program whose one region does a whole step of the pipeline in each call. A program that has one
/// region already is returned as it is.
///
/// - Ports keep their order, and are named `region/port`. Internal outputs are left out, and so are inputs
///   that an earlier region feeds. An input that feedback feeds becomes state.
/// - A region reads its input from the buffer in which the other region left it. If the region may write that
///   input, it gets a copy.
/// - Each region keeps its own instance of any module that has variables, and its own planned memory.
/// - Case K is made of case K of every region. The result has no observations.
///
/// Operations and buffers keep their numbers, so that messages agree with `inspect`, and each operation's
/// origin gives its region. Numbers therefore repeat, so the result can be run but not edited or written. In
/// every other respect it passes `check_program`.
Program join_regions(Program program);

}  // namespace leapp
