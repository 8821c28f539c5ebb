#pragma once

#include <span>

#include "runtime/condition_kernel.h"
#include "runtime/driver_launch.h"
#include "runtime/storage.h"
#include "runtime/transfer_kernels.h"

namespace leapp {

/// Turns operations into launches. Its context must be current when it is made and destroyed.
class Lowering {
 public:
  /// Loads the kernels for copies and fills, and those for conditions and scalars if the region needs them.
  Lowering(const Device& device, const Program& program, const Region& region);

  /// The launch that does an operation on the buffers of `storage`. A guard only copies the bytes that it
  /// watches to `landing`, which is pinned memory. A loop or a branch is no launch, and gives an empty one.
  DriverLaunch lower(const Program& program, const Operation& operation, const RegionStorage& storage,
                     std::byte* landing = nullptr) const;

  /// One launch for at most LinearCopies::kMaxPieces copies, none empty. It sets their `end_block`.
  DriverLaunch linear_copies(std::span<const LinearCopies::Piece> pieces) const;

  /// Whether a lowered operation copies or fills one range of bytes.
  bool is_linear(const DriverLaunch& launch) const { return launch.function == linear_copies_; }

  /// One launch for at most LinearCopies::kMaxPieces such operations, which must be independent.
  DriverLaunch together(std::span<const DriverLaunch* const> transfers) const;

  /// One launch that sets a conditional handle. It can only be a node of the handle's graph.
  DriverLaunch set_condition(const ConditionUpdate& update) const;

  /// One launch for at most ArgumentUpdates::kMost updates. It can only be a node of their nodes' graph.
  DriverLaunch set_arguments(std::span<const ArgumentUpdate> updates) const;

  /// One launch that stores 4 bytes at an aligned address.
  DriverLaunch store_word(CUdeviceptr target, uint32_t value) const {
    return strided_copy(0, value, target, {sizeof value});
  }

  /// One launch that has few thread blocks, so as to leave room for the others.
  DriverLaunch prefetch(const Prefetch& ranges) const;

  /// One launch that compares two ranges, which are not empty.
  DriverLaunch compare_ranges(const RangePair& pair) const;

 private:
  DriverLaunch lower_copy(Copy copy, CUdeviceptr target, const RegionStorage& storage) const;
  DriverLaunch lower_assign(const Assign& assign, const RegionStorage& storage) const;
  DriverLaunch lower_fill(const Fill& fill, const RegionStorage& storage) const;
  DriverLaunch strided_copy(CUdeviceptr source, uint32_t value, CUdeviceptr target,
                            const Pattern& pattern) const;

  LoadedModule module_;
  CUfunction strided_copy_;
  CUfunction linear_copies_;
  bool waits_first_;
  LoadedModule condition_module_;
  CUfunction set_condition_ = nullptr;
  LoadedModule scalar_module_;
};

/// Where a piece's two addresses are among the parameters of `linear_copies`.
constexpr uint64_t source_word(size_t piece) { return piece * sizeof(LinearCopies::Piece); }
constexpr uint64_t target_word(size_t piece) { return source_word(piece) + sizeof(CUdeviceptr); }

}  // namespace leapp
