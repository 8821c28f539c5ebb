#pragma once

// The proof is the check that `trace` makes before it writes anything: the recovered program is replayed on
// the recorded inputs, and must give the recorded results.

#include <chrono>
#include <string>

#include "validate/divergence.h"

namespace leapp {

struct ProofOptions {
  int device = 0;

  /// The time allowed for loading one region and for all its replays.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};

  /// Whether an experiment may use made-up inputs as well as the traced ones. The proof itself never does.
  bool far_inputs = true;
};

enum class ProofOutcome {
  kExact,      ///< every case matched bit for bit
  kTolerated,  ///< within the default tolerance, where floats are added atomically or replay itself varies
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

  bool holds() const { return outcome == ProofOutcome::kExact || outcome == ProofOutcome::kTolerated; }
};

/// Returns the name of a kernel of the region that adds floats atomically, if there is one. Such a kernel may
/// round differently in each run.
std::optional<std::string> find_atomic_kernel(const Program& program, const Region& region);

/// Replays every case of each region, carrying the state, and then resets and replays the first case again.
/// It does so in a child process, and therefore at new addresses. A difference is tolerated only if it is
/// within the default tolerance, and either a kernel adds floats atomically or replay varies from run to run.
///
/// Throws Error only if the GPU cannot be used. This process must have one thread, and must not have
/// initialised CUDA.
Table<RegionId, RegionProof> prove(const Program& program, const ProofOptions& options = {});

}  // namespace leapp
