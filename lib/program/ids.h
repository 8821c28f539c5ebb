#pragma once

// An id is a position in a table, so a pass that removes items changes the ids of the others. Operations and
// buffers also have a `number`, which never changes, and which is what users see.

#include "base/id.h"

namespace leapp {

/// Positions in the tables of a Program.
enum class ModuleId : uint32_t {};
enum class KernelId : uint32_t {};
enum class RegionId : uint32_t {};

/// Positions in the tables of a Region.
enum class BufferId : uint32_t {};
enum class PortId : uint32_t {};

/// A position in one Block.
enum class OperationId : uint32_t {};

}  // namespace leapp
