#pragma once

#include "recover/calls.h"

namespace leapp::recover {

/// An aligned word that holds an address in, or beside, an allocation.
struct Pointer {
  uint64_t at = 0;
  AllocationId owner{};
  int64_t offset_bytes = 0;
};

/// The words of `bytes` that point to one of `candidates`, by position.
std::vector<Pointer> pointers_in(const Journal& journal, const Blob& bytes,
                                 const std::vector<AllocationId>& candidates);

/// The same for a launch's parameters, without words that its code never loads.
std::vector<Pointer> pointers_of_launch(const Journal& journal, const journal::Work& work);

/// Whether the kernel may take an address from the word at this offset. True if it was not analysed.
bool is_root(const Kernel& kernel, uint64_t at);

/// Whether the byte at this offset is in a parameter too small to hold leftovers that the code may load.
bool is_small_parameter(const Kernel& kernel, uint64_t at);

/// Whether a word that looks like a pointer surely is one. Frameworks leave stale pointers in the unused
/// parts of large parameters, which only a close analysis can tell from real ones.
bool is_certain(const Kernel& kernel, uint64_t at);

/// What one piece of work may do, by allocation.
struct Touch {
  Allocations reads;
  Allocations writes;
  Allocations certain_reads;  ///< those of `reads` that are not there merely for want of knowledge
  Allocations dereferenced;   ///< those from which it may load pointers
};

/// For a launch with these pointers in its parameters.
Touch touch_of(const Journal& journal, const Call& call, const journal::LaunchWork& launch,
               std::span<const Pointer> pointers);

/// Holds each analysis against what its kernel was seen to write. One that ruled out such a write is wrong,
/// and is withdrawn. Gives a warning for each.
std::vector<Note> cross_check(Journal& journal, const RegionCalls& region);

}  // namespace leapp::recover
