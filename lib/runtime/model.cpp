#include "runtime/model.h"

#include <set>
#include <utility>

#include "program/names.h"
#include "runtime/modules.h"
#include "runtime/strided_copy.h"
#include "runtime/strided_copy_image.h"

namespace leapp {
namespace {

Device suitable_device(const Program& program, int index) {
  Device device = find_device(index);
  require_architecture(program, device.architecture, device.name);
  return device;
}

void keep_or_drop(Blob& blob, bool keep, bool copy) {
  if (!keep) {
    blob = {};
  } else if (copy) {
    blob = Blob{blob.bytes()};
  }
}

}  // namespace

void require_architecture(const Program& program, uint32_t architecture, const std::string& gpu) {
  if (program.modules.empty() || runs_on(program.target.architecture, architecture)) return;
  throw architecture_error(program.target, architecture, gpu);
}

std::vector<PortRef> ports_with_role(const Program& program, PortRole role) {
  std::vector<PortRef> ports = all_ports(program);
  std::erase_if(ports, [&](PortRef port) { return port_at(program, port).role != role; });
  return ports;
}

Model::Model(Program program, const LoadOptions& options)
    : program_(std::move(program)), context_(suitable_device(program_, options.device)) {
  const CurrentContext current{context_};
  // A local, so that a failure frees it while the context is still current.
  Table<RegionId, RegionStorage> shared;
  uint64_t upload_bytes = 0;
  for (const Region& region : program_.regions) {
    Sharing sharing = divide_region(program_, region);
    shared.emplace_back(program_, region, std::move(sharing.shared), nullptr, context_.device(), meter_);
    upload_bytes += shared.back().upload_bytes();
    private_parts_.add(std::move(sharing.per_session));
  }
  Uploader uploader{upload_bytes};
  const Stream stream = make_stream();
  for (const RegionStorage& storage : shared) storage.initialise(uploader, stream.get());
  check(driver().cuStreamSynchronize(stream.get()), "copy constants to the GPU");
  keep_only_private_blobs(options.copy_blobs);
  shared_ = std::move(shared);
}

Model::~Model() {
  const CurrentContext current{context_};
  strided_copy_module_.reset();
  shared_.clear();
}

void Model::keep_only_private_blobs(bool copy) {
  std::set<ModuleId> modules;
  for (const RegionId id : program_.regions.ids()) {
    Region& region = program_.regions[id];
    const RegionParts& parts = private_parts_[id];
    const std::set<BufferId> buffers{parts.buffers.begin(), parts.buffers.end()};
    for (const BufferId buffer : region.buffers.ids()) {
      keep_or_drop(region.buffers[buffer].initial, buffers.contains(buffer), copy);
    }
    for (Operation& operation : region.operations) {
      if (auto* guard = std::get_if<Guard>(&operation.action)) keep_or_drop(guard->expected, true, copy);
    }
    region.cases.clear();
    region.observations = {};
    modules.insert(parts.modules.begin(), parts.modules.end());
  }
  for (const ModuleId id : program_.modules.ids()) {
    keep_or_drop(program_.modules[id].cubin, modules.contains(id), copy);
  }
}

CUfunction Model::strided_copy_kernel() const {
  const std::lock_guard lock{strided_copy_mutex_};
  if (!strided_copy_module_) {
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, strided_copy_image()), "load the kernel for strided copies");
    strided_copy_module_.reset(module);
  }
  return find_function(strided_copy_module_.get(), kStridedCopySymbol);
}

}  // namespace leapp
