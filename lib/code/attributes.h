#pragma once

#include <vector>

#include "base/bytes.h"

namespace leapp {

/// One record of a `.nv.info` section: a format byte, the attribute's number, and 16 bits that hold either
/// its value or the size of a value that follows.
struct Attribute {
  uint8_t number = 0;
  ByteSpan record;  ///< all of it
  ByteSpan value;   ///< what follows the first four bytes; empty for most
};

/// Throws Error if a record is cut short.
std::vector<Attribute> read_attributes(ByteSpan section);

}  // namespace leapp
