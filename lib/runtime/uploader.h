#pragma once

#include <array>
#include <span>

#include "base/blob.h"
#include "cuda/handles.h"

namespace leapp {

/// An address that replaces the 8 bytes at a position.
struct AddressPatch {
  uint64_t at = 0;
  CUdeviceptr value = 0;
};

/// Streams blobs of any size to the GPU through a little pinned memory: one half is filled while the other is
/// copied. Its context must be current, and its copies must have finished when it is destroyed.
class Uploader {
 public:
  /// `expected_bytes`, the total of the uploads to come, sizes the pinned memory. With 0 it takes none, and
  /// can upload nothing.
  explicit Uploader(uint64_t expected_bytes);

  /// Writes `blob`, then zeros up to `size_bytes`, with `patches` applied. They are sorted and lie within
  /// that size. Uploads on different streams must be ordered by the caller.
  void upload(CUdeviceptr target, const Blob& blob, uint64_t size_bytes,
              std::span<const AddressPatch> patches, CUstream stream);

 private:
  /// Pinned bytes, at least one and at most `wanted_bytes`, that no copy in flight reads.
  std::span<std::byte> reserve(uint64_t wanted_bytes, CUstream stream);

  uint64_t half_bytes_;
  PinnedMemory memory_;
  std::array<GpuEvent, 2> drained_;  ///< recorded on leaving a half
  size_t half_ = 0;
  uint64_t used_bytes_ = 0;
};

}  // namespace leapp
