#include "recover/lifetimes.h"

#include <algorithm>

#include "base/text.h"
#include "program/dependencies.h"
#include "program/names.h"
#include "recover/history.h"
#include "recover/one_off.h"
#include "recover/outside.h"
#include "recover/state_checks.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

class Settler {
 public:
  explicit Settler(Draft& draft)
      : draft_(draft),
        series_(draft.series),
        journal_(series_.journal),
        outside_(series_),
        rebindings_(find_rebindings(series_, draft.usage)),
        covered_first_(covered_first(draft.region, draft.region.operations)) {
    for (size_t call = 0; call < series_.last(); ++call)
      derived_.push_back(derived_from_inputs(series_.calls()[call]));
    for (const StepUsage& step : draft.usage.steps) {
      for (const Reference* reference : step.references()) {
        (follows_moving_port(series_, draft.usage, *reference) ? moving_ : anchored_)
            .insert(reference->pointer.owner);
      }
    }
  }

  void run() {
    for (const auto& [id, slot] : draft_.usage.slots) settle(id, slot);
    check_one_off_downloads(draft_, derived_);
    Table<OperationId, Operation>& operations = draft_.region.operations;
    operations.insert(operations.begin(), restores_.begin(), restores_.end());
    add_carrying_copies();
  }

 private:
  Buffer& buffer_of(AllocationId id) { return draft_.region.buffers[draft_.buffers.at(id)]; }

  void settle(AllocationId id, const Slot& slot) {
    const History history{series_, slot};
    if (is_fresh(journal_, series_.captured(), id) || covered_first_.contains(draft_.buffers.at(id)) ||
        history.found(series_.last()) == nullptr) {
      rebindings_.erase(id);
      return;
    }
    // Only a port's own slice of this is ever used, as in `for obs in batch`. The other slices are not kept.
    if (slot.written && moving_.contains(id) && !anchored_.contains(id)) {
      buffer_of(id).kind = BufferKind::kPersistent;
      rebindings_.erase(id);
      return;
    }
    if (rebindings_.contains(id)) {
      require_settled_rebinding(id, slot);
      return carry(id, slot);
    }
    check_identity(id, slot);
    const OutsideWrite outside_write = slot.holds_port ? OutsideWrite::kNone : outside_.to(slot);
    if (outside_write == OutsideWrite::kResets && slot.written && !history.call_that_found_other_bytes())
      return restore(id);
    if (outside_write != OutsideWrite::kNone && slot.read && !history.call_before_outside_change()) {
      draft_.warn(
          formatted("other code writes {} between calls, so far without changing it, and the model will not; "
                    "mark it as an input or as state if it can change",
                    describe(buffer_of(id))));
    }
    if (!history.changed_by_steady_calls() && !slot.holds_port) {
      check_unchanged(id, slot);
      buffer_of(id).kind = slot.written ? BufferKind::kPersistent : BufferKind::kConstant;
      return set_initial(buffer_of(id), id, series_.last());
    }
    const std::optional<size_t> outside = history.call_before_outside_change();
    if (!outside) return carry(id, slot);
    if (!history.call_that_found_other_bytes()) return restore(id);
    if (!slot.holds_port) note_outside_change(id, slot, *outside);
    if (slot.holds_port && !journal_.start.pools_on) check_beside_ports(draft_, id, *outside);
    buffer_of(id).kind = BufferKind::kPersistent;
    // What the program keeps beside its ports, in a pool or a struct, starts as the first call found it.
    const bool same_memory =
        series_.first_steady == 0 && slot.in_call.front() == id && history.found(0) != nullptr;
    set_initial(buffer_of(id), id, same_memory ? 0 : series_.last());
  }

  /// The host picks among buffers by a rule that the calls do not show, as a queue of tensors does.
  void check_identity(AllocationId id, const Slot& slot) {
    if (journal_.start.pools_on || slot.holds_port || !slot.reads_what_it_found ||
        !History{series_, slot}.rotates())
      return;
    throw series_.refuse(formatted("a parameter changes between calls: {} reads another of the program's "
                                   "buffers in each call, in place of {}",
                                   series_.describe(*slot.reads_what_it_found), describe(buffer_of(id))),
                         "mark that tensor as an input, or keep the queue in one tensor that is state");
  }

