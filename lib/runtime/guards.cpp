#include "runtime/guards.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "program/guard_layout.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// Lets a strided guard be gathered in the widest units that its source allows.
constexpr uint64_t kLandingAlignment = 16;

/// The buffers that these first operations of a region may write, and whose old contents may matter later.
std::set<BufferId> lasting_writes(const Region& region, std::span<const Operation> operations) {
  std::set<BufferId> written;
  for (const Operation& operation : operations)
    written.insert(operation.writes.begin(), operation.writes.end());
  std::set<BufferId> renewed = covered_first(region, operations);
  for (const Port& port : region.ports) {
    if (!port.pruned && port.role == PortRole::kInput) renewed.insert(port.buffer);
    if (!port.pruned && port.role == PortRole::kState) renewed.erase(port.buffer);  // callers can read it
  }
  std::erase_if(written, [&](BufferId id) {
    const Buffer& buffer = region.buffers[id];
    return renewed.contains(id) || buffer.kind == BufferKind::kScratch || buffer.size_bytes == 0;
  });
  return written;
}

/// What the kernel of a lowered guard would say of these bytes, which differ.
GuardVerdict verdict_on(ByteSpan found, ByteSpan expected) {
  const uint64_t first = std::ranges::mismatch(found, expected).in1 - found.begin();
  GuardVerdict verdict{.offset = first - first % kGuardWordBytes};
  verdict.remaining_bytes = found.size() - verdict.offset;
  const size_t size_bytes = std::min(verdict.remaining_bytes, kGuardWordBytes);
  std::memcpy(&verdict.found, &found[verdict.offset], size_bytes);
  std::memcpy(&verdict.expected, &expected[verdict.offset], size_bytes);
  return verdict;
}

/// "04 00 00 00", in the order of memory.
std::string word_text(uint64_t word, const GuardVerdict& verdict) {
  std::vector<std::string> bytes(std::min(verdict.remaining_bytes, kGuardWordBytes));
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = formatted("{:02x}", word >> 8 * i & 0xFF);
  return joined(bytes, " ");
}

GuardFailure failure_of(const Program& program, const CallStep& step, const GuardVerdict& verdict) {
  return GuardFailure{Problem{
      .code = ExitCode::kDiffers,
      .summary = formatted("a guard of '{}' failed, so the call changed no output and no state",
                           program.regions.front().name),
      .cause = formatted("{} found the bytes {} at offset {}, where the traced calls had {}",
                         describe(program, step), word_text(verdict.found, verdict), verdict.offset,
                         word_text(verdict.expected, verdict)),
      .remedy =
          "the model holds only what the program did for the traced value: give it inputs like the traced "
          "ones, or make that decision on the GPU, as `torch.where` does, and trace again"}};
}

}  // namespace

Guards::Guards(const Model& model, const RegionStorage& storage) : program_(model.program()) {
  uint64_t total_bytes = 0;
  const Table<OperationId, Operation>& operations = model.region().call.operations;
  for (const OperationId id : operations.ids()) {
    // Every kind whose traits have `needs_host` must add its check here.
    std::visit(Overloaded{[&](const Guard& guard) {
                            checks_[id] = {total_bytes, guard.expected.bytes(), guard.lowered};
                            total_bytes += round_up(guard.expected.size(), kLandingAlignment);
                          },
                          [](const Launch&) {}, [](const Copy&) {}, [](const Fill&) {}, [](const Assign&) {},
                          [](const While&) {}, [](const Branch&) {}},
               operations[id].action);
  }
  if (checks_.empty()) return;
  landings_ = allocate_pinned(total_bytes);
  place_backups(storage, model.meter());
}

void Guards::place_backups(const RegionStorage& storage, MemoryMeter& meter) {
  const Region& region = storage.region();
  const std::span before_last_guard{region.call.operations.data(), index_of(checks_.rbegin()->first)};
  ArenaLayout layout;
  for (const BufferId buffer : lasting_writes(region, before_last_guard)) {
    const uint64_t size_bytes = region.buffers[buffer].size_bytes;
    backups_.push_back({storage.address({buffer}), layout.place(size_bytes), size_bytes});
  }
  arena_ = std::make_unique<Arena>(layout, meter);
  for (Backup& backup : backups_) backup.copy = arena_->at(backup.copy);
}

std::byte* Guards::landing(OperationId operation) const {
  const auto found = checks_.find(operation);
  return found == checks_.end() ? nullptr : landings_.get() + found->second.offset;
}

void Guards::back_up(CUstream stream) const {
  for (const Backup& backup : backups_) {
    check(driver().cuMemcpyAsync(backup.copy, backup.buffer, backup.size_bytes, stream), "save the state");
  }
}

void Guards::enforce(std::span<const CallStep> guards, CUstream stream) const {
  check(driver().cuStreamSynchronize(stream), "run the model");
  for (const CallStep& step : guards) {
    const Check& guard = checks_.at(std::get<OperationId>(step.task));
    const ByteSpan found{landings_.get() + guard.offset, guard.expected.size()};
    if (std::memcmp(found.data(), guard.expected.data(), found.size()) == 0) continue;
    constexpr std::string_view kAction = "restore the state";
    for (const Backup& backup : backups_) {
      check(driver().cuMemcpyAsync(backup.buffer, backup.copy, backup.size_bytes, stream), kAction);
    }
    check(driver().cuStreamSynchronize(stream), kAction);
    throw failure_of(program_, step,
                     guard.lowered ? load<GuardVerdict>(found, 0) : verdict_on(found, guard.expected));
  }
}

}  // namespace leapp
