#pragma once

#include <optional>
#include <set>
#include <span>

#include "program/program.h"

namespace leapp {

/// A copy's, a fill's or a guard's operation, with the effects that follow from it.
Operation make_operation(const Copy& copy);
Operation make_operation(const Fill& fill);
Operation make_operation(const Guard& guard);

/// Whether the operation is a copy or a fill that sets every byte of `buffer` without reading it. Only such
/// a write hides earlier ones.
bool covers(const Region& region, const Operation& operation, BufferId buffer);

/// The buffers that these first operations of a region cover before any other use.
std::set<BufferId> covered_first(const Region& region, std::span<const Operation> operations);

/// Whether it must not overlap any other operation: a guard, or a launch whose blocks wait for each other.
bool runs_alone(const Program& program, const Operation& operation);

/// Sets every operation's `after` from the effects, in the order given. It drops any plan of memory.
void link_operations(const Program& program, Region& region);

/// The number of operations in a call's longest chain of dependencies.
size_t critical_path_length(const Region& region);

}  // namespace leapp
