#pragma once

#include <memory>
#include <vector>

#include "cuda/context.h"
#include "program/program.h"
#include "runtime/arena.h"
#include "runtime/lowering.h"
#include "runtime/sharing.h"
#include "runtime/storage.h"

namespace leapp {

struct LoadOptions {
  int device = 0;

  /// The program's blobs refer to memory that will go away, so keep a copy of those that sessions need.
  bool copy_blobs = false;
};

/// What all sessions of a program share on one GPU: constants, and modules whose variables never change. Any
/// thread may use it. It leaves the caller's current context as it was.
class Model {
 public:
  /// `program` must pass check_program. If it has several regions they are joined into one, which is all that
  /// the rest of the runtime knows. Throws Error: ExitCode::kNoGpu if the GPU is missing, too small or of
  /// another architecture, and ExitCode::kBadInput if the code is not what the program says it is.
  explicit Model(Program program, const LoadOptions& options = {});
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  /// The joined program. It has no cases, and none of the cubins and initial bytes that sessions share.
  const Program& program() const { return program_; }
  const Region& region() const { return program_.regions.front(); }

  const Context& context() const { return context_; }
  DeviceBytes device_bytes() const { return meter_.read(); }

  /// These are for sessions, and need the context to be current.
  const RegionParts& private_parts() const { return private_parts_; }
  const RegionStorage& shared_storage() const { return *shared_; }
  MemoryMeter& meter() const { return meter_; }
  const Lowering& lowering() const { return *lowering_; }

  /// Issues the load-time operations that belong to `storage`, whose buffers have their initial bytes.
  void issue_load_operations(const RegionStorage& storage, CUstream stream) const;

 private:
  void load_shared_parts();
  void unload();
  void keep_only_private_blobs(bool copy);

  Program program_;
  Context context_;
  mutable MemoryMeter meter_;
  RegionParts private_parts_;
  std::optional<RegionStorage> shared_;
  std::unique_ptr<Lowering> lowering_;
};

}  // namespace leapp
