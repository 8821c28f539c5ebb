#pragma once

#include "validate/proof.h"

namespace leapp {

/// A state port that may not matter.
struct Suspect {
  PortId port{};

  /// For each case, other bytes to start it from. They must be ones that the program really had: made-up ones
  /// can hang a kernel that expects a cleared lock.
  std::vector<Blob> others;
};

/// Replays each case of the program's one region with a suspect's bytes swapped for its others, and gives the
/// suspects that moved an output, a state that is no suspect, or a suspect found so. That proves state; a
/// suspect that moved nothing may be state all the same. It runs in a child process, as `prove` does, and
/// gives no list if that faults, crashes or hangs.
std::optional<std::vector<PortId>> find_influential(const Program& program,
                                                    const std::vector<Suspect>& suspects,
                                                    const ProofOptions& options);

}  // namespace leapp
