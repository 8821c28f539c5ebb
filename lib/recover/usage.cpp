#include "recover/usage.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace leapp::recover {
namespace {

using journal::CopyWork;
using journal::LaunchWork;
using journal::MemoryKind;

std::vector<Pointer> places_of(const Journal& journal, const RecordedStep& step) {
  std::array<const journal::Place*, 2> ends{};
  if (const auto* copy = step.as<CopyWork>()) ends = {&copy->source, &copy->target};
  if (const auto* fill = step.as<journal::FillWork>()) ends[1] = &fill->target;
  if (const auto* decision = step.as<journal::DecisionWork>()) ends[0] = &decision->flag;
  if (step.marker != nullptr) ends[0] = &step.marker->place;
  std::vector<Pointer> places;
  for (size_t i = 0; i < ends.size(); ++i) {
    if (ends[i] == nullptr || !ends[i]->allocation) continue;
    places.push_back(pointer_to(i, ends[i]->address, journal.allocations.at(*ends[i]->allocation)));
  }
  return places;
}

std::vector<Pointer> words_of(const Journal& journal, const RecordedStep& step) {
  if (step.as<LaunchWork>() != nullptr) return pointers_of_launch(journal, *step.work);
  if (step.upload() == nullptr) return {};
  return pointers_in(journal, step.upload()->payload, step.reached());
}

std::string_view name_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::kPinnedHost: return "mapped host memory";
    case MemoryKind::kManaged: return "managed memory";
    case MemoryKind::kOtherGpu: return "a second GPU's memory";
    default: return "memory that is imported or mapped twice";
  }
}

class UsageFinder {
 public:
  UsageFinder(const AlignedCalls& aligned, std::vector<std::string>& caveats)
      : aligned_(aligned), journal_(aligned.journal), call_(aligned.captured()), caveats_(caveats) {}

  Usage find() {
    usage_.steps.reserve(call_.steps.size());
    for (size_t step = 0; step < call_.steps.size(); ++step) usage_.steps.push_back(examine(step));
    follow_copied_pointers();
    for (size_t step = 0; step < call_.steps.size(); ++step) drop_false_pointers(step);
    match_allocations();
    for (size_t step = 0; step < call_.steps.size(); ++step) count_accesses(step);
    return std::move(usage_);
  }

 private:
  /// Pairs the captured step's pointers with those at the same positions in other calls. A word that is a
  /// pointer in only some steady calls is taken for stale bytes. If the code does use the word,
  /// `check_variation` sees a changed parameter.
  std::vector<BufferReference> references(size_t step, const auto& pointers_of) const {
    std::vector<BufferReference> references;
    const std::vector<Pointer> own = pointers_of(journal_, call_.steps[step]);
    references.reserve(own.size());
    for (const Pointer& pointer : own)
      references.emplace_back(BufferReference{pointer}).in_call.reserve(aligned_.calls().size());
    for (size_t call = 0; call < aligned_.calls().size() && !references.empty(); ++call) {
      const RecordedStep* counterpart = aligned_.counterparts[call][step];
      const std::vector<Pointer> pointers =
          counterpart != nullptr ? pointers_of(journal_, *counterpart) : std::vector<Pointer>{};
      for (BufferReference& reference : references) {
        const auto found = std::ranges::lower_bound(pointers, reference.pointer.at, {}, &Pointer::at);
        const bool present = found != pointers.end() && found->at == reference.pointer.at;
        auto& target = reference.in_call.emplace_back();
        if (present) target = {found->owner, found->offset_bytes};
      }
      if (call < aligned_.first_steady) continue;
      std::erase_if(references, [](const BufferReference& reference) { return !reference.in_call.back(); });
    }
    return references;
  }

  StepUsage examine(size_t index) {
    const RecordedStep& step = call_.steps[index];
    StepUsage usage{references(index, words_of), references(index, places_of)};
    if (const auto* launch = step.as<LaunchWork>()) examine_launch(index, *launch, usage);
    for (const BufferReference& place : usage.places) {
      const bool entering = step.marker != nullptr && enters(*step.marker);
      if (step.marker != nullptr) usage_.buffers[place.pointer.owner].marker_steps.push_back(index);
      if (entering) usage_.buffers[place.pointer.owner].holds_port = true;
      const bool writes = entering || place.pointer.at == 1;
      (writes ? usage.access.writes : usage.access.reads).insert(place.pointer.owner);
      if (!writes) usage.access.certain_reads.insert(place.pointer.owner);
    }
    for (const AllocationId id : usage.access.reads) usage_.buffers[id].id = id;
    for (const AllocationId id : usage.access.writes) usage_.buffers[id].id = id;
    if (step.work != nullptr && !is_vendor_launch(step)) known_writes_.merge(usage.access.writes);
    for (const AllocationId id : usage.access.dereferenced) usage_.buffers[id].dereferenced = true;
    return usage;
  }

