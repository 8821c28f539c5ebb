#include "passes/vendor.h"

#include <algorithm>
#include <set>

#include "passes/buffer_uses.h"
#include "program/dependencies.h"
#include "program/editor.h"

namespace leapp {
namespace {

/// How the operations of a region use one buffer.
struct Entries {
  std::vector<std::set<int64_t>> launches;  ///< for each vendor launch, the offsets of its pointers
  std::vector<BufferPart> fills;
  bool has_other_users = false;
};

std::map<BufferId, Entries> find_entries(const Program& program, const Region& region) {
  std::map<BufferId, Entries> entries;
  for (const Operation* operation : all_operations(region.call)) {
    const std::optional<BufferPart> set = range_set(operation->action);
    if (const Launch* launch = vendor_launch(program, *operation)) {
      std::map<BufferId, std::set<int64_t>> offsets;
      for (const auto& [at, target] : launch->relocations) offsets[target.buffer].insert(target.offset_bytes);
      for (auto& [buffer, each] : offsets) entries[buffer].launches.push_back(std::move(each));
    } else if (set && operation->reads.empty()) {
      entries[set->buffer].fills.push_back(*set);
    } else if (!traits_of(program, operation->action).has_blocks) {
      for (const BufferId buffer : buffers_named(*operation)) entries[buffer].has_other_users = true;
    } else {
      for_each_operand<Address>(operation->action,
                                [&](const Address& flag) { entries[flag.buffer].has_other_users = true; });
    }
  }
  return entries;
}

/// A launch that enters only one part passes it to another launch, or gets it from one. If no other launch
/// enters there, the parts are slices of one tensor.
bool looks_like_workspace(const Entries& entries, const std::map<int64_t, int>& entered,
                          uint64_t size_bytes) {
  constexpr int64_t kLeastAlignment = 16;
  const auto is_start = [&](const auto& entry) {
    return entry.first % kLeastAlignment == 0 && static_cast<uint64_t>(entry.first) < size_bytes;
  };
  const auto is_passed_on = [&](const std::set<int64_t>& offsets) {
    return offsets.size() > 1 || entered.at(*offsets.begin()) > 1;
  };
  return !entries.has_other_users && entries.launches.size() > 1 && std::ranges::all_of(entered, is_start) &&
         std::ranges::all_of(entries.launches, is_passed_on);
}

/// Gives each part of the separable buffers a buffer of its own, and returns those.
std::map<BufferPart, BufferId> separate(const Program& program, RegionEditor& editor) {
  std::map<BufferPart, BufferId> added;
  for (const auto& [id, parts] : find_vendor_parts(program, editor.region())) {
    if (parts.size() == 1 || !editor.region().buffers[id].separable) continue;
    for (const BufferPart& part : parts)
      added[part] = editor.add_buffer({.size_bytes = part.end - part.begin});
  }
  return added;
}

void loosen(const Program& program, Operation& operation, const std::map<BufferPart, BufferId>& parts) {
  std::multimap<BufferId, BufferId> entered;
  for_each_operand<Address>(operation.action, [&](Address& address) {
    const auto next =
        parts.upper_bound({address.buffer, static_cast<uint64_t>(address.offset_bytes), UINT64_MAX});
    if (next == parts.begin() || !std::prev(next)->first.holds(address)) return;
    const auto& [part, buffer] = *std::prev(next);
    entered.emplace(address.buffer, buffer);
    address = {buffer, address.offset_bytes - static_cast<int64_t>(part.begin)};
  });
  for (std::vector<BufferId>* list : {&operation.reads, &operation.writes}) {
    for (const auto& [whole, part] : entered) {
      if (std::ranges::count(*list, whole) != 0) list->push_back(part);
    }
    std::erase_if(*list, [&](BufferId id) { return entered.contains(id); });
    sort_unique(*list);
  }
  const Launch* launch = vendor_launch(program, operation);
  if (launch == nullptr) return;
  std::map<BufferId, bool> only_read;
  for (const auto& [at, target] : launch->relocations)
    only_read.try_emplace(target.buffer, true).first->second &=
        std::ranges::count(launch->only_read, at) != 0;
  std::erase_if(operation.writes, [&](BufferId id) { return only_read[id]; });
}

/// Returns the region with several workspaces in place of one. Its uses take them in turn.
Region with_workspaces(const Program& program, Region region, BufferId workspace, size_t count) {
  RegionEditor editor{program, region, "vendor"};
  std::vector<BufferId> added;
  while (added.size() < count)
    added.push_back(editor.add_buffer({.size_bytes = region.buffers[workspace].size_bytes}));
  const std::vector<uint32_t>& restarts = region.buffers[workspace].restarts;
  Table<BufferId, BufferId> replacements = no_replacements(region);
  for (Operation& operation : region.call.operations) {
    const auto use =
        static_cast<size_t>(std::ranges::upper_bound(restarts, operation.number) - restarts.begin());
    replacements[workspace] = added[use % count];
    replace_buffers(operation, replacements);
  }
  editor.finish();
  return region;
}

/// A workspace may take tens of megabytes, so another is added only while it shortens the critical path.
void multiply_workspace(const Program& program, Region& region, BufferId workspace) {
  constexpr size_t kMostWorkspaces = 4;
  std::optional<Region> best;
  size_t shortest = critical_path(region.call).size();
  for (size_t count = 2; count <= kMostWorkspaces; ++count) {
    Region tried = with_workspaces(program, region, workspace, count);
    const size_t length = critical_path(tried.call).size();
    if (length >= shortest) continue;
    shortest = length;
    best = std::move(tried);
  }
  if (best) region = *std::move(best);
}

}  // namespace

const Launch* vendor_launch(const Program& program, const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.action);
  return launch != nullptr && program.modules[program.kernels[launch->kernel].module].vendor ? launch
                                                                                             : nullptr;
}

