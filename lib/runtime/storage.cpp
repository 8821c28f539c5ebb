#include "runtime/storage.h"

#include <utility>

#include "runtime/modules.h"

namespace leapp {
namespace {

/// The arena is cleared in one go, but a variable's zeros have to be uploaded over what its cubin gave it.
uint64_t uploaded_size(const Buffer& buffer) {
  return buffer.global ? buffer.size_bytes : buffer.initial.size();
}

}  // namespace

RegionStorage::RegionStorage(const Program& program, const Region& region, RegionParts selection,
                             const RegionStorage* shared, const Device& device, MemoryMeter& meter)
    : region_(&region), selection_(std::move(selection)) {
  if (shared != nullptr) {
    functions_ = shared->functions_;
    addresses_ = shared->addresses_;
  }
  functions_.resize(program.kernels.size());
  addresses_.resize(region.buffers.size());
  for (const ModuleId id : selection_.modules) {
    modules_.emplace(id, load_module(program.modules[id], program.target, device));
  }
  find_functions(program, device);
  place_buffers(meter);
}

void RegionStorage::find_functions(const Program& program, const Device& device) {
  for (const Operation& operation : region_->operations) {
    const auto* launch = std::get_if<Launch>(&operation.action);
    if (launch == nullptr) continue;
    const Kernel& kernel = program.kernels[launch->kernel];
    const auto module = modules_.find(kernel.module);
    if (module == modules_.end()) continue;
    CUfunction& function = functions_[launch->kernel];
    if (function == nullptr) function = find_function(module->second.get(), kernel.symbol);
    allow_shape(function, launch->shape, device);
  }
}

void RegionStorage::place_buffers(MemoryMeter& meter) {
  ArenaLayout layout;
  std::vector<std::pair<BufferId, uint64_t>> offsets;
  for (const BufferId id : selection_.buffers) {
    const Buffer& buffer = region_->buffers[id];
    if (buffer.global) {
      addresses_[id] = find_variable(modules_.at(buffer.global->module).get(), buffer);
    } else {
      offsets.emplace_back(id, layout.place(buffer.size_bytes));
    }
  }
  arena_ = std::make_unique<Arena>(layout, meter);
  for (const auto& [id, offset] : offsets) addresses_[id] = arena_->at(offset);
}

uint64_t RegionStorage::upload_bytes() const {
  uint64_t total = 0;
  for (const BufferId id : selection_.buffers) total += uploaded_size(region_->buffers[id]);
  return total;
}

void RegionStorage::initialise(Uploader& uploader, CUstream stream) const {
  arena_->clear(stream);
  std::vector<AddressPatch> patches;
  for (const BufferId id : selection_.buffers) {
    const Buffer& buffer = region_->buffers[id];
    patches.clear();
    for (const Relocation& pointer : buffer.relocations)
      patches.push_back({pointer.at, address(pointer.target)});
    uploader.upload(addresses_[id], buffer.initial, uploaded_size(buffer), patches, stream);
  }
}

CUdeviceptr RegionStorage::address(const Address& address) const {
  assert(addresses_[address.buffer] != 0);
  return addresses_[address.buffer] + address.offset_bytes;
}

}  // namespace leapp
