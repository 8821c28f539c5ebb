#include "runtime/storage.h"

#include <algorithm>
#include <utility>

#include "program/traversal.h"
#include "runtime/modules.h"

namespace leapp {
namespace {

/// The arena is cleared in one go, but a variable's zeros have to be uploaded over what its cubin gave it.
uint64_t uploaded_size(const Buffer& buffer) {
  return buffer.global ? buffer.size_bytes : buffer.initial.size();
}

}  // namespace

RegionStorage::RegionStorage(const Program& program, const Region& region, RegionParts selection,
                             const RegionStorage* shared, MemoryMeter& meter)
    : region_(&region), selection_(std::move(selection)) {
  if (shared != nullptr) {
    functions_ = shared->functions_;
    addresses_ = shared->addresses_;
  }
  functions_.resize(program.kernels.size());
  addresses_.resize(region.buffers.size());
  const std::set<BufferId> spent = used_only_at_load(region);
  std::vector<BufferId> lasting;
  std::vector<BufferId> passing;
  for (const BufferId id : selection_.buffers) {
    if (!region.buffers[id].global) (spent.contains(id) ? passing : lasting).push_back(id);
  }
  arena_ = place(lasting, meter);
  load_arena_ = place(passing, meter);
}

/// The planned buffers come first, at their own offsets.
std::unique_ptr<Arena> RegionStorage::place(const std::vector<BufferId>& buffers, MemoryMeter& meter) {
  std::optional<uint64_t> planned_bytes;
  for (const BufferId id : buffers) {
    const Buffer& buffer = region_->buffers[id];
    if (buffer.offset_bytes)
      planned_bytes = std::max(planned_bytes.value_or(0), *buffer.offset_bytes + buffer.size_bytes);
  }
  ArenaLayout layout;
  if (planned_bytes) layout.place(*planned_bytes);
  for (const BufferId id : buffers) {
    const Buffer& buffer = region_->buffers[id];
    addresses_[id] = buffer.offset_bytes ? *buffer.offset_bytes : layout.place(buffer.size_bytes);
  }
  auto arena = std::make_unique<Arena>(layout, meter);
  for (const BufferId id : buffers) addresses_[id] = arena->at(addresses_[id]);
  return arena;
}

void RegionStorage::load_code(const Program& program, const Device& device) {
  for (const ModuleId id : selection_.modules) {
    modules_.emplace(id, load_module(program.modules[id], program.target, device));
  }
  for (const Operation* operation : all_operations(*region_)) {
    const auto* launch = std::get_if<Launch>(&operation->action);
    if (launch == nullptr) continue;
    const Kernel& kernel = program.kernels[launch->kernel];
    const auto module = modules_.find(kernel.module);
    if (module == modules_.end()) continue;
    Function& function = functions_[launch->kernel];
    if (function.handle == nullptr) {
      function = {find_function(module->second.get(), kernel.symbol), kernel.waits_first};
    }
    allow_shape(function.handle, launch->shape, device);
  }
  for (const BufferId id : selection_.buffers) {
    const Buffer& buffer = region_->buffers[id];
    if (buffer.global) addresses_[id] = find_variable(modules_.at(buffer.global->module).get(), buffer);
  }
}

uint64_t RegionStorage::upload_bytes() const {
  uint64_t total = 0;
  for (const BufferId id : selection_.buffers) total += uploaded_size(region_->buffers[id]);
  return total;
}

void RegionStorage::upload_plain(Uploader& uploader, CUstream stream) const {
  arena_->clear(stream);
  load_arena_->clear(stream);
  upload(false, uploader, stream);
}

void RegionStorage::upload_linked(Uploader& uploader, CUstream stream) const {
  upload(true, uploader, stream);
}

void RegionStorage::upload(bool linked, Uploader& uploader, CUstream stream) const {
  std::vector<AddressPatch> patches;
  for (const BufferId id : selection_.buffers) {
    const Buffer& buffer = region_->buffers[id];
    if (linked != (buffer.global || !buffer.relocations.empty())) continue;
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
