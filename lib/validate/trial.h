#pragma once

#include <map>

#include "validate/proof.h"

namespace leapp {

/// For each state port under trial, other bytes to start each case from. The bytes must be ones that the
/// program really had, since made-up bytes can hang a kernel that expects a cleared lock.
using AlternativeStates = std::map<PortId, std::vector<Blob>>;

/// Finds which of the ports in `alternatives` affect the results of the program's only region. Replays each
/// of the last few cases with a port's own bytes and with its alternative, and compares the results: the
/// outputs, the states that are not under trial, and the ports already found to affect a result. A result
/// that varies by itself counts only if it moves beyond its spread.
///
/// A port that is returned is surely state. A port that changed nothing may be state all the same. The
/// replays run in a child process, as those of `prove` do. Returns std::nullopt if the child faults, crashes
/// or hangs.
std::optional<std::vector<PortId>> find_influential(const Program& program,
                                                    const AlternativeStates& alternatives,
                                                    const ProofOptions& options);

}  // namespace leapp
