#pragma once

#include <chrono>
#include <string>

#include "validate/divergence.h"

namespace leapp {

struct ProofOptions {
  int device = 0;

  /// For each region: loading it, and all its replays.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};
};

enum class ProofOutcome {
  kExact,      ///< every case matched bit for bit
  kTolerated,  ///< within the default tolerance, for a reason that eager shares
  kDiffers,    ///< any other difference
  kFailed,     ///< replay faulted, crashed, hung or could not be set up
};

struct RegionProof {
  ProofOutcome outcome = ProofOutcome::kExact;

  /// A lower-case phrase, empty when exact. For a difference it gives the first differing call, the port, the
  /// index and both values. For a tolerated one it starts with the reason.
  std::string detail;

  std::optional<Divergence> divergence;  ///< where a proof that does not hold went wrong, if that was found

  /// It holds, but only while scratch and outputs start as zeros: the program relies on new memory.
  bool needs_clean_memory = false;

  bool holds() const { return outcome == ProofOutcome::kExact || outcome == ProofOutcome::kTolerated; }
};

/// The name of a kernel of the region that adds floats atomically, and so may round differently in each run.
std::optional<std::string> find_atomic_kernel(const Program& program, const Region& region);

/// Replays every case of each region in a child process, and so at new addresses, with state carried; then
/// resets and replays the first again. A difference is tolerated only if it is within the default tolerance,
/// and either a kernel adds floats atomically or replay itself varies from run to run.
///
/// Throws Error only for a GPU that cannot be used. This process must have one thread, and must not have
/// initialised CUDA.
Table<RegionId, RegionProof> prove(const Program& program, const ProofOptions& options = {});

}  // namespace leapp
