#include "passes/vendor.h"

#include <algorithm>
#include <set>

#include "passes/buffer_uses.h"
#include "program/editor.h"

namespace leapp {
namespace {

/// How the operations of a region use one buffer.
struct Entries {
  std::vector<std::set<int64_t>> launches;  ///< for each vendor launch, the offsets of its pointers
  std::vector<const Fill*> fills;
  bool has_other_users = false;
};

std::map<BufferId, Entries> find_entries(const Program& program, const Region& region) {
  std::map<BufferId, Entries> entries;
  for (const Operation* operation : all_operations(region.call)) {
    const auto* fill = std::get_if<Fill>(&operation->action);
    if (const Launch* launch = vendor_launch(program, *operation)) {
      std::map<BufferId, std::set<int64_t>> offsets;
      for (const auto& [at, target] : launch->relocations) offsets[target.buffer].insert(target.offset_bytes);
      for (auto& [buffer, each] : offsets) entries[buffer].launches.push_back(std::move(each));
    } else if (fill != nullptr && fill->rows == 1) {
      entries[fill->target.buffer].fills.push_back(fill);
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
  const auto is_in_one_part = [&](const Fill* fill) {
    const auto next = entered.upper_bound(fill->target.offset_bytes);
    return next == entered.end() || fill->columns * fill->element_bytes <=
                                        static_cast<uint64_t>(next->first - fill->target.offset_bytes);
  };
  const auto is_passed_on = [&](const std::set<int64_t>& offsets) {
    return offsets.size() > 1 || entered.at(*offsets.begin()) > 1;
  };
  return !entries.has_other_users && entries.launches.size() > 1 && std::ranges::all_of(entered, is_start) &&
         std::ranges::all_of(entries.fills, is_in_one_part) &&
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
      if (offset != 0) parts.push_back({id, parts.back().end = offset, buffer.size_bytes});
    }
  }
  return found;
}

Program loosen_vendor_kernels(Program program) {
  for (Region& region : program.regions) {
    RegionEditor editor{program, region, "vendor"};
    const std::map<BufferPart, BufferId> parts = separate(program, editor);
    for (Operation* operation : all_operations(region.call)) loosen(program, *operation, parts);
    editor.finish();
  }
  return program;
}

Program forget_vendor_findings(Program program) {
  for (Region& region : program.regions) {
    for (Buffer& buffer : region.buffers) buffer.separable = false;
    for (Operation* operation : all_operations(region)) {
      if (auto* launch = std::get_if<Launch>(&operation->action)) launch->only_read.clear();
    }
  }
  return program;
}

}  // namespace leapp
