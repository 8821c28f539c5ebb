#include "recover/usage.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace leapp::recover {
namespace {

using journal::CopyWork;
using journal::LaunchWork;
using journal::MemoryKind;

Pointer pointer_at(const Journal& journal, uint64_t position, const journal::Place& place) {
  return {position, *place.allocation,
          static_cast<int64_t>(place.address - journal.allocations.at(*place.allocation).address)};
}

std::vector<Pointer> places_of(const Journal& journal, const Step& step) {
  std::array<const journal::Place*, 2> ends{};
  if (const auto* copy = step.as<CopyWork>()) ends = {&copy->source, &copy->target};
  if (const auto* fill = step.as<journal::FillWork>()) ends[1] = &fill->target;
  if (step.marker != nullptr) ends[0] = &step.marker->place;
  std::vector<Pointer> places;
  for (size_t i = 0; i < ends.size(); ++i) {
    if (ends[i] != nullptr && ends[i]->allocation) places.push_back(pointer_at(journal, i, *ends[i]));
  }
  return places;
}

std::vector<Pointer> words_of(const Journal& journal, const Step& step) {
  if (step.as<LaunchWork>() != nullptr) return pointers_of_launch(journal, *step.work);
  const auto* copy = step.as<CopyWork>();
  if (copy == nullptr || copy->source.allocation) return {};
  return pointers_in(journal, copy->payload, step.reached());
}

std::string_view name_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::kPinnedHost: return "mapped host memory";
    case MemoryKind::kManaged: return "managed memory";
    case MemoryKind::kOtherGpu: return "a second GPU's memory";
    default: return "memory that is imported or mapped twice";
  }
}

class Finder {
 public:
  explicit Finder(const Series& series)
      : series_(series), journal_(series.journal), call_(series.captured()) {}

  Usage find() {
    for (size_t step = 0; step < call_.steps.size(); ++step) usage_.steps.push_back(examine(step));
    follow_copied_pointers();
    for (size_t step = 0; step < call_.steps.size(); ++step) settle_words(step);
    identify_slots();
    find_known_writes();
    for (size_t step = 0; step < call_.steps.size(); ++step) count_accesses(step);
    return std::move(usage_);
  }

 private:
  /// Pairs the captured step's pointers with those at the same positions in other calls. A word that is a
  /// pointer in only some steady calls is a leftover; if the code does use it, it shows as a changed
  /// parameter.
  std::vector<Reference> references(size_t step,
                                    std::vector<Pointer> (*pointers_of)(const Journal&, const Step&)) const {
    std::vector<Reference> references;
    for (const Pointer& pointer : pointers_of(journal_, call_.steps[step])) references.push_back({pointer});
    for (size_t call = 0; call < series_.calls().size() && !references.empty(); ++call) {
      const Step* counterpart = series_.counterparts[call][step];
      const std::vector<Pointer> pointers =
          counterpart != nullptr ? pointers_of(journal_, *counterpart) : std::vector<Pointer>{};
      for (Reference& reference : references) {
        const auto found = std::ranges::lower_bound(pointers, reference.pointer.at, {}, &Pointer::at);
        const bool present = found != pointers.end() && found->at == reference.pointer.at;
        reference.in_call.push_back(present ? std::optional{*found} : std::nullopt);
      }
      if (call < series_.first_steady) continue;
      std::erase_if(references, [](const Reference& reference) { return !reference.in_call.back(); });
    }
    return references;
  }

  StepUsage examine(size_t index) {
    const Step& step = call_.steps[index];
    StepUsage usage{references(index, words_of), references(index, places_of)};
    if (const auto* launch = step.as<LaunchWork>()) examine_launch(index, *launch, usage);
    for (const Reference& place : usage.places) {
      const bool entering = step.marker != nullptr && enters(*step.marker);
      if (step.marker != nullptr) usage_.slots[place.pointer.owner].marker_steps.push_back(index);
      if (entering) usage_.slots[place.pointer.owner].holds_port = true;
      const bool writes = entering || place.pointer.at == 1;
      (writes ? usage.touch.writes : usage.touch.reads).insert(place.pointer.owner);
      if (!writes) usage.touch.certain_reads.insert(place.pointer.owner);
    }
    for (const Allocations* touched : {&usage.touch.reads, &usage.touch.writes}) {
      for (const AllocationId id : *touched) usage_.slots[id];
    }
    for (const AllocationId id : usage.touch.dereferenced) usage_.slots[id].dereferenced = true;
    return usage;
  }

