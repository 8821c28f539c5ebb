#pragma once

#include <random>

#include "base/bytes.h"

namespace leapp::fuzz {

/// One change that leaves the input's syntax whole, which few changes to single bytes do: it drops, repeats
/// or moves a journal's record, or sets a decimal number in any other file to a value at some edge.
Bytes mutate_structure(ByteSpan input, std::mt19937& random);

}  // namespace leapp::fuzz
