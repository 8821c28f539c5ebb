#pragma once

// The exact part of the proof for a program that does not repeat itself. Given the same code, arguments and
// input bytes, whatever an order-dependent launch computes is a result that eager could have had. So replay
// checks that such a launch finds eager's bytes in its buffers, puts eager's results in the place of its own,
// and goes on. Every other launch must then give eager's results bit for bit.

#include <span>

#include "program/eager_calls.h"
#include "validate/proof.h"

namespace leapp {

/// The counts are of runs, so a launch counts once for each trip and each case.
struct LaunchProof {
  uint64_t by_inputs = 0;    ///< gave one of several possible results from eager's inputs
  uint64_t bit_for_bit = 0;  ///< gave eager's results
  uint64_t in_graphs = 0;    ///< could not be checked, because they ran in the program's own graphs
  uint64_t unchecked = 0;    ///< could not be checked, because eager's values could not be had

  /// The number of a launch that steadily gave other results than eager's, from eager's inputs.
  std::optional<uint32_t> differing;
  uint64_t differing_call = 0;
};

/// Runs as an experiment; see experiment.h. `program` has one region. Returns nothing if the replay failed.
std::optional<LaunchProof> prove_launches(const Program& program, std::span<const EagerCall> calls,
                                          const ProofOptions& options);

/// Says in a sentence what was checked, and how.
std::string describe(const LaunchProof& proof);

}  // namespace leapp