std::map<BufferId, std::vector<BufferPart>> find_vendor_parts(const Program& program, const Region& region) {
  const std::set<BufferId> pinned = reached_through_memory(region);
  std::map<BufferId, std::vector<BufferPart>> found;
  for (const auto& [id, entries] : find_entries(program, region)) {
    const Buffer& buffer = region.buffers[id];
    if (entries.launches.empty() || !is_plain_scratch(buffer) || pinned.contains(id)) continue;
    std::map<int64_t, int> entered{{0, 0}};
    for (const std::set<int64_t>& offsets : entries.launches) {
      for (const int64_t offset : offsets) ++entered[offset];
    }
    std::vector<BufferPart>& parts = found[id] = {{id, 0, buffer.size_bytes}};
    if (!looks_like_workspace(entries, entered, buffer.size_bytes)) continue;
    for (const auto& [offset, count] : entered) {
      const auto spans = [start = static_cast<uint64_t>(offset)](const BufferPart& fill) {
        return fill.begin < start && start < fill.end;
      };
      if (offset != 0 && std::ranges::none_of(entries.fills, spans))
        parts.push_back({id, parts.back().end = offset, buffer.size_bytes});
    }
  }
  return found;
}

std::vector<BufferId> find_lasting_workspaces(const Program& program, const Region& region) {
  std::set<BufferId> unfit = reached_through_memory(region);
  for (const Operation& operation : region.call.operations) {
    if (traits_of(program, operation.action).has_blocks || operation.origin.eager.empty())
      for_each_buffer(operation, [&](BufferId id) { unfit.insert(id); });
  }
  std::vector<BufferId> found;
  for (const auto& [id, entries] : find_entries(program, region)) {
    const Buffer& buffer = region.buffers[id];
    if (buffer.kind == BufferKind::kPersistent && !buffer.global && buffer.relocations.empty() &&
        entries.launches.size() > 1 && !entries.has_other_users && !unfit.contains(id))
      found.push_back(id);
  }
  constexpr size_t kMostTried = 3;
  found.resize(std::min(found.size(), kMostTried));
  return found;
}

Program loosen_vendor_kernels(Program program) {
  for (Region& region : program.regions) {
    RegionEditor editor{program, region, "vendor"};
    const std::map<BufferPart, BufferId> parts = separate(program, editor);
    for (Operation* operation : all_operations(region.call)) loosen(program, *operation, parts);
    editor.finish();
    for (const BufferId id : find_lasting_workspaces(program, region)) {
      if (!region.buffers[id].restarts.empty()) multiply_workspace(program, region, id);
    }
  }
  return program;
}

Program forget_vendor_findings(Program program) {
  for (Region& region : program.regions) {
    for (Buffer& buffer : region.buffers) {
      buffer.separable = false;
      buffer.restarts.clear();
    }
    for (Operation* operation : all_operations(region)) {
      if (auto* launch = std::get_if<Launch>(&operation->action)) launch->only_read.clear();
    }
  }
  return program;
}

}  // namespace leapp
