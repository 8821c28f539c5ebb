#pragma once

// Validation in an inference engine such as ONNX Runtime, which sees a model as a graph with named inputs and
// outputs.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "validate/replay.h"
#include "validate/validate.h"

namespace leapp {

/// A call that failed and left the session usable, as happens when a guard fails.
class RefusedCall : public Error {
 public:
  using Error::Error;
};

/// A model that an engine has opened.
class EngineSession {
 public:
  virtual ~EngineSession() = default;

  virtual EngineInfo runtime() const = 0;

  /// Runs the graph on a value for every input, and returns the outputs that `names` lists. Throws
  /// RefusedCall, or Error if a kernel faults.
  virtual std::map<std::string, Bytes> run(const NamedTensors& inputs,
                                           const std::vector<std::string>& names) = 0;
};

/// Opens the model in an engine, or throws Error. The context of the chosen GPU is current when it is called.
using OpenInEngine = std::function<std::unique_ptr<EngineSession>()>;

/// Does what `validate` does, except that the engine runs the whole graph once for each case, and a new
/// session takes the place of the reset. Outputs that the graph does not expose are not compared.
Validation validate_in_engine(const Program& program, const ValidateOptions& options,
                              const OpenInEngine& open);

}  // namespace leapp
