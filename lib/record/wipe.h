#pragma once

namespace leapp::record {

/// Zeroes the unused stack just below the caller. Frameworks pass kernels structs that they have only partly
/// filled. Without this the rest would hold what the recorder's own driver calls left there: counters that
/// advance with every call, and the addresses of unrelated buffers.
void wipe_stack();

}  // namespace leapp::record
