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
  /// Loads the modules and allocates the buffers. What `shared` holds can be looked up here too, so that must
  /// outlive this, as must `region` and `meter`.
  RegionStorage(const Program& program, const Region& region, RegionParts selection,
                const RegionStorage* shared, const Device& device, MemoryMeter& meter);

  /// What `initialise` uploads.
  uint64_t upload_bytes() const;

  /// Gives each of its own buffers its initial bytes.
  void initialise(Uploader& uploader, CUstream stream) const;

  CUdeviceptr address(const Address& address) const;
  CUfunction function(KernelId kernel) const { return functions_[kernel]; }

 private:
  void find_functions(const Program& program, const Device& device);
  void place_buffers(MemoryMeter& meter);

  const Region* region_;
  RegionParts selection_;
  std::map<ModuleId, LoadedModule> modules_;
  std::unique_ptr<Arena> arena_;
  Table<KernelId, CUfunction> functions_;
  Table<BufferId, CUdeviceptr> addresses_;
};

}  // namespace leapp
