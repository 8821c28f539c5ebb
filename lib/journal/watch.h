#pragma once

// What the recorder, recovery and the report share about watched calls.

#include "journal/reader.h"

namespace leapp::journal {

/// Describes a port's marker without its address or value, as Work::signature describes work.
std::string signature_of(const PortMarker& marker);

/// Finds the pointer at position `at` in a list that is sorted by position. Returns null if there is none.
const WatchedPointer* pointer_at(const std::vector<WatchedPointer>& pointers, uint64_t at);

/// Calls `visit` with each of the step's `places`, and then with each of its `stored` pointers.
void for_each_pointer(const WatchedStep& step, auto visit) {
  for (const WatchedPointer& pointer : step.places) visit(pointer);
  for (const WatchedPointer& pointer : step.stored) visit(pointer);
}

/// For each region, the number of its calls that were kept or watched.
std::map<std::string, uint64_t> count_calls_seen(const Journal& journal);

}  // namespace leapp::journal
