#pragma once

#include <map>
#include <vector>

#include "runtime/session.h"

namespace leapp {

/// Runs calls of a session on values that are in host memory, and keeps the outputs of the latest call.
class CaseRunner {
 public:
  /// The session must outlive this object.
  explicit CaseRunner(Session& session);

  /// Runs one call, and waits for it. `inputs` has a pointer for each of the session's inputs.
  void run(std::span<const void* const> inputs);

  /// Runs one call on the inputs of a case. The tensors pass through device memory, so this exercises the
  /// path that binds them in place. Each byte of the outputs starts as `background`. In the traced program, a
  /// byte that no operation wrote was zero.
  void run(const Case& values, uint8_t background = 0);

  /// These begin and end a call whose operations the caller issues one at a time.
  void begin_stepwise(const Case& values);
  void end_stepwise();

  void set_state(PortId port, const Blob& value);

  /// Returns an output of the latest call, or the state that the call left. The port must not be pruned.
  Bytes value(PortId port);

 private:
  Session& session_;
  std::map<PortId, Bytes> outputs_;
  std::vector<void*> output_pointers_;
};

}  // namespace leapp
