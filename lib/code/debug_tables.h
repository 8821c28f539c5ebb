#pragma once

// Cutting functions out of the DWARF tables that debuggers and profilers read, so that the others keep
// theirs.

#include <map>
#include <optional>
#include <set>

#include "base/bytes.h"

namespace leapp {

/// Pieces of a section, put together in their order.
class Excerpt {
 public:
  void append(ByteSpan section, uint64_t begin, uint64_t end);

  /// Where the section's byte at `offset` is now, unless it was left out.
  std::optional<uint64_t> moved(uint64_t offset) const;

  Bytes& bytes() { return bytes_; }
  const Bytes& bytes() const { return bytes_; }

 private:
  struct Piece {
    uint64_t begin = 0;
    uint64_t new_begin = 0;
  };

  std::map<uint64_t, Piece> by_end_;
  Bytes bytes_;
};

/// `.debug_frame` without the entries that hold one of the `unwanted` offsets. Throws Error if it is
/// malformed.
Excerpt frames_without(ByteSpan section, const std::set<uint64_t>& unwanted);

/// A line table without the sequences that hold one of the `unwanted` offsets. Throws Error likewise.
Excerpt lines_without(ByteSpan section, const std::set<uint64_t>& unwanted);

}  // namespace leapp
