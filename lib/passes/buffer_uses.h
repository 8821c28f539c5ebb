#pragma once

// Which operations of a region's call block use each buffer.

#include <set>
#include <vector>

#include "program/traversal.h"

namespace leapp {

/// The operations that use one buffer. Each list is in the order of the block.
struct BufferUses {
  std::vector<OperationId> all;  ///< includes those that only have a pointer to it
  std::vector<OperationId> readers;
  std::vector<OperationId> writers;
};

Table<BufferId, BufferUses> find_uses(const Region& region);

/// Returns a table for `replace_buffers` in which each buffer replaces itself.
Table<BufferId, BufferId> no_replacements(const Region& region);

/// Returns whether the buffer is scratch, is no module's variable, and has no initial bytes.
bool is_plain_scratch(const Buffer& buffer);

/// Returns the buffers whose address is known to be stored in device memory: either initial bytes point into
/// them, or an operation uses them though none of its operands points to them.
std::set<BufferId> reached_through_memory(const Region& region);

}  // namespace leapp
