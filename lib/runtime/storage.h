#pragma once

#include <map>
#include <memory>

#include "cuda/device.h"
#include "program/program.h"
#include "runtime/arena.h"
#include "runtime/sharing.h"
#include "runtime/uploader.h"

namespace leapp {

/// A selection of one region's buffers and modules, on the GPU. Its context must be current whenever it is
/// made, initialised or destroyed.
class RegionStorage {
 public:
  /// Allocates the buffers. What `shared` holds can be looked up here too, so that must outlive this, as must
  /// `region` and `meter`.
  RegionStorage(const Program& program, const Region& region, RegionParts selection,
                const RegionStorage* shared, MemoryMeter& meter);

  /// Loads the modules, which hold the variables. Meanwhile another thread may run `upload_plain`.
  void load_code(const Program& program, const Device& device);

  /// The next two upload this much together.
  uint64_t upload_bytes() const;

  /// These give each of its own buffers its initial bytes: first those that need no module, then the rest.
  void upload_plain(Uploader& uploader, CUstream stream) const;
  void upload_linked(Uploader& uploader, CUstream stream) const;

  /// Frees what only the load-time operations use. They must have finished, and cannot be run again.
  void end_loading() { load_arena_.reset(); }

  const Region& region() const { return *region_; }
  const RegionParts& parts() const { return selection_; }
  CUdeviceptr address(const Address& address) const;
  bool is_condition(BufferId id) const { return region_->buffers[id].kind == BufferKind::kCondition; }
  CUfunction function(KernelId kernel) const { return functions_[kernel].handle; }
  bool waits_first(KernelId kernel) const { return functions_[kernel].waits_first; }

 private:
  struct Function {
    CUfunction handle = nullptr;
    bool waits_first = false;
  };

  std::unique_ptr<Arena> place(const std::vector<BufferId>& buffers, MemoryMeter& meter);
  void upload(bool linked, Uploader& uploader, CUstream stream) const;

  const Region* region_;
  RegionParts selection_;
  std::map<ModuleId, LoadedModule> modules_;
  Table<KernelId, Function> functions_;
  Table<BufferId, CUdeviceptr> addresses_;
  std::unique_ptr<Arena> arena_;
  std::unique_ptr<Arena> load_arena_;
};

}  // namespace leapp
