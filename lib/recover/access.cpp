#include "recover/access.h"

#include <algorithm>

#include "base/text.h"
#include "journal/allocation_map.h"

namespace leapp::recover {
namespace {

/// No stale bytes were seen in the loaded part of a parameter of this size or less.
constexpr uint32_t kSmallParameterBytes = 32;

/// More roots than this come from an array of pointers that is indexed at run time, and only partly filled.
constexpr size_t kMostDistinctRoots = 32;

journal::AllocationMap map_of(const Journal& journal, const std::vector<AllocationId>& ids) {
  journal::AllocationMap map;
  for (const AllocationId id : ids) map.add(journal.allocations.at(id));
  return map;
}

bool is_loaded(const Kernel& kernel, uint64_t at) {
  return !kernel.effects.analysed() ||
         std::ranges::any_of(kernel.effects.loaded, [&](const ByteRange& range) {
           return range.offset < at + sizeof(uint64_t) && at < range.offset + range.size_bytes;
         });
}

/// Everything that the submission's pieces may write between them.
Allocations may_write(const Journal& journal, const Call& call, const journal::Submission& submission) {
  Allocations writes;
  for (const journal::Work& work : submission.work) {
    const auto* launch = std::get_if<journal::LaunchWork>(&work.action);
    if (launch == nullptr || !journal.kernels[launch->kernel].effects.analysed()) {
      writes.insert(work.reached.begin(), work.reached.end());
    } else {
      writes.merge(access_of(journal, call, *launch, pointers_of_launch(journal, work)).writes);
    }
  }
  return writes;
}

}  // namespace

Pointer pointer_to(uint64_t at, uint64_t address, const journal::Allocation& owner) {
  return {at, owner.id, static_cast<int64_t>(address - owner.address)};
}

std::optional<journal::CopyWork> as_transfer(const journal::Work& work) {
  if (const auto* fill = std::get_if<journal::FillWork>(&work.action))
    return journal::CopyWork{{}, fill->target, pattern_of(fill->fill)};
  if (const auto* decision = std::get_if<journal::DecisionWork>(&work.action))
    return journal::CopyWork{decision->flag, {}, {decision->flag_bytes}};
  const auto* copy = std::get_if<journal::CopyWork>(&work.action);
  return copy != nullptr ? std::optional{*copy} : std::nullopt;
}

std::vector<Pointer> pointers_in(const Journal& journal, const Blob& bytes,
                                 const std::vector<AllocationId>& candidates) {
  std::vector<Pointer> pointers;
  if (candidates.empty()) return pointers;
  const journal::AllocationMap map = map_of(journal, candidates);
  uint64_t done = 0;
  bytes.stream([&](ByteSpan piece) {
    map.scan(piece, [&](uint64_t at, uint64_t address, const journal::Allocation& owner) {
      pointers.push_back(pointer_to(done + at, address, owner));
    });
    done += piece.size();
  });
  return pointers;
}

std::vector<Pointer> pointers_of_launch(const Journal& journal, const journal::Work& work) {
  const auto& launch = std::get<journal::LaunchWork>(work.action);
  const Kernel& kernel = journal.kernels[launch.kernel];
  const journal::AllocationMap map = map_of(journal, work.reached);
  std::vector<Pointer> pointers;
  map.scan(launch.parameters, [&](uint64_t at, uint64_t address, const journal::Allocation& owner) {
    if (is_loaded(kernel, at)) pointers.push_back(pointer_to(at, address, owner));
  });
  // Where one allocation ends as the next begins, a word that is only compared is the first one's end.
  for (Pointer& pointer : pointers) {
    const auto address = load<uint64_t>(launch.parameters, pointer.at);
    const journal::Allocation* ended = map.ending_at(address);
    if (ended != nullptr && !is_root(kernel, pointer.at) &&
        std::ranges::count(pointers, ended->id, &Pointer::owner) != 0) {
      pointer = pointer_to(pointer.at, address, *ended);
    }
  }
  return pointers;
}

bool is_root(const Kernel& kernel, uint64_t at) {
  const Effects& effects = kernel.effects;
  const auto word = static_cast<uint32_t>(at);
  return !effects.analysed() || effects.reads.direct.words.contains(word) ||
         effects.writes.direct.words.contains(word) || effects.reads.indirect.words.contains(word) ||
         effects.writes.indirect.words.contains(word);
}

bool is_small_parameter(const Kernel& kernel, uint64_t at) {
  return std::ranges::any_of(kernel.parameters, [&](const ByteRange& range) {
    return at - range.offset < range.size_bytes && range.size_bytes <= kSmallParameterBytes;
  });
}

bool is_certain(const Kernel& kernel, uint64_t at) {
  const Effects& effects = kernel.effects;
  if (!effects.analysed()) {
    // Without the code, only a parameter that is the word and nothing else is known to have been set.
    return std::ranges::count(kernel.parameters, ByteRange{static_cast<uint32_t>(at), sizeof(uint64_t)}) != 0;
  }
  const size_t roots = effects.reads.direct.words.size() + effects.writes.direct.words.size();
  return is_root(kernel, at) && (is_small_parameter(kernel, at) || roots <= kMostDistinctRoots);
}

bool is_sure_pointer(const Journal& journal, const journal::WatchedStep& step, uint64_t at) {
  if (step.kind != journal::WatchedKind::kLaunch) return false;
  const Kernel& kernel = journal.kernels[step.kernel];
  return !journal.modules[kernel.module].vendor && is_certain(kernel, at);
}

Allocations owners_of(const Journal& journal, const Kernel& kernel, std::span<const Pointer> pointers,
                      const Roots& roots) {
  Allocations found;
  for (const Pointer& pointer : pointers) {
    if (roots.words.contains(static_cast<uint32_t>(pointer.at))) found.insert(pointer.owner);
  }
  if (roots.globals.empty()) return found;
  for (const journal::Variable& variable : journal.variables[kernel.module]) {
    if (roots.globals.contains(variable.symbol)) found.insert(variable.allocation);
  }
  return found;
}

Allocations reachable_from(const Journal& journal, const Call& call, const Allocations& starts,
                           Evidence least) {
  Allocations reached;
  std::vector<AllocationId> open{starts.begin(), starts.end()};
  while (!open.empty()) {
    const AllocationId holder = open.back();
    open.pop_back();
    for (const AllocationId id : call.targets_of(holder)) {
      if (reached.contains(id)) continue;
      const bool seen =
          call.start_contents.contains(id) || journal.allocations.at(id).kind >= journal::MemoryKind::kGraph;
      if (!seen || call.evidence_of(holder, id) < least) continue;
      reached.insert(id);
      open.push_back(id);
    }
  }
  return reached;
}

AllocationAccess access_of(const Journal& journal, const Call& call, const journal::LaunchWork& launch,
                           std::span<const Pointer> pointers) {
  const Kernel& kernel = journal.kernels[launch.kernel];
  std::vector<Pointer> certain;
  std::ranges::copy_if(pointers, std::back_inserter(certain),
                       [&](const Pointer& pointer) { return is_certain(kernel, pointer.at); });
  AllocationAccess access;
  if (!kernel.effects.analysed()) {
    for (const Pointer& pointer : pointers) access.reads.insert(pointer.owner);
    for (const journal::Variable& variable : journal.variables[kernel.module])
      access.reads.insert(variable.allocation);
    access.reads.merge(reachable_from(journal, call, access.reads));
    for (const Pointer& pointer : certain) access.certain_reads.insert(pointer.owner);
    access.writes = access.dereferenced = access.reads;
    return access;
  }
  const auto owners = [&](const Roots& roots) { return owners_of(journal, kernel, pointers, roots); };
  const auto resolve = [&](const Access& roots, Allocations& accessed) {
    const Allocations holders = owners(roots.indirect);
    accessed = reachable_from(journal, call, holders);
    access.dereferenced.merge(holders);
    access.dereferenced.merge(accessed);
    accessed.merge(owners(roots.direct));
  };
  resolve(kernel.effects.reads, access.reads);
  resolve(kernel.effects.writes, access.writes);
  access.reads.merge(access.dereferenced);
  access.certain_reads = owners_of(journal, kernel, certain, kernel.effects.reads.direct);
  const Allocations tables = owners_of(journal, kernel, certain, kernel.effects.reads.indirect);
  access.certain_reads.merge(reachable_from(journal, call, tables, Evidence::kStored));
  return access;
}

std::vector<Note> withdraw_wrong_analyses(Journal& journal, const RegionCalls& region) {
  std::vector<Note> warnings;
  for (const Call& call : region.calls) {
    const journal::Submission* checked = nullptr;
    bool explained = true;
    for (const RecordedStep& step : call.steps) {
      const auto* launch = step.as<journal::LaunchWork>();
      if (launch == nullptr || !journal.kernels[launch->kernel].effects.analysed()) continue;
      if (std::exchange(checked, step.submission) != step.submission) {
        const Allocations writes = may_write(journal, call, *checked);
        explained = std::ranges::all_of(checked->changes, [&](const journal::Change& change) {
          return writes.contains(change.allocation);
        });
      }
      if (explained) continue;
      Kernel& kernel = journal.kernels[launch->kernel];
      kernel.effects = {.unknown_because = "it was seen to write a buffer that its analysis had ruled out",
                        .adds_floats_atomically = kernel.effects.adds_floats_atomically,
                        .polls = kernel.effects.polls,
                        .unsupported = kernel.effects.unsupported};
      warnings.push_back(
          {true, formatted("{} wrote a buffer that the analysis of its code had ruled out, so it is "
                           "taken to write all that it reaches; please report this as a bug in leapp",
                           short_kernel_name(kernel.symbol))});
    }
  }
  return warnings;
}

}  // namespace leapp::recover
