#include "passes/costs.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "program/dependencies.h"
#include "program/traversal.h"

namespace leapp {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view phrase;
};

/// In the order of Cost.
constexpr std::array<Spelling, 7> kSpellings{{{"operations", "operations in a call"},
                                              {"load_operations", "operations at load"},
                                              {"critical_path", "critical path"},
                                              {"early_launches", "launches that may start early"},
                                              {"bindings", "bound arguments"},
                                              {"scratch_bytes", "scratch memory"},
                                              {"code_bytes", "code"}}};

const Spelling& spelling_of(Cost cost) { return kSpellings.at(static_cast<size_t>(cost)); }

}  // namespace

uint64_t padded_size(const Buffer& buffer) {
  return round_up(buffer.size_bytes + kBufferPaddingBytes, kBufferAlignment);
}

uint64_t scratch_bytes(const Region& region) {
  uint64_t shared = 0;
  uint64_t apart = 0;
  for (const Buffer& buffer : region.buffers) {
    if (buffer.offset_bytes) {
      shared = std::max(shared, *buffer.offset_bytes + padded_size(buffer));
    } else if (buffer.kind == BufferKind::kScratch && !buffer.global) {
      apart += padded_size(buffer);
    }
  }
  return shared + apart;
}

Costs costs_of(const Program& program, const Region& region) {
  Costs costs{{Cost::kOperations, all_operations(region.call).size()},
              {Cost::kLoadOperations, region.load.operations.size()},
              {Cost::kCriticalPath, critical_path(region.call).size()},
              {Cost::kEarlyLaunches, 0},
              {Cost::kBindings, 0},
              {Cost::kScratchBytes, scratch_bytes(region)},
              {Cost::kCodeBytes, 0}};
  for (const Operation* operation : all_operations(region.call)) {
    const Kernel* kernel = traits_of(program, operation->action).kernel;
    if (kernel != nullptr && kernel->waits_first) ++costs[Cost::kEarlyLaunches];
    if (const auto* launch = std::get_if<Launch>(&operation->action))
      costs[Cost::kBindings] += launch->bindings.size();
  }
  for (const ModuleId id : modules_launched(program, region))
    costs[Cost::kCodeBytes] += program.modules[id].cubin.size() + program.modules[id].ptx.size();
  return costs;
}

std::vector<CostChange> compare(const Costs& before, const Costs& after) {
  std::vector<CostChange> changes;
  for (const auto& [cost, value] : before) {
    if (value != after.at(cost)) changes.push_back({cost, value, after.at(cost)});
  }
  return changes;
}

std::string_view name_of(Cost cost) { return spelling_of(cost).name; }

std::string describe(const std::vector<CostChange>& changes) {
  std::vector<std::string> parts;
  for (const CostChange& change : changes) {
    const auto text = [&](uint64_t value) {
      return name_of(change.cost).ends_with("_bytes") ? size_text(value) : std::to_string(value);
    };
    parts.push_back(formatted("{} from {} to {}", spelling_of(change.cost).phrase, text(change.before),
                              text(change.after)));
  }
  return joined(parts);
}

}  // namespace leapp
