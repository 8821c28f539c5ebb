#pragma once

// Export splits some buffers and joins others, but keeps the operations' numbers. Laying a model's operation
// beside its trace's shows which buffer has taken the place of which.

#include <map>

#include "program/program.h"

namespace leapp {

/// The numbers of the first and the last operation in which one buffer stands for another.
struct Stretch {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
};

/// By the number of a model's buffer, and then by that of a trace's. A buffer that only ever stands for
/// itself is left out.
using Substitutes = std::map<uint32_t, std::map<uint32_t, Stretch>>;

Substitutes find_substitutes(const Region& exported, const Region& traced);

/// The trace's observations, with what was seen of each buffer given to those that took its place.
Blob observations_for(const Region& exported, const Region& traced);

}  // namespace leapp