  void examine_launch(size_t index, const LaunchWork& launch, StepUsage& usage) {
    const Kernel& kernel = journal_.kernels[launch.kernel];
    require_supported(index, kernel);
    std::vector<Pointer> pointers;
    for (BufferReference& reference : usage.stored) {
      reference.certain = is_certain(kernel, reference.pointer.at);
      pointers.push_back(reference.pointer);
    }
    AllocationAccess& access = usage.access = access_of(journal_, call_, launch, pointers);
    Allocations all = access.reads;
    all.merge(access.writes);
    for (const AllocationId id : all) {
      const MemoryKind kind = journal_.allocations.at(id).kind;
      if (is_modelled(kind)) continue;
      const auto surely = [&](const BufferReference& reference) {
        return reference.certain && reference.pointer.owner == id;
      };
      if (access.certain_reads.contains(id) || std::ranges::any_of(usage.stored, surely)) {
        throw aligned_.refuse(
            formatted("{} uses {}, which is not modelled", aligned_.describe(index), name_of(kind)),
            "keep that data in ordinary device memory, and copy it in and out");
      }
      caveats_.push_back(
          formatted("{} may use {}, which is not modelled", call_.steps[index].signature, name_of(kind)));
      for (Allocations* set : {&access.reads, &access.writes, &access.certain_reads, &access.dereferenced})
        set->erase(id);
    }
  }

  void require_supported(size_t index, const Kernel& kernel) const {
    if (!kernel.effects.unsupported.empty()) {
      const bool is_register = kernel.effects.unsupported.find("special register") != std::string::npos;
      throw aligned_.refuse(
          formatted("{} uses {}, which are not modelled", aligned_.describe(index),
                    kernel.effects.unsupported),
          is_register
              ? "move that kernel out of the region, or have it read that value from a device tensor that is "
                "an input or state"
              : "move that kernel out of the region, or have it use plain device memory and direct calls");
    }
    for (const std::string& symbol : kernel.effects.writes.direct.globals) {
      if (std::ranges::count(journal_.variables[kernel.module], symbol, &journal::Variable::symbol) != 0)
        continue;
      throw aligned_.refuse(
          formatted("{} may write the variable '{}', which the driver cannot locate, so it is not modelled",
                    aligned_.describe(index), demangled(symbol)),
          "declare it as a `__device__` variable at namespace scope");
    }
  }

  bool is_dereferenced(AllocationId id) const {
    const auto tracked = usage_.buffers.find(id);
    return tracked != usage_.buffers.end() && tracked->second.dereferenced;
  }

  /// Pointers that work copies into a dereferenced buffer must be relocated where they come from.
  void follow_copied_pointers() {
    for (bool grew = true; std::exchange(grew, false);) {
      for (const StepUsage& step : usage_.steps) {
        for (const AllocationId to : step.access.writes) {
          if (!is_dereferenced(to) || call_.targets_of(to).empty()) continue;
          for (const AllocationId from : step.access.reads) {
            if (is_dereferenced(from) || !intersect(call_.targets_of(from), call_.targets_of(to))) continue;
            grew = usage_.buffers[from].dereferenced = true;
          }
        }
      }
    }
  }

  /// Whether a launch may have copied the word's address, and only into buffers from which nothing loads
  /// pointers.
  bool is_stored_as_data(const AllocationAccess& access, const Pointer& pointer) const {
    bool stored = false;
    for (const AllocationId id : access.writes) {
      if (!call_.targets_of(id).contains(pointer.owner)) continue;
      if (is_dereferenced(id)) return false;
      stored |= call_.evidence_of(id, pointer.owner) == Evidence::kSeen;
    }
    return stored;
  }

  /// Drops the words that equal an address but are data, or that point to what nothing uses.
  void drop_false_pointers(size_t index) {
    const RecordedStep& step = call_.steps[index];
    const auto* launch = step.as<LaunchWork>();
    std::erase_if(usage_.steps[index].stored, [&](const BufferReference& word) {
      if (!usage_.buffers.contains(word.pointer.owner)) return true;
      if (launch == nullptr) return !is_dereferenced(*step.as<CopyWork>()->target.allocation);
      return !is_root(journal_.kernels[launch->kernel], word.pointer.at) &&
             is_stored_as_data(usage_.steps[index].access, word.pointer);
    });
  }

