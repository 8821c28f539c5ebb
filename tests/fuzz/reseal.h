#pragma once

#include "base/bytes.h"

namespace leapp::fuzz {

/// Makes the size and checksum of a trace's or a bundle's index, and the checksums of its chunks, match what
/// it now holds, as far as those can still be found. Without this a checksum would stop every mutation.
/// It follows docs/formats.md, and changes nothing in an intact file.
void reseal(std::span<std::byte> archive);

}  // namespace leapp::fuzz
