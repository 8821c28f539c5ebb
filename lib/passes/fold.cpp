// Everything is taken to fold until something stops it. A buffer that cannot be a constant keeps every
// operation that names it in the call, and an operation of the call keeps what it writes from being a
// constant. Each is followed once, so the cost is linear.

#include <map>

#include "passes/buffer_uses.h"
#include "passes/optimisations.h"
#include "passes/unused.h"
#include "program/editor.h"

namespace leapp {
namespace {

/// A buffer that lasts is as good as scratch if all its writes come before any read, so that no call sees an
/// earlier one's.
bool can_be_constant(const Buffer& buffer, const BufferUses& uses) {
  if (buffer.kind == BufferKind::kConstant) return true;
  if (buffer.kind == BufferKind::kPort || buffer.kind == BufferKind::kCondition || buffer.global)
    return false;
  return buffer.kind == BufferKind::kScratch || uses.readers.empty() || uses.writers.empty() ||
         uses.writers.back() < uses.readers.front();
}

/// All that folding makes is in memory at once while the model loads, where calls would have shared a little.
uint64_t budget_bytes(const Region& region) {
  constexpr uint64_t kLeastBytes = uint64_t{64} << 20;
  uint64_t constants = 0;
  for (const Buffer& buffer : region.buffers) {
    if (buffer.kind == BufferKind::kConstant) constants += buffer.size_bytes;
  }
  return std::max(kLeastBytes, constants / 16);
}

class FoldFinder {
 public:
  FoldFinder(const Program& program, const Region& region)
      : program_(program),
        region_(region),
        uses_(find_uses(region)),
        holders_(region.buffers.size()),
        varies_(region.buffers.size()),
        folds_(region.call.operations.size(), 1) {
    for (const BufferId id : region.buffers.ids()) {
      const Buffer& buffer = region.buffers[id];
      added_bytes_ += bytes_added_by(id);
      for (const Relocation& pointer : buffer.relocations) holders_[pointer.target.buffer].push_back(id);
      if (buffer.global) modules_[buffer.global->module].variables.push_back(id);
    }
    for (const OperationId id : region.call.operations.ids()) {
      for_each_operand<KernelId>(region.call.operations[id].action, [&](KernelId kernel) {
        modules_[program.kernels[kernel].module].launches.push_back(id);
      });
    }
  }

  Table<OperationId, uint8_t> find_folding() && {
    for (const BufferId id : region_.buffers.ids()) {
      if (!can_be_constant(region_.buffers[id], uses_[id])) keep_varying(id);
    }
    for (const OperationId id : region_.call.operations.ids()) {
      if (!traits_of(program_, region_.call.operations[id].action).repeatable) keep_in_call(id);
    }
    follow_pending();
    keep_within_budget();
    return std::move(folds_);
  }

 private:
  struct ModuleParts {
    std::vector<BufferId> variables;
    std::vector<OperationId> launches;
  };

  void keep_varying(BufferId id) {
    if (std::exchange(varies_[id], 1) != 0) return;
    pending_.push_back(id);
    added_bytes_ -= bytes_added_by(id);
  }

  uint64_t bytes_added_by(BufferId id) const {
    const Buffer& buffer = region_.buffers[id];
    return buffer.kind == BufferKind::kScratch && !uses_[id].all.empty() ? buffer.size_bytes : 0;
  }

  void follow_pending() {
    while (!pending_.empty()) {
      const BufferId id = pending_.back();
      pending_.pop_back();
      follow(id);
    }
  }

  /// The largest buffers stay in the call, so that the budget goes to as many launches as it can.
  void keep_within_budget() {
    const uint64_t budget = budget_bytes(region_);
    std::vector<BufferId> ids = region_.buffers.ids();
    std::ranges::stable_sort(ids, std::greater{}, [&](BufferId id) { return bytes_added_by(id); });
    for (const BufferId id : ids) {
      if (added_bytes_ <= budget) break;
      keep_varying(id);
      follow_pending();
    }
  }

  void keep_in_call(OperationId id) {
    if (std::exchange(folds_[id], 0) == 0) return;
    for (const BufferId written : region_.call.operations[id].writes) keep_varying(written);
    // A constant holds only its last value, and this operation wants an earlier one.
    for (const BufferId read : region_.call.operations[id].reads) {
      if (!uses_[read].writers.empty() && uses_[read].writers.back() > id) keep_varying(read);
    }
  }

  /// Each session has its own copy of what points into such a buffer, and of its module, so loading has none.
  void follow(BufferId id) {
    for (const OperationId user : uses_[id].all) keep_in_call(user);
    for (const BufferId holder : holders_[id]) keep_varying(holder);
    if (const std::optional<Global>& global = region_.buffers[id].global) {
      const ModuleParts parts = std::exchange(modules_[global->module], {});
      for (const BufferId variable : parts.variables) keep_varying(variable);
      for (const OperationId launch : parts.launches) keep_in_call(launch);
    }
  }

  const Program& program_;
  const Region& region_;
  Table<BufferId, BufferUses> uses_;
  Table<BufferId, std::vector<BufferId>> holders_;  ///< whose initial bytes point into it
  std::map<ModuleId, ModuleParts> modules_;
  Table<BufferId, uint8_t> varies_;
  Table<OperationId, uint8_t> folds_;
  std::vector<BufferId> pending_;
  uint64_t added_bytes_ = 0;  ///< of the scratch that may yet become constant
};

void fold_region(const Program& program, Region& region) {
  const Table<OperationId, uint8_t> folds = FoldFinder{program, region}.find_folding();
  RegionEditor editor{program, region, "fold"};
  std::set<BufferId> named;
  for (const OperationId id : folds.ids()) {
    if (folds[id] == 0) continue;
    for_each_buffer(region.call.operations[id], [&](BufferId buffer) { named.insert(buffer); });
    region.load.operations.add(std::move(region.call.operations[id]));
  }
  const Operation* first = region.call.operations.data();
  std::erase_if(region.call.operations,
                [&](const Operation& each) { return folds[static_cast<OperationId>(&each - first)] != 0; });
  for (const BufferId id : with_pointees(region, std::move(named)))
    region.buffers[id].kind = BufferKind::kConstant;
  editor.finish();
}

}  // namespace

Program fold(Program program) {
  for (Region& region : program.regions) fold_region(program, region);
  return program;
}

}  // namespace leapp
