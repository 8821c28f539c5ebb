#pragma once

// The migration of traces and bundles of format 1, which has no blocks and no origins. Everything else in its
// index is as in format 2, so index_reader.cpp reads both and calls these functions for the differences.

#include "container/index.h"
#include "tensor/json_reader.h"

namespace leapp::format1 {

/// `region.call` holds the whole list `operations`. This moves those marked `at_load` to the load block.
void separate_load_block(const JsonValue& operations, Region& region);

/// Returns what the port's flag `declared` meant for a port of that role.
PortOrigin read_port_origin(const JsonValue& port, PortRole role);

/// The reader has taken every operation and buffer for the eager one with the same number. This corrects the
/// origins of the others. The program has passed `check_program`.
void correct_origins(Archive& archive);

}  // namespace leapp::format1
