#include "runtime/model.h"

#include <future>
#include <utility>

#include "program/join.h"
#include "program/traversal.h"
#include "runtime/conditional_nodes.h"
#include "runtime/modules.h"
#include "runtime/portability.h"

namespace leapp {
namespace {

Device suitable_device(const Program& program, int index) {
  Device device = find_device(index);
  require_architecture(program, device.architecture, device.name);
  require_driver(program, device);
  require_conditional_nodes(program.regions.front(), device);
  return device;
}

/// Sessions get this many bytes from memory rather than from the model's file, which may have been rewritten
/// by the time that a session is made or reset. Blobs beyond it are read and checked again each time.
constexpr uint64_t kMaxCopiedBytes = uint64_t{64} << 20;

}  // namespace

Model::Model(Program program, const LoadOptions& options)
    : program_(join_regions(std::move(program))), context_(suitable_device(program_, options.device)) {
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
  shared_.reset();
}

void Model::load_shared_parts() {
  Sharing sharing = divide_region(program_, region());
  private_parts_ = std::move(sharing.per_session);
  shared_.emplace(program_, region(), std::move(sharing.shared), nullptr, meter_);
  const uint64_t upload_bytes = shared_->upload_bytes();
  const Stream stream = make_stream();
  std::optional<Uploader> uploader;
  // Constants stream in while the modules load. A few bytes are not worth a thread.
  constexpr uint64_t kBytesWorthAThread = uint64_t{256} << 10;
  auto streaming =
      std::async(upload_bytes < kBytesWorthAThread ? std::launch::deferred : std::launch::async, [&] {
        const CurrentContext current{context_};
        const RelaxedCapture relaxed;
        uploader.emplace(upload_bytes);
        shared_->upload_plain(*uploader, stream.get());
      });
  lowering_ = std::make_unique<Lowering>(context_.device(), program_, region());
  shared_->load_code(program_, context_.device());
  streaming.get();
  shared_->upload_linked(*uploader, stream.get());
  issue_load_operations(*shared_, stream.get());
  check(driver().cuStreamSynchronize(stream.get()), "prepare the constants on the GPU");
  shared_->end_loading();
}

void Model::issue_load_operations(const RegionStorage& storage, CUstream stream) const {
  for (const OperationId id : storage.parts().load_operations) {
    const Operation& operation = region().load.operations[id];
    const CUresult result = issue_launch(lowering_->lower(program_, operation, storage), stream);
    if (result != CUDA_SUCCESS) check_launched(result, describe(program_, operation));
  }
}

void Model::keep_only_private_blobs(bool copy) {
  uint64_t allowance_bytes = copy ? UINT64_MAX : kMaxCopiedBytes;
  const auto keep_or_drop = [&](Blob& blob, bool keep) {
    if (!keep) {
      blob = {};
    } else if (blob.size() <= allowance_bytes) {
      allowance_bytes -= blob.size();
      blob = Blob{blob.bytes()};
    }
  };
  Region& region = program_.regions.front();
  for_each_operand<Blob>(region, [&](Blob& blob) { keep_or_drop(blob, true); });
  for (const BufferId id : region.buffers.ids())
    keep_or_drop(region.buffers[id].initial, std::ranges::binary_search(private_parts_.buffers, id));
  for (const ModuleId id : program_.modules.ids())
    keep_or_drop(program_.modules[id].cubin, std::ranges::binary_search(private_parts_.modules, id));
  region.cases.clear();
  region.observations = {};
}

}  // namespace leapp
