#pragma once

// Where each operation and buffer came from. Passes merge, split, move and add them, and the origin is what
// still ties the result to the traced program: `validate --against` uses it to compare a model's buffers with
// the values that were recorded. RegionEditor (program/editor.h) keeps origins up to date.
//
// An "eager" operation or buffer is one of the traced program itself. Eager operations are numbered from 0 in
// the order in which the program issued them.

#include <cstdint>
#include <string>
#include <vector>

#include "program/ids.h"

namespace leapp {

struct OperationOrigin {
  /// The numbers of the eager operations whose work this operation does. It runs in the place of the
  /// first one listed. A loop or a branch lists its own number, and then those of all that was nested in it.
  std::vector<uint32_t> eager;

  /// The pass that added the operation, if `eager` is empty.
  std::string added_by;

  /// After `join_regions`, the region of the pipeline that the operation came from. Files do not store it.
  RegionId region{};

  bool operator==(const OperationOrigin&) const = default;
};

/// An eager buffer during part of a call: from the start of eager operation `begin` to the start of `end`.
struct EagerBuffer {
  static constexpr uint32_t kEndOfCall = UINT32_MAX;

  uint32_t number = 0;
  uint32_t begin = 0;
  uint32_t end = kEndOfCall;

  bool operator==(const EagerBuffer&) const = default;
};

struct BufferOrigin {
  /// The eager buffers whose contents this buffer holds, and when it holds them.
  std::vector<EagerBuffer> eager;

  /// The pass that added the buffer. It is empty for a buffer of the traced program, and for a part of one.
  std::string added_by;

  bool operator==(const BufferOrigin&) const = default;
};

}  // namespace leapp