  void examine_launch(size_t index, const LaunchWork& launch, StepUsage& usage) {
    const Kernel& kernel = journal_.kernels[launch.kernel];
    require_supported(index, kernel);
    std::vector<Pointer> pointers;
    for (Reference& reference : usage.stored) {
      reference.certain = is_certain(kernel, reference.pointer.at);
      pointers.push_back(reference.pointer);
    }
    Touch& touch = usage.touch = touch_of(journal_, call_, launch, pointers);
    Allocations all = touch.reads;
    all.insert(touch.writes.begin(), touch.writes.end());
    for (const AllocationId id : all) {
      const MemoryKind kind = journal_.allocations.at(id).kind;
      if (is_modelled(kind)) continue;
      const auto surely = [&](const Reference& reference) {
        return reference.certain && reference.pointer.owner == id;
      };
      if (touch.certain_reads.contains(id) || std::ranges::any_of(usage.stored, surely)) {
        throw series_.refuse(
            formatted("{} uses {}, which is not modelled", series_.describe(index), name_of(kind)),
            "keep that data in ordinary device memory, and copy it in and out");
      }
      usage_.doubts.push_back(
          formatted("{} may use {}, which is not modelled", call_.steps[index].signature, name_of(kind)));
      for (Allocations* set : {&touch.reads, &touch.writes, &touch.certain_reads, &touch.dereferenced})
        set->erase(id);
    }
  }

  void require_supported(size_t index, const Kernel& kernel) const {
    if (!kernel.effects.unsupported.empty()) {
      throw series_.refuse(
          formatted("{} uses {}, which are not modelled", series_.describe(index),
                    kernel.effects.unsupported),
          "move that kernel out of the region, or have it use plain device memory and direct calls");
    }
    for (const std::string& symbol : kernel.effects.writes.direct.globals) {
      if (std::ranges::count(journal_.variables[kernel.module], symbol, &journal::Variable::symbol) != 0)
        continue;
      throw series_.refuse(
          formatted("{} may write the variable '{}', which the driver cannot locate, so it is not modelled",
                    series_.describe(index), demangled(symbol)),
          "declare it as a `__device__` variable at namespace scope");
    }
  }

  bool is_dereferenced(AllocationId id) const {
    const auto slot = usage_.slots.find(id);
    return slot != usage_.slots.end() && slot->second.dereferenced;
  }

  /// Pointers that work copies into a dereferenced buffer must be relocated where they come from.
  void follow_copied_pointers() {
    const auto targets_of = [&](AllocationId id) -> const Allocations& {
      static const Allocations kNone;
      const auto found = call_.targets.find(id);
      return found != call_.targets.end() ? found->second : kNone;
    };
    for (bool grew = true; std::exchange(grew, false);) {
      for (const StepUsage& step : usage_.steps) {
        for (const AllocationId to : step.touch.writes) {
          if (!is_dereferenced(to) || targets_of(to).empty()) continue;
          for (const AllocationId from : step.touch.reads) {
            if (is_dereferenced(from) ||
                std::ranges::find_first_of(targets_of(from), targets_of(to)) == targets_of(from).end())
              continue;
            grew = usage_.slots[from].dereferenced = true;
          }
        }
      }
    }
  }

  /// Whether a launch may have copied the word's address, and only into buffers from which nothing loads
  /// pointers.
  bool is_stored_as_data(const Touch& touch, const Pointer& pointer) const {
    bool stored = false;
    for (const AllocationId id : touch.writes) {
      if (!call_.targets.contains(id) || !call_.targets.at(id).contains(pointer.owner)) continue;
      if (is_dereferenced(id)) return false;
      stored = true;
    }
    return stored;
  }

  /// Drops the words that equal an address but are data, or that point to what nothing uses.
  void settle_words(size_t index) {
    const Step& step = call_.steps[index];
    const auto* launch = step.as<LaunchWork>();
    std::erase_if(usage_.steps[index].stored, [&](const Reference& word) {
      if (!usage_.slots.contains(word.pointer.owner)) return true;
      if (launch == nullptr) return !is_dereferenced(*step.as<CopyWork>()->target.allocation);
      return !is_root(journal_.kernels[launch->kernel], word.pointer.at) &&
             is_stored_as_data(usage_.steps[index].touch, word.pointer);
    });
  }

