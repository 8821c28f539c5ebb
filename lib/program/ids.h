#pragma once

#include "base/id.h"

namespace leapp {

/// Positions in a program's tables.
enum class ModuleId : uint32_t {};
enum class KernelId : uint32_t {};
enum class RegionId : uint32_t {};

/// Positions in a region's tables. Passes renumber them.
enum class BufferId : uint32_t {};
enum class OperationId : uint32_t {};
enum class PortId : uint32_t {};

}  // namespace leapp
