#pragma once

// Where a kernel may store pointers. The analysis in lib/code finds this out, and recovery uses it to decide
// which buffers each launch may read and write. Those lists are all that later stages need, so it is no part
// of a Program and is in no file.

#include <vector>

#include "program/kernel.h"

namespace leapp {

/// Some stores of one kernel to global memory. The analysis cannot tell a pointer from an integer, so this
/// lists every stored value that is a pointer if the parameter or the memory that it came from holds one.
struct PointerStore {
  Access places;  ///< the memory that is stored to

  /// A direct root stands for an address within the root's buffer. An indirect root stands for any value that
  /// is loaded from the root's buffer, or from a buffer that pointers stored there lead to.
  Access values;

  /// The values were followed through registers, and are stored as whole 8-byte words. If not, they are often
  /// only data that shared a register, the stack or shared memory with an address.
  bool exact = false;

  bool operator==(const PointerStore&) const = default;
};

/// The stores of each kernel. A kernel that was not analysed has an empty list, which then means nothing.
using PointerStores = Table<KernelId, std::vector<PointerStore>>;

}  // namespace leapp
