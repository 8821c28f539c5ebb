#pragma once

// Where each byte of a value lies, as it is followed back through views and copies.

#include "journal/events.h"

namespace leapp::recover {

/// Adjacent bytes.
struct Run {
  journal::Place start;
  uint64_t size_bytes = 0;
};

/// In the order of the dense value.
using Runs = std::vector<Run>;

Runs runs_of(const journal::PortMarker& marker);

struct Moved {
  Runs runs;
  uint64_t size_bytes = 0;  ///< how many of their bytes the transfer wrote
};

/// Where the same bytes lay before a transfer. Those that it did not write stay where they are.
Moved before_transfer(const Runs& runs, const journal::Place& source, const journal::Place& target,
                      const Pattern& pattern);

/// Part or all of a dense value, in any order that strides can give.
struct Selection {
  int64_t offset_bytes = 0;
  Pattern gather;

  bool operator==(const Selection&) const = default;
};

/// The view of a port's dense value that the runs hold, if all of them are the port's bytes and form one.
std::optional<Selection> view_within(const Runs& runs, const journal::PortMarker& marker);

Blob gathered(const Blob& value, const Selection& view);

}  // namespace leapp::recover
