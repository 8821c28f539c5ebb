#pragma once

#include <map>
#include <vector>

#include "runtime/session.h"

namespace leapp {

/// Runs a session's calls on values in host memory.
class HostCall {
 public:
  /// Both must outlive this.
  HostCall(const Program& program, Session& session);

  /// `inputs` has a pointer for each of the session's inputs. It returns when the call has finished.
  void run(std::span<const void* const> inputs);

  /// The same with a case's inputs, for a session of that case's region. The tensors pass through device
  /// memory, so that what is checked is the call that binds them in place. The outputs start filled with
  /// `background`; bytes that no operation writes were zeros in the traced program.
  void run(const Case& values, uint8_t background = 0);

  /// The two ends of a call in slow motion, between which the caller issues the operations.
  void begin_slowly(const Case& values);
  void end_slowly();

  void set_state(PortRef port, const Blob& value);

  /// An output of the last call, or the state that it left. The port is not pruned.
  Bytes value(PortRef port);

 private:
  size_t state_index(PortRef port) const;

  const Program& program_;
  Session& session_;
  std::map<PortRef, Bytes> outputs_;
  std::vector<void*> output_pointers_;
};

}  // namespace leapp
