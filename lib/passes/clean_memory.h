#pragma once

// The recorder clears new memory, and the proof gives each buffer memory of its own. So a program that reads
// memory before writing it can pass the proof. Its model would still go wrong, once buffers share memory or
// an output is the caller's tensor.

#include <set>

#include "program/program.h"

namespace leapp {

/// Returns the scratch buffers and the outputs' buffers that a call may read or return without having set all
/// of their bytes.
std::set<BufferId> uncovered_buffers(const Region& region);

/// Gives every call the memory that the proof had: those scratch buffers become persistent, and those outputs
/// are cleared first. It adds a warning to the region, which is one of the program's.
void keep_memory_clean(const Program& program, Region& region);

}  // namespace leapp
