#pragma once

// Bytes with which a trial fills memory whose type it does not know.

#include <cstdint>

namespace leapp {

/// Repeated, this is not a number in every floating type, and -1 as an index.
constexpr uint8_t kNotANumberByte = 0xFF;

/// Repeated, this is a small positive number in every floating type.
constexpr uint8_t kSmallNumberByte = 0x3C;

}  // namespace leapp
