#pragma once

// The results of validation, as plain data from which lib/report makes text, JSON and JUnit.

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "cuda/device.h"
#include "program/program.h"
#include "tensor/compare.h"
#include "validate/divergence.h"

namespace leapp {

/// The values go from best to worst, so std::max combines two outcomes.
enum class Outcome { kExact, kWithinTolerance, kSkipped, kFailed };

/// Returns "exact", "within_tolerance", "skipped", "failed".
std::string_view name_of(Outcome outcome);

/// A check that needs no GPU.
struct StaticCheck {
  std::string name;                ///< such as "structure", "checksums", "code" or "cases"
  std::string detail;              ///< if it passed, what it found: "3 kernels and 1 variable in 2 modules"
  std::optional<Problem> problem;  ///< set if it failed
};

/// How one output, or the next value of one state, compared with the recorded value.
struct PortResult {
  std::string name;  ///< the full name, as `full_name` gives it
  PortRole role = PortRole::kOutput;
  TensorType type;
  Outcome outcome = Outcome::kSkipped;
  Comparison comparison;  ///< has no meaning if the port was skipped
  Digest digest;          ///< of the replayed value
};

/// The result of replaying one case.
struct CaseResult {
  std::string region;
  size_t index = 0;          ///< the position among its region's cases, from 0
  uint64_t call = 0;         ///< Case::call
  bool after_reset = false;  ///< this is the first case, replayed after the last case and a reset
  Outcome outcome = Outcome::kSkipped;

  std::string skipped_because;     ///< a lower-case phrase, if it was skipped
  std::optional<Problem> problem;  ///< a fault or a failed guard; the ports are then skipped
  bool faulted = false;            ///< a kernel faulted, so this process cannot use the GPU again
  double seconds = 0;

  std::vector<PortResult> ports;  ///< every output and state that is not pruned

  std::optional<Divergence> divergence;  ///< where the first case that failed went wrong, if that was found
};

/// The inference engine in which the cases were replayed.
struct EngineInfo {
  std::string name;  ///< as it is given to --runtime
  std::string version;
  std::string provider;
  std::string library;
};

struct Validation {
  Tolerance tolerance;
  std::optional<Device> device;      ///< unset if nothing was replayed
  std::optional<EngineInfo> engine;  ///< unset for leapp's own runtime
  std::vector<StaticCheck> checks;
  std::vector<CaseResult> cases;  ///< region by region, each ending with the case after a reset

  /// Returns the worst outcome of any case, or kFailed if a check failed.
  Outcome outcome() const;

  /// Returns the problem that the command exits with: the first failed check, or else the first failed case.
  std::optional<Problem> problem() const;
};

/// Returns a phrase such as "'force'[3,1] is 0.5 where eager gave 0.25 (2 of 12 elements differ)". The port
/// must differ from its recorded value.
std::string describe_difference(const PortResult& port);

}  // namespace leapp