  /// A history that started as several names for one tensor is still filling, so its true length is unknown.
  void require_settled_rebinding(AllocationId id, const Slot& slot) {
    const size_t previous = series_.last() - 1;
    if (!slot.in_call[previous] || slot.in_call[previous] == id) return;
    const auto other = draft_.usage.slots.find(*slot.in_call[previous]);
    if (other == draft_.usage.slots.end() || other->second.in_call[previous] != other->first) return;
    throw series_.refuse(
        formatted("undeclared state is still spreading: {} took the place of {} in the last call, at {}",
                  describe(buffer_of(id)), describe(buffer_of(other->first)),
                  series_.describe(slot.first_step)),
        "declare that history as state, start it from distinct tensors, or raise --calls beyond its "
        "length");
  }

  void check_unchanged(AllocationId id, const Slot& slot) {
    if (const std::optional<size_t> call = History{series_, slot}.call_that_found_other_bytes()) {
      return note_outside_change(id, slot, *call);
    }
    for (size_t call = 0; call < derived_.size() && slot.read && !journal_.start.pools_on; ++call) {
      if (!derived_[call].contains(id)) continue;
      Problem problem = carried_input(id, slot, call).problem();
      if (slot.reads_what_it_found) throw Error{problem};
      if (!slot.dereferenced || History{series_, slot}.found(series_.last())->targets.empty())
        draft_.findings.residues.push_back({draft_.buffers.at(id), std::move(problem)});
      return;
    }
  }

  void note_outside_change(AllocationId id, const Slot& slot, size_t call) {
    const std::string change = formatted("other code changed {} after call {}", describe(buffer_of(id)),
                                         series_.calls()[call].number);
    if (slot.reads_what_it_found && !journal_.start.pools_on) {
      throw series_.refuse(formatted("undeclared input: {}, and {} reads it", change,
                                     series_.describe(*slot.reads_what_it_found)),
                           "mark it as an input, or as state if the region updates it too");
    }
    if (slot.read)
      draft_.findings.doubts.push_back(formatted("{}, so it may be an undeclared input", change));
  }

  /// Other code puts the same bytes back before every call, so replay does that itself.
  void restore(AllocationId id) {
    const uint64_t size = buffer_of(id).size_bytes;
    const BufferId target = draft_.buffers.at(id);
    draft_.remark(formatted("{} is set to the same bytes before every call, so the model sets it too",
                            describe(buffer_of(id))));
    if (History{series_, draft_.usage.slots.at(id)}.found(series_.last())->bytes.empty()) {
      restores_.push_back(draft_.numbered(make_operation(Fill{.target = {target}, .columns = size})));
      return;
    }
    const BufferId source = draft_.add_buffer(BufferKind::kConstant, size);
    set_initial(draft_.region.buffers[source], id, series_.last());
    restores_.push_back(draft_.numbered(make_operation(linear_copy(source, target, size))));
  }

  /// State must not start as an input, as in `if prev is None: prev = q`, or as what one-off work made of
  /// one.
  /// Gives the refusal, rather than throw it, if only a trial can show that the buffer is read.
  std::optional<Problem> check_start(AllocationId id, const Slot& slot, size_t first) {
    const AllocationId start = *slot.in_call[first];
    const auto is_input = [&](const auto& entry) {
      return entry.first.first == journal::MarkerRole::kInput && entry.second->place.allocation == start;
    };
    const bool derived = first > 0 && derived_[first - 1].contains(start);
    if (!derived && std::ranges::none_of(series_.calls()[first].markers, is_input)) return std::nullopt;
    Problem problem = carried_input(id, slot, derived ? first - 1 : first).problem();
    if (slot.reads_what_it_found) throw Error{std::move(problem)};
    return problem;
  }

