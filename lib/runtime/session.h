#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/guards.h"
#include "runtime/model.h"
#include "runtime/schedule.h"
#include "runtime/stepwise_control.h"

namespace leapp {

/// One running copy of a model: its state, and every other buffer that a call changes.
///
/// It serves one thread at a time, and leaves that thread's current context as it was. Its work runs in the
/// order in which it was asked for, whichever streams it was given. Device and pinned memory is read and
/// written in stream order; pageable memory is finished with on return. Every function throws Error, with
/// ExitCode::kDiffers if a kernel has faulted.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model, const Schedule& schedule = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Waits for its work.
  ~Session();

  /// The model's ports, in order, pruned ones included. Indices below are positions in these.
  const std::vector<PortId>& inputs() const;
  const std::vector<PortId>& outputs() const;
  const std::vector<PortId>& states() const;
  size_t state_index(PortId port) const;  ///< the port's position in `states`

  const Model& model() const { return *model_; }

  const Schedule& schedule() const;
  void set_schedule(const Schedule& schedule);

  /// Without events, a captured call may be in the body of a conditional node, and the caller must order its
  /// graph's launches with the session's other work.
  void set_capture_events(bool enabled);

  /// A stream of its own, for callers that have none.
  CUstream stream() const;

  /// Runs one call as one CUDA graph. There is a pointer for each port; that of a pruned or empty one is
  /// ignored. The graph is built by the first call, and again for each new set of ports that it
  /// can bind in place. On a stream that is being captured, the call joins that graph instead.
  ///
  /// With guards there is a graph for each stretch between them, and it waits for the last guard. If one
  /// fails it throws GuardFailure, with no output written and the session as it was.
  void run(std::span<const void* const> inputs, std::span<void* const> outputs, CUstream stream);

  /// Builds the graph that `run` would use for these pointers, and runs nothing.
  void prepare(std::span<const void* const> inputs, std::span<void* const> outputs);

  /// Waits until all its work is done.
  void wait();

  /// Copy the value that the next call starts from. They do nothing for a pruned state.
  void get_state(size_t index, std::span<std::byte> value, CUstream stream);
  void set_state(size_t index, ByteSpan value, CUstream stream);

  /// Restores state and every persistent buffer.
  void reset(CUstream stream);

  /// A call that runs one operation at a time: `begin_call`, then `issue` for each operation of the call
  /// block in order, then `end_call`, all on one stream. Issuing a guard waits for it, and a GuardFailure
  /// ends the call as in `run`. Issuing a loop or a branch issues all that it runs, and waits at each flag.
  void begin_call(std::span<const void* const> inputs, CUstream stream);
  void issue(OperationId id, CUstream stream);
  void end_call(std::span<void* const> outputs, CUstream stream);

  /// These serve experiments in such a call. `follow` takes the place of every `issue`: it calls `visit` with
  /// each operation that the call runs, apart from loops and branches themselves, and `visit` must issue that
  /// operation. It returns false as soon as `visit` does. Every operation is one of `model().region()`.
  bool follow(CUstream stream, const IssueOperation& visit);
  void issue(const Operation& operation, CUstream stream);
  void issue(const DriverLaunch& launch, CUstream stream);
  const DriverLaunch& launch_of(const Operation& operation) const;
  CUdeviceptr address_of_buffer(BufferId buffer) const;

  /// What a buffer holds once all work so far is done, including what was issued on `stream`.
  Bytes read_buffer(BufferId buffer, CUstream stream);

  /// Gives a buffer that is not a constant other contents, of its own size.
  void write_buffer(BufferId buffer, ByteSpan bytes, CUstream stream);

  /// Sets a buffer that is not a constant to zeros or another byte, between calls.
  void clear_buffer(BufferId buffer, CUstream stream, uint8_t value = 0);

 private:
  struct Parts;

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Parts> parts_;
};

/// Times the session under several schedules, leaves it with the fastest, and resets it. Calls alternate
/// between the tensors given and copies of them, as the tensors of a deployment change from call to call.
/// Only values that the caller gave are used: others can make a kernel fault or hang.
Schedule tune(Session& session, std::span<const void* const> inputs, std::span<void* const> outputs,
              CUstream stream);

}  // namespace leapp
