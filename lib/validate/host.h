#pragma once

// Validation in another program's runtime, which sees a model as a graph with named inputs and outputs.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "validate/replay.h"
#include "validate/validate.h"

namespace leapp {

/// A call that failed, after which the session can go on. A guard does that.
class RefusedCall : public Error {
 public:
  using Error::Error;
};

/// A model that a host has opened.
class HostSession {
 public:
  virtual ~HostSession() = default;

  virtual HostRuntime runtime() const = 0;

  /// Takes every input, and gives the outputs that are named. Throws RefusedCall, or Error for a fault.
  virtual std::map<std::string, Bytes> run(const NamedTensors& inputs,
                                           const std::vector<std::string>& names) = 0;
};

/// Throws Error if the host refuses the model. The chosen GPU's context is current meanwhile.
using OpenInHost = std::function<std::unique_ptr<HostSession>()>;

/// As `validate`, but the host runs the whole graph once for each case, and a new session stands for the
/// reset. Outputs that the graph does not expose are left out.
Validation validate_in_host(const Program& program, const ValidateOptions& options, const OpenInHost& open);

}  // namespace leapp
