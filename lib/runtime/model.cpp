#include "runtime/model.h"

#include <future>
#include <set>
#include <utility>

#include "program/names.h"
#include "runtime/compile_ptx.h"
#include "runtime/modules.h"
#include "runtime/portability.h"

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

std::vector<PortRef> ports_with_role(const Program& program, PortRole role) {
  std::vector<PortRef> ports = all_ports(program);
  std::erase_if(ports, [&](PortRef port) { return port_at(program, port).role != role; });
  return ports;
}

Model::Model(Program program, const LoadOptions& options)
    : program_(std::move(program)), context_(suitable_device(program_, options.device)) {
  const CurrentContext current{context_};
  const RelaxedCapture relaxed;
  try {
    compile_for(context_.device(), program_);
    load_shared_parts();
    keep_only_private_blobs(options.copy_blobs);
  } catch (...) {
    unload();  // while the context is still current
    throw;
  }
}

Model::~Model() {
  const CurrentContext current{context_};
  const RelaxedCapture relaxed;
  unload();
}

void Model::unload() {
  lowering_.reset();
  shared_.clear();
}

void Model::load_shared_parts() {
  uint64_t upload_bytes = 0;
  for (const Region& region : program_.regions) {
    Sharing sharing = divide_region(program_, region);
    shared_.emplace_back(program_, region, std::move(sharing.shared), nullptr, meter_);
    upload_bytes += shared_.back().upload_bytes();
    private_parts_.add(std::move(sharing.per_session));
  }
  const Stream stream = make_stream();
  std::optional<Uploader> uploader;
  // Constants stream in while the modules load. A few bytes are not worth a thread.
  constexpr uint64_t kBytesWorthAThread = uint64_t{256} << 10;
  auto streaming =
      std::async(upload_bytes < kBytesWorthAThread ? std::launch::deferred : std::launch::async, [&] {
        const CurrentContext current{context_};
        const RelaxedCapture relaxed;
        uploader.emplace(upload_bytes);
        for (const RegionStorage& storage : shared_) storage.upload_plain(*uploader, stream.get());
      });
  lowering_ = std::make_unique<Lowering>(context_.device());
  for (RegionStorage& storage : shared_) storage.load_code(program_, context_.device());
  streaming.get();
  for (const RegionStorage& storage : shared_) {
    storage.upload_linked(*uploader, stream.get());
    issue_load_operations(storage, stream.get());
  }
  check(driver().cuStreamSynchronize(stream.get()), "prepare the constants on the GPU");
  for (RegionStorage& storage : shared_) storage.end_loading();
}

void Model::issue_load_operations(const RegionStorage& storage, CUstream stream) const {
  for (const OperationId id : storage.parts().load_operations) {
    const Operation& operation = storage.region().operations[id];
    const CUresult result = issue_work(lowering_->lower(program_, operation, storage), stream);
    if (result != CUDA_SUCCESS) check_work(result, describe(program_, operation));
  }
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

}  // namespace leapp
