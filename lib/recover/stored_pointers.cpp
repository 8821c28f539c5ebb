// The analysis cannot tell a pointer from an integer, and it takes shared memory for one place. So by its
// account many a tensor may hold the addresses of the tensors that it was computed from. If those were all
// followed, each launch would come to depend on all earlier ones. They are therefore recorded only for a
// "holder": a buffer that there is a reason to take for a table of pointers. A holder is a buffer
//
// - from which an analysed kernel loads an address, and which that kernel names directly;
// - in which a pointer was seen, or has already been inferred;
// - which a kernel may reach and load an address from, and which held only zeros, as null pointers are; or
// - whose words are copied to a holder.
//
// Any other buffer that a kernel may load an address from gets only the pointers of exact stores.

#include "recover/stored_pointers.h"

#include <algorithm>
#include <ranges>

#include "recover/capture.h"

namespace leapp::recover {
namespace {

/// The allocations that some stored values may point to, each with the best evidence for that.
using Pointees = std::map<AllocationId, Evidence>;

void add_pointee(Pointees& pointees, AllocationId id, Evidence evidence) {
  Evidence& known = pointees.try_emplace(id, evidence).first->second;
  known = std::max(known, evidence);
}

class PointerInference {
 public:
  PointerInference(const Journal& journal, Call& call) : journal_(journal), call_(call) {
    for (const RecordedStep& step : call.steps) {
      const auto* launch = step.as<journal::LaunchWork>();
      // NVIDIA's libraries are assumed to store no pointers but those that they were seen to store.
      if (launch != nullptr && !journal.modules[journal.kernels[launch->kernel].module].vendor) {
        work_.push_back({step.work, pointers_of_launch(journal, *step.work)});
      } else if (step.upload() != nullptr) {
        follow_upload(*step.upload(), step.reached());
      } else if (step.work != nullptr && journal::device_copy(*step.work) != nullptr) {
        work_.push_back({step.work});
      }
    }
  }

  /// Holders spread from later work to earlier work, and pointers the other way, so both orders are swept.
  void run() {
    const auto follow = [&](const Work& work) { follow_work(work); };
    do {
      grew_ = false;
      std::ranges::for_each(work_ | std::views::reverse, follow);
      std::ranges::for_each(work_, follow);
    } while (grew_);
  }

 private:
  struct Work {
    const journal::Work* work = nullptr;
    std::vector<Pointer> pointers;  ///< Those in a launch's parameters.
  };

  bool is_holder(AllocationId id) const { return holders_.contains(id) || call_.targets.contains(id); }

  bool holds_seen_pointer(AllocationId holder) const {
    return std::ranges::any_of(call_.targets_of(holder), [&](AllocationId id) {
      return call_.evidence_of(holder, id) == Evidence::kSeen;
    });
  }

  void add_all(Allocations& to, const Allocations& more) {
    for (const AllocationId id : more) grew_ |= to.insert(id);
  }

  void add_target(AllocationId holder, AllocationId target, Evidence evidence) {
    if (call_.targets_of(holder).contains(target) && call_.evidence_of(holder, target) >= evidence) return;
    call_.targets[holder].insert(target);
    call_.inferred_targets[{holder, target}] = evidence;
    grew_ = true;
  }

  /// Adds what the words of `source` may point to.
  void add_copied(AllocationId source, Evidence evidence, Pointees& pointees) const {
    for (const AllocationId id : call_.targets_of(source))
      add_pointee(pointees, id, std::min(evidence, call_.evidence_of(source, id)));
  }

  /// Whether the buffer can hold a pointer, and was all zeros whenever the recorder looked at it.
  bool stayed_null(AllocationId id) const {
    const uint64_t size_bytes = journal_.allocations.at(id).size_bytes;
    const auto contents = call_.start_contents.find(id);
    return size_bytes >= sizeof(uint64_t) && size_bytes <= journal::kLargestComparedBytes &&
           contents != call_.start_contents.end() && contents->second->bytes.empty() &&
           !call_.changed.contains(id);
  }

  /// The recorder can miss uploaded pointers, since it looks at memory only after a whole graph has run.
  void follow_upload(const journal::CopyWork& upload, const std::vector<AllocationId>& reached) {
    if (reached.size() < 2) return;
    for (const Pointer& pointer : pointers_in(journal_, upload.payload, reached))
      add_target(*upload.target.allocation, pointer.owner, Evidence::kStored);
  }

  void follow_copy(AllocationId source, AllocationId target) {
    if (!is_holder(target) && !reached_.contains(target)) return;
    add_all(is_holder(target) ? holders_ : reached_, {source});
    Pointees pointees;
    add_copied(source, Evidence::kStored, pointees);
    for (const auto& [id, evidence] : pointees) add_target(target, id, evidence);
  }