  Error carried_input(AllocationId id, const Slot& slot, size_t call) {
    return series_.refuse(formatted("one-off work carries an input into later calls: {} holds something of "
                                    "an input of call {}, and {} reads it",
                                    describe(buffer_of(id)), series_.calls()[call].number,
                                    series_.describe(slot.reads_what_it_found.value_or(slot.first_step))),
                          "give it its first value outside the region, and mark it as an input or as state; "
                          "to freeze it on purpose, raise --skip");
  }

  void carry(AllocationId id, const Slot& slot) {
    const History history{series_, slot};
    const History result{series_,
                         rebindings_.contains(id) ? draft_.usage.slots.at(rebindings_.at(id)) : slot};
    Buffer& buffer = buffer_of(id);
    buffer.kind = BufferKind::kPersistent;
    const auto usable = [&](const journal::Contents* contents) {
      return contents != nullptr &&
             journal_.allocations.at(contents->allocation).size_bytes == buffer.size_bytes;
    };
    // In a pool, the first call's one-off work may have put constants beside the state.
    size_t first = journal_.start.pools_on && series_.first_steady > 0 ? series_.last() : 0;
    while (!usable(history.found(first))) ++first;
    set_initial(buffer, id, first);
    if (!slot.read || slot.holds_port || !buffer.relocations.empty() || journal_.start.pools_on) return;

    Carried carried{draft_.buffers.at(id),
                    {},
                    series_.captured().steps[slot.first_step].signature,
                    check_start(id, slot, first)};
    for (size_t call = 0; call <= series_.last(); ++call) {
      const Blob& before = usable(history.found(call)) ? history.found(call)->bytes : buffer.initial;
      carried.values.push_back({before, usable(result.left(call)) ? result.left(call)->bytes : before});
    }
    draft_.findings.carried.push_back(std::move(carried));
  }

  /// The buffer that each allocation of that call played.
  const std::map<AllocationId, BufferId>& buffers_in(size_t call) {
    const auto [entry, added] = buffers_by_call_.try_emplace(call);
    if (!added) return entry->second;
    for (const auto& [id, slot] : draft_.usage.slots) {
      if (slot.in_call[call]) entry->second.emplace(*slot.in_call[call], draft_.buffers.at(id));
    }
    return entry->second;
  }

  void set_initial(Buffer& buffer, AllocationId id, size_t call) {
    const Slot& slot = draft_.usage.slots.at(id);
    const journal::Contents& contents = *History{series_, slot}.found(call);
    buffer.initial = contents.bytes;
    if (!slot.dereferenced || contents.targets.empty()) return;
    const std::map<AllocationId, BufferId>& buffer_then = buffers_in(call);
    for (const Pointer& pointer : pointers_in(journal_, contents.bytes, contents.targets)) {
      const auto target = buffer_then.find(pointer.owner);
      if (target != buffer_then.end())
        buffer.relocations.push_back({pointer.at, {target->second, pointer.offset_bytes}});
    }
  }

  /// All rebindings happen at once, so a source that is itself rebound is first put aside.
  void add_carrying_copies() {
    std::vector<Copy> copies;
    for (const auto& [id, source] : rebindings_) {
      const uint64_t size = buffer_of(id).size_bytes;
      BufferId from = draft_.buffers.at(source);
      if (rebindings_.contains(source)) {
        const BufferId aside = draft_.add_buffer(BufferKind::kScratch, size);
        copies.insert(copies.begin(), linear_copy(std::exchange(from, aside), aside, size));
      }
      copies.push_back(linear_copy(from, draft_.buffers.at(id), size));
    }
    for (const Copy& copy : copies) draft_.region.operations.add(draft_.numbered(make_operation(copy)));
  }

  Draft& draft_;
  const Series& series_;
  const Journal& journal_;
  OutsideWrites outside_;
  std::map<AllocationId, AllocationId> rebindings_;
  std::vector<Allocations> derived_;  ///< for each call but the last
  std::set<BufferId> covered_first_;
  Allocations moving_;    ///< some address in them follows a port that moves
  Allocations anchored_;  ///< some address in them does not
  std::vector<Operation> restores_;
  std::map<size_t, std::map<AllocationId, BufferId>> buffers_by_call_;
};

}  // namespace

void settle_buffers(Draft& draft) { Settler{draft}.run(); }

}  // namespace leapp::recover
