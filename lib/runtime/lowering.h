#pragma once

#include <span>

#include "runtime/driver_launch.h"
#include "runtime/storage.h"
#include "runtime/transfer_kernels.h"

namespace leapp {

/// The fat binary that the build makes of transfer_kernels.cu.
const void* transfer_image();

/// Turns operations into launches. Its context must be current when it is made and destroyed.
class Lowering {
 public:
  /// Loads the kernels for copies and fills.
  explicit Lowering(const Device& device);

  /// The launch that does an operation on the buffers of `storage`. A guard only copies the bytes that it
  /// watches to `landing`, which is pinned memory.
  DriverLaunch lower(const Program& program, const Operation& operation, const RegionStorage& storage,
                     std::byte* landing = nullptr) const;

  /// One launch for at most LinearCopies::kMaxPieces copies, none empty. It sets their `end_block`.
  DriverLaunch linear_copies(std::span<const LinearCopies::Piece> pieces) const;

  /// One launch that compares two ranges, which are not empty.
  DriverLaunch compare_ranges(const RangePair& pair) const;

 private:
  DriverLaunch lower_copy(Copy copy, CUdeviceptr target, const RegionStorage& storage) const;
  DriverLaunch lower_fill(const Fill& fill, const RegionStorage& storage) const;
  DriverLaunch strided_copy(CUdeviceptr source, uint32_t value, CUdeviceptr target,
                            const Pattern& pattern) const;

  LoadedModule module_;
  CUfunction strided_copy_;
  CUfunction linear_copies_;
  bool waits_first_;
};

/// Where a piece's two addresses are among the parameters of `linear_copies`.
constexpr uint64_t source_word(size_t piece) { return piece * sizeof(LinearCopies::Piece); }
constexpr uint64_t target_word(size_t piece) { return source_word(piece) + sizeof(CUdeviceptr); }

}  // namespace leapp
