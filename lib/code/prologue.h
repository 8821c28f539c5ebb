#pragma once

// A kernel's prologue is the code that its threads run before they use any memory that another kernel could
// use. It loads parameters and computes addresses, which for a small kernel is much of its time, and it can
// run while the previous kernel still does.

#include <optional>
#include <set>
#include <vector>

#include "code/sm90.h"

namespace leapp {

/// Returns a kernel's code that lets the next kernel start at once, and waits on every path out of its
/// prologue. Returns nothing if the code is not laid out as the compiler always does. No instruction changes
/// its position, except that some make way for a jump to a detour behind the kernel. Those at the `pinned`
/// positions stay where they are.
std::optional<std::vector<sm90::Instruction>> wait_after_prologue(std::vector<sm90::Instruction> code,
                                                                  const std::set<size_t>& pinned);

}  // namespace leapp
