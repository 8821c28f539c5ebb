#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/guard_failure.h"
#include "runtime/model.h"
#include "runtime/schedule.h"

namespace leapp {

struct SessionOptions {
  std::optional<RegionId> region;  ///< run only this one; otherwise all of them, in order
  bool serial = false;             ///< start with the schedule kInOrder
};

/// One running copy of a model: its state, and every other buffer that a call changes.
///
/// It serves one thread at a time, and leaves that thread's current context as it was. Its work runs in the
/// order in which it was asked for, whichever streams it was given. Device and pinned memory is read and
/// written in stream order; pageable memory is finished with on return. Every function throws Error, with
/// ExitCode::kDiffers if a kernel has faulted.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model, const SessionOptions& options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Waits for its work.
  ~Session();

  /// The ports of its regions, in order, pruned ones included. Indices below are positions in these.
  const std::vector<PortRef>& inputs() const;
  const std::vector<PortRef>& outputs() const;
  const std::vector<PortRef>& states() const;

  const Model& model() const { return *model_; }

  const Schedule& schedule() const;
  void set_schedule(const Schedule& schedule);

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

  /// A call in slow motion: `begin_call`, then `issue` for each operation in the program's order, then
  /// `end_call`, all on one stream. What ran at load is not run again. Issuing a guard waits for it, and a
  /// GuardFailure ends the call as in `run`.
  void begin_call(std::span<const void* const> inputs, CUstream stream);
  void issue(RegionId region, OperationId operation, CUstream stream);
  void end_call(std::span<void* const> outputs, CUstream stream);

  /// What a buffer holds once all work so far is done, that of a call in slow motion on `stream` included.
  Bytes read_buffer(RegionId region, BufferId buffer, CUstream stream);

  /// Sets a buffer that is not a constant to zeros or another byte, between calls.
  void clear_buffer(RegionId region, BufferId buffer, CUstream stream, uint8_t value = 0);

 private:
  struct Parts;

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace leapp