  void follow_work(const Work& work) {
    if (const journal::CopyWork* copy = journal::device_copy(*work.work)) {
      follow_copy(*copy->source.allocation, *copy->target.allocation);
      return;
    }
    const auto& launch = std::get<journal::LaunchWork>(work.work->action);
    const Kernel& kernel = journal_.kernels[launch.kernel];
    const AllocationAccess access = access_of(journal_, call_, launch, work.pointers);
    add_all(reached_, access.dereferenced);
    for (const AllocationId id : access.dereferenced) {
      if (stayed_null(id)) add_all(holders_, {id});
    }
    if (!kernel.effects.analysed()) {
      follow_unknown_stores(access);
      return;
    }
    for (const Access* used : {&kernel.effects.reads, &kernel.effects.writes})
      add_all(holders_, owners_of(journal_, kernel, work.pointers, used->indirect));
    if (!journal_.pointer_stores.contains(launch.kernel)) return;
    for (const PointerStore& store : journal_.pointer_stores[launch.kernel])
      follow_store(kernel, work.pointers, store);
  }

  /// A kernel that was not analysed may store the address of whatever it reaches.
  void follow_unknown_stores(const AllocationAccess& access) {
    for (const AllocationId place : access.writes) {
      if (!is_holder(place)) continue;
      for (const AllocationId id : access.reads) add_target(place, id, Evidence::kAssumed);
    }
  }

  void follow_store(const Kernel& kernel, std::span<const Pointer> pointers, const PointerStore& store) {
    const auto owners = [&](const Roots& roots) { return owners_of(journal_, kernel, pointers, roots); };
    Allocations places = reachable_from(journal_, call_, owners(store.places.indirect));
    places.merge(owners(store.places.direct));
    places.erase_if(
        [&](AllocationId id) { return !is_holder(id) && !(store.exact && reached_.contains(id)); });
    if (places.empty()) return;

    const Allocations sources = owners(store.values.indirect);
    const Evidence evidence = store.exact ? Evidence::kStored : Evidence::kAssumed;
    Pointees copied;
    for (const AllocationId id : sources) add_copied(id, evidence, copied);
    for (const AllocationId id : reachable_from(journal_, call_, sources))
      add_copied(id, Evidence::kAssumed, copied);

    // A pointer that is an argument by itself is surely meant, if it goes where other pointers were seen.
    std::vector<Pointer> arguments;
    std::ranges::copy_if(pointers, std::back_inserter(arguments),
                         [&](const Pointer& pointer) { return is_small_parameter(kernel, pointer.at); });
    for (const AllocationId place : places) {
      // Whatever is loaded from behind a table counts as a copy of the table's pointers, though it is nearly
      // always data. So only holders get the copied pointers.
      if (is_holder(place)) {
        if (store.exact) add_all(holders_, sources);
        for (const auto& [id, each] : copied) add_target(place, id, each);
      }
      for (const AllocationId id : owners(store.values.direct)) add_target(place, id, evidence);
      if (!holds_seen_pointer(place)) continue;
      for (const AllocationId id : owners_of(journal_, kernel, arguments, store.values.direct))
        add_target(place, id, Evidence::kStored);
    }
  }

  const Journal& journal_;
  Call& call_;
  std::vector<Work> work_;
  Allocations holders_;  ///< Beside those that have an entry in Call::targets.
  Allocations reached_;  ///< A kernel other than a vendor's may load an address from these, or from a copy.
  bool grew_ = false;
};

}  // namespace

void infer_stored_pointers(const Journal& journal, RegionCalls& region) {
  for (Call& call : region.calls) PointerInference{journal, call}.run();
}

void keep_stored_addresses_valid(Capture& capture) {
  const Call& call = capture.aligned.captured();
  // No pass replaces a buffer that initial bytes point to, and the runtime does not bind one.
  std::set<BufferId> pinned;
  for (const Buffer& buffer : capture.region.buffers) {
    for (const Relocation& pointer : buffer.relocations) pinned.insert(pointer.target.buffer);
  }
  for (const auto& [holder, tracked] : capture.usage.buffers) {
    const bool lasts = tracked.holds_port || capture.buffer_of(holder).kind == BufferKind::kPersistent;
    if (!lasts || !tracked.dereferenced) continue;
    for (const AllocationId id : call.targets_of(holder)) {
      // An allocation that the call makes has another address in the next call, in the traced program too.
      if (!capture.buffer_ids.contains(id) || is_fresh(capture.aligned.journal, call, id)) continue;
      const BufferId target = capture.buffer_ids.at(id);
      Buffer& buffer = capture.region.buffers[target];
      if (buffer.kind == BufferKind::kScratch && !buffer.global && !pinned.contains(target))
        buffer.kind = BufferKind::kPersistent;
    }
  }
}

}  // namespace leapp::recover
