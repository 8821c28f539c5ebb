#pragma once

// Where a region names its buffers.

#include <set>
#include <vector>

#include "program/buffer_uses.h"

namespace leapp {

/// What it reads, what it writes, and what it only has the address of. Sorted.
std::vector<BufferId> buffers_named(const Operation& operation);

/// Has the operation use `replacements[id]` wherever it named `id`.
void replace_buffers(Operation& operation, const Table<BufferId, BufferId>& replacements);

/// Keeps only these operations of `region`, which is one of the program's, with their buffers replaced, and
/// links them. It does nothing if all stay.
void keep_and_replace(const Program& program, Region& region, const std::vector<OperationId>& staying,
                      const Table<BufferId, BufferId>& replacements);

/// A table in which each buffer stands for itself.
Table<BufferId, BufferId> no_replacements(const Region& region);

/// The operations of one buffer, each list in the region's order.
struct Uses {
  std::vector<OperationId> all;  ///< those that only have its address too
  std::vector<OperationId> readers;
  std::vector<OperationId> writers;
};

Table<BufferId, Uses> find_uses(const Region& region);

/// Whether it is scratch and nothing more: no module's variable, and with no bytes of its own at load.
bool is_plain_scratch(const Buffer& buffer);

/// Whether one run can stand for all. Nothing says so of unread code, unless it is one of NVIDIA's libraries.
bool is_repeatable(const Program& program, const Operation& operation);

/// The buffers that are known to have their address in device memory: initial bytes point into them, or a
/// launch reaches them with no parameter that does.
std::set<BufferId> reached_through_memory(const Region& region);

}  // namespace leapp