  /// Finds the allocation that each call used for each buffer. Certain pointers take precedence.
  void match_allocations() {
    for (auto& [id, tracked] : usage_.buffers) tracked.in_call.resize(aligned_.calls().size());
    for (const bool certain : {true, false}) {
      for (const StepUsage& step : usage_.steps) {
        for (const BufferReference* reference : step.references()) {
          if (reference->certain != certain) continue;
          auto& in_call = usage_.buffers.at(reference->pointer.owner).in_call;
          for (size_t call = 0; call < in_call.size(); ++call) {
            if (!in_call[call] && reference->in_call[call]) in_call[call] = reference->in_call[call]->owner;
          }
        }
      }
    }
    // A buffer that no step names is a variable, or is reached through a fixed table, so it keeps its
    // allocation.
    for (auto& [id, tracked] : usage_.buffers) {
      for (size_t call = 0; call < tracked.in_call.size(); ++call) {
        if (!tracked.in_call[call] && aligned_.calls()[call].start_contents.contains(id))
          tracked.in_call[call] = id;
      }
    }
  }

  bool is_vendor_launch(const RecordedStep& step) const {
    const auto* launch = step.as<LaunchWork>();
    return launch != nullptr && journal_.modules[journal_.kernels[launch->kernel].module].vendor;
  }

  /// A vendor kernel is assumed not to write an input or a persistent buffer that no call changed. One that
  /// was allocated while tracing may be the library's workspace, whose locks a kernel sets and clears again.
  bool vendor_may_write(const RecordedStep& step, AllocationId id) const {
    // A graph, or a very large buffer, is not compared after each kernel, so other work may have undone a
    // change.
    const bool watched = step.submission->work.size() == 1 &&
                         journal_.allocations.at(id).size_bytes <= journal::kLargestComparedBytes;
    if (!watched && known_writes_.contains(id)) return true;
    const TrackedBuffer& tracked = usage_.buffers.at(id);
    if (tracked.changed_from(aligned_, 0)) return true;
    return !tracked.holds_port && is_fresh(journal_, aligned_.calls().front(), id) &&
           (is_fresh(journal_, call_, id) || tracked.in_call[aligned_.last() - 1] == id);
  }

  void count_accesses(size_t index) {
    AllocationAccess& access = usage_.steps[index].access;
    const auto* launch = call_.steps[index].as<LaunchWork>();
    if (is_vendor_launch(call_.steps[index])) {
      access.writes.erase_if([&](AllocationId id) { return !vendor_may_write(call_.steps[index], id); });
    }
    const bool tells_reads_from_writes =
        launch == nullptr || journal_.kernels[launch->kernel].effects.analysed();
    for (const AllocationId id : access.reads) {
      TrackedBuffer& tracked = usage_.buffers.at(id);
      if (!tracked.read && !tracked.written) tracked.first_step = index;
      const bool certain =
          access.certain_reads.contains(id) && (tells_reads_from_writes || !call_.changed.contains(id));
      if (certain && !tracked.written && !tracked.first_read_of_old_bytes)
        tracked.first_read_of_old_bytes = index;
      tracked.read = true;
    }
    for (const AllocationId id : access.writes) {
      TrackedBuffer& tracked = usage_.buffers.at(id);
      if (!tracked.read && !tracked.written) tracked.first_step = index;
      tracked.written = true;
    }
  }

  const AlignedCalls& aligned_;
  const Journal& journal_;
  const Call& call_;
  std::vector<std::string>& caveats_;
  Usage usage_;
  Allocations known_writes_;  ///< What work other than vendor kernels may write.
};

}  // namespace

std::vector<const BufferReference*> StepUsage::references() const {
  std::vector<const BufferReference*> all;
  all.reserve(places.size() + stored.size());
  for (const BufferReference& reference : places) all.push_back(&reference);
  for (const BufferReference& reference : stored) all.push_back(&reference);
  return all;
}

bool TrackedBuffer::changed_from(const AlignedCalls& aligned, size_t first) const {
  for (size_t call = first; call < in_call.size(); ++call) {
    if (in_call[call] && aligned.calls()[call].changed.contains(*in_call[call])) return true;
  }
  return false;
}

Usage find_usage(const AlignedCalls& aligned, std::vector<std::string>& caveats) {
  return UsageFinder{aligned, caveats}.find();
}

}  // namespace leapp::recover
