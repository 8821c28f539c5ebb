#pragma once

// The proof is the check that `trace` makes before it writes anything: the recovered program is replayed on
// the recorded inputs, and must give the recorded results.

#include <chrono>
#include <string>

#include "validate/locate.h"

namespace leapp {

struct ProofOptions {
  int device = 0;

  /// The time allowed for loading one region and for all its replays.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};

  /// Whether an experiment may use made-up inputs as well as the traced ones. The proof itself never does.
  bool far_inputs = true;
  /// For a region with a loop, the time allowed for replaying the traced calls once it has been loaded.
  unsigned loop_limit_s = 60;
};

enum class ProofOutcome {
  kExact,      ///< every case matched bit for bit
  kTolerated,  ///< within the ports' tolerances, for a reason that `prove` accepts
  kDiffers,    ///< the results differ in any other way
  kFailed,     ///< replay faulted, crashed, hung or could not be set up
};

struct RegionProof {
  ProofOutcome outcome = ProofOutcome::kExact;

  /// A lower-case phrase, which is empty if the outcome is exact. For a difference it gives the first call
  /// that differs, the port, the index and both values. For a tolerated difference it starts with the reason.
  std::string detail;

  std::optional<Divergence> divergence;  ///< where replay went wrong, if it did and the place was found

  /// The proof holds only while scratch buffers and outputs start as zeros; see passes/clean_memory.h.
  bool needs_clean_memory = false;

  bool in_first_call = false;  ///< the results differ already in the first case

  std::optional<Symptom> symptom;  ///< what `locate_failure` looks for

  bool holds() const { return outcome == ProofOutcome::kExact || outcome == ProofOutcome::kTolerated; }
};

/// Replays every case of each region, carrying the state, and then resets and replays the first case again.
/// It does so in a child process, and therefore at new addresses. A difference is tolerated only if it is
/// within its port's tolerance, and has a reason: the user chose that tolerance, the port is order-dependent,
/// or replay varies from run to run. Every other port must match bit for bit.
///
/// Throws Error only if the GPU cannot be used. This process must have one thread, and must not have
/// initialised CUDA.
Table<RegionId, RegionProof> prove(const Program& program, const ProofOptions& options = {});

/// Sets the `divergence` of a proof that failed, which may take much longer than the proof did. The same
/// holds for this process.
void locate_failure(const Program& program, RegionId id, const ProofOptions& options, RegionProof& proof);

}  // namespace leapp
