#pragma once

// Finds the pointers that one piece of work is given, and from those the allocations that it may access.

#include "recover/calls.h"

namespace leapp::recover {

/// An aligned 8-byte word that holds an address in an allocation, or just outside one.
struct Pointer {
  uint64_t at = 0;           ///< The word's offset within the bytes that hold it.
  AllocationId owner{};      ///< The allocation that the word points to.
  int64_t offset_bytes = 0;  ///< The address, relative to the start of `owner`.
};

/// Describes the word at offset `at`, which holds `address`, as a pointer into `owner`.
Pointer pointer_to(uint64_t at, uint64_t address, const journal::Allocation& owner);

/// Describes work as a CopyWork. A fill becomes an upload, and a decision a download of its flag, both with
/// no payload. Returns nothing for a launch.
std::optional<journal::CopyWork> as_transfer(const journal::Work& work);

/// Finds the words of `bytes` that point to one of `candidates`, in order of position.
std::vector<Pointer> pointers_in(const Journal& journal, const Blob& bytes,
                                 const std::vector<AllocationId>& candidates);

/// Finds the pointers in a launch's parameters, leaving out words that the kernel's code never loads.
std::vector<Pointer> pointers_of_launch(const Journal& journal, const journal::Work& work);

/// Whether the kernel may use the parameter word at offset `at` as an address. Always true for a kernel that
/// was not analysed.
bool is_root(const Kernel& kernel, uint64_t at);

/// Whether the byte at offset `at` belongs to a small parameter. A large parameter is a struct, whose unused
/// fields may hold leftovers from the stack. No small parameter has been seen to hold any.
bool is_small_parameter(const Kernel& kernel, uint64_t at);

/// Whether the parameter word at offset `at`, which looks like a pointer, surely is one. Frameworks leave
/// stale pointers in the unused parts of large parameters, and only a precise analysis can tell those from
/// real ones.
bool is_certain(const Kernel& kernel, uint64_t at);

/// Whether the step is a launch, and surely uses the pointer at offset `at` in its parameters. NVIDIA's
/// libraries are given stale bytes even as whole parameters.
bool is_sure_pointer(const Journal& journal, const journal::WatchedStep& step, uint64_t at);

/// The allocations that `roots` stand for in a launch whose parameters hold `pointers`.
Allocations owners_of(const Journal& journal, const Kernel& kernel, std::span<const Pointer> pointers,
                      const Roots& roots);

/// The allocations that can be reached by following the pointers stored in `starts`, to any depth. A pointer
/// is followed only if the evidence for it is at least `least`.
Allocations reachable_from(const Journal& journal, const Call& call, const Allocations& starts,
                           Evidence least = Evidence::kAssumed);

/// The allocations that one step may read and write.
struct AllocationAccess {
  Allocations reads;
  Allocations writes;
  Allocations certain_reads;  ///< The part of `reads` that is known, and not merely assumed for safety.
  Allocations dereferenced;   ///< The allocations from which the step may load pointers.
};

/// Finds what a launch may access, given the `pointers` in its parameters. Pointers stored in memory are
/// followed to the targets that `call` lists for them.
AllocationAccess access_of(const Journal& journal, const Call& call, const journal::LaunchWork& launch,
                           std::span<const Pointer> pointers);

/// Compares each kernel's analysis with what the kernel was seen to write. An analysis that ruled out such a
/// write is wrong, so the kernel is marked in `journal` as not analysed. Returns a warning for each such
/// kernel.
std::vector<Note> withdraw_wrong_analyses(Journal& journal, const RegionCalls& region);

}  // namespace leapp::recover
