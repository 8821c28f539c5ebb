#include "record/setup_log.h"

#include "base/text.h"
#include "journal/watch.h"

namespace leapp::record {
namespace {

using journal::AllocationId;
using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;

constexpr size_t kMostAllocations = 1024;
constexpr size_t kMostStepsPerAllocation = 16;

}  // namespace

void SetupLog::call_ended(const Memory& memory) {
  first_new_ = memory.next_id();
  forget_freed(memory);
}

void SetupLog::forget_freed(const Memory& memory) {
  std::erase_if(entries_, [&](const auto& entry) { return memory.find(entry.first) == nullptr; });
}

std::vector<WatchedPointer> SetupLog::targets_of(const WatchedStep& step) const {
  std::vector<WatchedPointer> targets;
  if (step.kind == WatchedKind::kLaunch) targets = step.stored;
  if (const WatchedPointer* target = pointer_at(step.places, 1)) targets.push_back(*target);
  std::erase_if(targets, [&](const WatchedPointer& target) {
    return target.owner < first_new_ && !entries_.contains(target.owner);
  });
  return targets;
}

void SetupLog::add(const WatchedStep& step, const std::shared_ptr<LiveKernel>& kernel, const Memory& memory) {
  if (entries_.size() >= kMostAllocations) {
    forget_freed(memory);
    while (entries_.size() > kMostAllocations / 2) entries_.erase(entries_.begin());
  }
  const auto entry = std::make_shared<const Entry>(Entry{++added_, step, kernel});
  for (const WatchedPointer& target : targets_of(step)) {
    Entries& entries = entries_[target.owner];
    const std::string key = formatted("{} {}:{}", step.signature, target.at, target.offset_bytes);
    if (entries.size() < kMostStepsPerAllocation || entries.contains(key)) entries[key] = entry;
  }
}

std::vector<WatchedStep> SetupLog::work_on(const AllocationSet& allocations, EventWriter& events) const {
  std::map<uint64_t, const Entry*> in_order;
  for (const auto& [id, entries] : entries_) {
    if (!allocations.contains(id)) continue;
    for (const auto& [key, entry] : entries) in_order[entry->number] = entry.get();
  }
  std::vector<WatchedStep> steps;
  for (const auto& [number, entry] : in_order) {
    const std::shared_ptr<LiveKernel> kernel = entry->kernel.lock();
    if (entry->step.kind == WatchedKind::kLaunch && !kernel) continue;
    steps.push_back(entry->step);
    if (kernel) steps.back().kernel = events.define(*kernel);
  }
  return steps;
}

uint64_t SetupLog::ordinal_of(AllocationId id) const {
  return id < first_new_ ? 0 : 1 + static_cast<uint64_t>(id) - static_cast<uint64_t>(first_new_);
}

}  // namespace leapp::record