  void identify_slots() {
    for (auto& [id, slot] : usage_.slots) slot.in_call.resize(series_.calls().size());
    for (const bool certain : {true, false}) {
      for (const StepUsage& step : usage_.steps) {
        for (const Reference* reference : step.references()) {
          if (reference->certain == certain) vote(*reference);
        }
      }
    }
    // What no word names is a variable, or is reached through a table that stays as it is.
    for (auto& [id, slot] : usage_.slots) {
      for (size_t call = 0; call < slot.in_call.size(); ++call) {
        if (!slot.in_call[call] && series_.calls()[call].found.contains(id)) slot.in_call[call] = id;
      }
    }
  }

  void vote(const Reference& reference) {
    Slot& slot = usage_.slots.at(reference.pointer.owner);
    for (size_t call = 0; call < slot.in_call.size(); ++call) {
      if (!slot.in_call[call] && reference.in_call[call]) slot.in_call[call] = reference.in_call[call]->owner;
    }
  }

  bool is_vendor_launch(const Step& step) const {
    const auto* launch = step.as<LaunchWork>();
    return launch != nullptr && journal_.modules[journal_.kernels[launch->kernel].module].vendor;
  }

  void find_known_writes() {
    for (size_t index = 0; index < call_.steps.size(); ++index) {
      const Allocations& writes = usage_.steps[index].touch.writes;
      if (call_.steps[index].work != nullptr && !is_vendor_launch(call_.steps[index]))
        known_writes_.insert(writes.begin(), writes.end());
    }
  }

  /// A vendor kernel is assumed not to write an input or a persistent buffer that no call changed. One that
  /// was allocated while tracing may be the library's workspace, whose locks a kernel sets and clears again.
  bool vendor_may_write(const Step& step, AllocationId id) const {
    // Where only the ends of a stretch were compared, other work may have put back what it changed.
    const bool watched = step.submission->work.size() == 1 &&
                         journal_.allocations.at(id).size_bytes <= journal::kLargestWatched;
    if (!watched && known_writes_.contains(id)) return true;
    const Slot& slot = usage_.slots.at(id);
    for (size_t call = 0; call < slot.in_call.size(); ++call) {
      if (slot.in_call[call] && series_.calls()[call].changed.contains(*slot.in_call[call])) return true;
    }
    return !slot.holds_port && is_fresh(journal_, series_.calls().front(), id) &&
           (is_fresh(journal_, call_, id) || slot.in_call[series_.last() - 1] == id);
  }

  void count_accesses(size_t index) {
    Touch& touch = usage_.steps[index].touch;
    const auto* launch = call_.steps[index].as<LaunchWork>();
    if (is_vendor_launch(call_.steps[index])) {
      std::erase_if(touch.writes, [&](AllocationId id) { return !vendor_may_write(call_.steps[index], id); });
    }
    const bool tells_reads_from_writes =
        launch == nullptr || journal_.kernels[launch->kernel].effects.analysed();
    for (const AllocationId id : touch.reads) {
      Slot& slot = usage_.slots.at(id);
      if (!slot.read && !slot.written) slot.first_step = index;
      const bool certain =
          touch.certain_reads.contains(id) && (tells_reads_from_writes || !call_.changed.contains(id));
      if (certain && !slot.written && !slot.reads_what_it_found) slot.reads_what_it_found = index;
      slot.read = true;
    }
    for (const AllocationId id : touch.writes) {
      Slot& slot = usage_.slots.at(id);
      if (!slot.read && !slot.written) slot.first_step = index;
      slot.written = true;
    }
  }

  const Series& series_;
  const Journal& journal_;
  const Call& call_;
  Usage usage_;
  Allocations known_writes_;  ///< by work other than vendor kernels
};

}  // namespace

std::vector<const Reference*> StepUsage::references() const {
  std::vector<const Reference*> all;
  all.reserve(places.size() + stored.size());
  for (const Reference& reference : places) all.push_back(&reference);
  for (const Reference& reference : stored) all.push_back(&reference);
  return all;
}

Usage find_usage(const Series& series) { return Finder{series}.find(); }

}  // namespace leapp::recover
