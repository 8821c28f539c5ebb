#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "tensor/type.h"

namespace leapp {

/// One loop of a strided transfer.
struct Loop {
  uint64_t count = 1;
  int64_t source_stride_bytes = 0;
  int64_t target_stride_bytes = 0;

  bool operator==(const Loop&) const = default;
};

/// Offsets from `begin` up to, but without, `end`.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool operator==(const Extent&) const = default;
};

/// The shape of a transfer: a run of adjacent bytes, repeated by nested loops. It describes linear, 2D and
/// 3D copies, and any view of a tensor. Strides may be zero or negative.
struct Pattern {
  uint64_t run_bytes = 0;
  std::vector<Loop> loops;  ///< innermost first

  uint64_t size_bytes() const;

  /// What is touched on each side, relative to its first run.
  Extent source_extent() const;
  Extent target_extent() const;

  bool operator==(const Pattern&) const = default;
};

/// The same transfer with as few loops as possible.
Pattern simplified(const Pattern& pattern);

/// The same transfer in the other direction.
Pattern reversed(Pattern pattern);

/// The same reads, with the runs written one after another.
Pattern packed(const Pattern& pattern);

/// From a view with `strides`, in elements, to a dense tensor. No strides means that the view is dense too.
Pattern gather_pattern(const TensorType& type, std::span<const int64_t> strides);

/// Does the transfer in host memory. Both pointers are to the first run.
void transfer(const Pattern& pattern, const std::byte* source, std::byte* target);

}  // namespace leapp
