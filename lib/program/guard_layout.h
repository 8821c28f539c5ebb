#pragma once

// What the kernel of a lowered guard takes and gives. NVRTC reads this file too, so it includes nothing.

namespace leapp {

constexpr const char* kCompareSymbol = "leapp_compare";

/// A guard's bytes are compared, and shown, in words of this size. The last may be shorter.
constexpr unsigned long long kGuardWordBytes = 8;

/// The source side of a guard's pattern.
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

/// The first word that differs. All of it is zero before the comparison, and after one that found none.
struct GuardVerdict {
  unsigned long long remaining_bytes;  ///< from the start of that word to the end of the watched bytes
  unsigned long long offset;
  unsigned long long found;
  unsigned long long expected;
  unsigned long long finished_threads;  ///< the kernel's own
};

}  // namespace leapp
