#pragma once

// Keeps track of where each byte of a value lies while the value is followed backwards through views and
// copies.

#include "journal/events.h"

namespace leapp::recover {

/// Adjacent bytes in memory.
struct MemorySpan {
  journal::Place start;
  uint64_t size_bytes = 0;
};

/// Where a value lies in memory. Reading the spans in order gives the dense value.
using ValueLayout = std::vector<MemorySpan>;

/// Where the marker's value lay when it was marked.
ValueLayout layout_of(const journal::PortMarker& marker);

struct EarlierLayout {
  ValueLayout layout;
  uint64_t size_bytes = 0;  ///< How many of the value's bytes the transfer wrote.
};

/// Finds where a value lay before a transfer from `source` to `target`. Bytes that the transfer did not write
/// keep their place.
EarlierLayout before_transfer(const ValueLayout& layout, const journal::Place& source,
                              const journal::Place& target, const Pattern& pattern);

/// A strided view of part or all of a dense value.
struct ValueView {
  int64_t offset_bytes = 0;
  Pattern gather;

  bool operator==(const ValueView&) const = default;
};

/// Expresses `layout` as a view of the marker's dense value. Returns nothing if some byte lies outside the
/// marker's tensor, or if no strides give the bytes in that order.
std::optional<ValueView> view_within(const ValueLayout& layout, const journal::PortMarker& marker);

/// Copies the bytes that `view` selects from `value` into a dense value.
Blob gathered(const Blob& value, const ValueView& view);

}  // namespace leapp::recover
