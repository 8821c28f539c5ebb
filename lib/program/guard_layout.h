#pragma once

// The arguments and the result of the kernel that compares a lowered guard's bytes. NVRTC compiles this file
// too, so it includes nothing.

namespace leapp {

constexpr const char* kCompareSymbol = "leapp_compare";

/// A guard's bytes are compared, and shown, in words of this size. The last may be shorter.
constexpr unsigned long long kGuardWordBytes = 8;

/// Where the guarded bytes lie: the source side of the guard's Pattern, in a form that a kernel can take.
struct GuardShape {
  static constexpr unsigned int kMaxLoops = 32;

  struct Loop {
    unsigned long long count;
    long long stride_bytes;
  };

  unsigned long long size_bytes;
  unsigned long long run_bytes;
  unsigned long long loop_count;
  Loop loops[kMaxLoops];  ///< innermost first
};

/// Describes the first word that differs. Every member is zero before the comparison, and is zero afterwards
/// if no word differs.
struct GuardVerdict {
  unsigned long long remaining_bytes;  ///< from the start of that word to the end of the guarded bytes
  unsigned long long offset;
  unsigned long long found;
  unsigned long long expected;
  unsigned long long finished_threads;  ///< a counter that only the kernel uses
};

}  // namespace leapp
