#pragma once

// What validation finds, as plain data.

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "cuda/device.h"
#include "program/program.h"
#include "tensor/compare.h"
#include "validate/divergence.h"

namespace leapp {

/// From best to worst, so that std::max combines them.
enum class Outcome { kExact, kWithinTolerance, kSkipped, kFailed };

/// "exact", "within_tolerance", "skipped", "failed".
std::string_view name_of(Outcome outcome);

/// A check that needs no GPU.
struct StaticCheck {
  std::string name;                ///< such as "structure", "checksums", "code" or "cases"
  std::string detail;              ///< what it found if it passed: "3 kernels and 1 variable in 2 modules"
  std::optional<Problem> problem;  ///< set if it failed
};

/// An output, or a state's next value.
struct PortResult {
  std::string name;  ///< as full_name gives it
  PortRole role = PortRole::kOutput;
  TensorType type;
  Outcome outcome = Outcome::kSkipped;
  Comparison comparison;  ///< means nothing if skipped
  Digest digest;          ///< of the replayed value
};

struct CaseResult {
  std::string region;
  size_t index = 0;          ///< among its region's cases, from 0
  uint64_t call = 0;         ///< Case::call
  bool after_reset = false;  ///< the first case, run again after the last one and a reset
  Outcome outcome = Outcome::kSkipped;

  std::string skipped_because;     ///< a lower-case phrase, if it was skipped
  std::optional<Problem> problem;  ///< the fault or guard that failed it; its ports are then skipped
  bool faulted = false;            ///< so nothing more can run in this process
  double seconds = 0;

  std::vector<PortResult> ports;  ///< every output and state that is not pruned

  std::optional<Divergence> divergence;  ///< only for the first case that failed, if it could be located
};

/// Another program's runtime, in which the cases were replayed.
struct HostRuntime {
  std::string name;  ///< as --runtime takes it
  std::string version;
  std::string provider;
  std::string library;
};

struct Validation {
  Tolerance tolerance;
  std::optional<Device> device;     ///< unset if nothing was replayed
  std::optional<HostRuntime> host;  ///< unset for leapp's own runtime
  std::vector<StaticCheck> checks;
  std::vector<CaseResult> cases;  ///< by region; each region's last is the one after a reset

  /// The worst of the cases, or kFailed if a check failed.
  Outcome outcome() const;

  /// Why the command is to fail, with its exit code: the first failed check, or else the first failed case.
  std::optional<Problem> problem() const;
};

/// "'force'[3,1] is 0.5 where eager gave 0.25 (2 of 12 elements differ)". The port must have a difference.
std::string describe_difference(const PortResult& port);

}  // namespace leapp
