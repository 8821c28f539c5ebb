// Where the calls leave a doubt, a buffer gets no input or state marker. The rest of recovery then treats it
// as any undeclared buffer: a trial decides whether it is state, and what cannot be followed is refused.
#include <algorithm>

#include "base/text.h"
#include "recover/evidence.h"

namespace leapp::recover {
namespace {

constexpr std::string_view kReadFirst = "is read first by";
constexpr std::string_view kWrittenLast = "is written last by";

/// The allocations that the host reads between calls.
Allocations read_back(const Series& series) {
  Allocations found;
  for (size_t call = 0; call < series.last(); ++call) {
    for (const journal::Event& event : series.between(call)) {
      if (const auto* readback = std::get_if<journal::Readback>(&event)) found.insert(readback->allocation);
    }
  }
  return found;
}

class BufferPorts {
 public:
  BufferPorts(const Series& series, const Usage& usage, std::span<const InferredPort> transfers)
      : series_(series),
        usage_(usage),
        transfers_(transfers),
        uses_(uses_of_slots(series, usage)),
        rebindings_(find_rebindings(series, usage)),
        read_back_(read_back(series)) {
    for (const auto& [id, slot] : usage.slots) {
      if (slot.in_call.front()) ++parts_in_first_call_[*slot.in_call.front()];
    }
  }

  std::vector<InferredPort> find(std::vector<Note>& notes) {
    std::vector<AllocationId> candidates;
    for (const auto& [id, slot] : usage_.slots) {
      const Evidence evidence = evidence_of(id);
      if (add_slices(id) || evidence.is_indexed_by_host()) continue;
      if (is_read_back(id) || !evidence.is_workspace()) {
        candidates.push_back(id);
      } else if (evidence.is_updated()) {
        notes.push_back({false, formatted("a buffer of {} that only vendor kernels use is taken for their "
                                          "workspace, not for an output",
                                          size_text(series_.journal.allocations.at(id).size_bytes))});
      }
    }
    for (const AllocationId id : candidates) {
      if (!is_fresh(series_.journal, series_.captured(), id) && !add_state(id)) add_input(id);
    }
    for (const AllocationId id : candidates) add_output(id);

    // What the host reads is most likely the result, and gets the first numbers.
    std::ranges::stable_sort(ports_, {}, [&](const InferredPort& port) {
      const bool unread =
          port.role == PortRole::kOutput && !is_read_back(*port.after.back()->place.allocation);
      return std::pair{unread, port.step};
    });
    return std::move(ports_);
  }

 private:
  Evidence evidence_of(AllocationId id) const { return {series_, usage_.slots.at(id), id, uses_.at(id)}; }

  bool is_read_back(AllocationId id) const {
    const auto slot = usage_.slots.find(id);
    return slot != usage_.slots.end() &&
           std::ranges::any_of(slot->second.in_call, [&](const auto& played_by) {
             return played_by && read_back_.contains(*played_by);
           });
  }

  /// The first call found a buffer that it did not make, and that played no other part in it.
  bool starts_plainly(const Slot& slot) const {
    const std::optional<AllocationId> first = slot.in_call.front();
    return first && !is_fresh(series_.journal, series_.calls().front(), *first) &&
           parts_in_first_call_.at(*first) == 1;
  }

  /// A kernel that loads pointers from a table may read any buffer in it, including one that it only writes.
  bool is_surely_read(AllocationId id) const {
    const std::optional<size_t> step = usage_.slots.at(id).reads_what_it_found;
    const auto names_it = [&](const Reference* reference) { return reference->pointer.owner == id; };
    return step && (series_.journal.allocations.at(id).kind == journal::MemoryKind::kVariable ||
                    std::ranges::any_of(usage_.steps[*step].references(), names_it));
  }

  bool add_slices(AllocationId id) {
    const Slot& slot = usage_.slots.at(id);
    const Uses& uses = uses_.at(id);
    const Evidence evidence = evidence_of(id);
    if (uses.uploaded) return false;
    if (!evidence.is_updated()) {
      Views before = slot.read ? evidence.slices(&History::found) : Views{};
      if (before.empty()) return false;
      ports_.push_back({PortRole::kInput, std::move(before), {}, slot.first_step, kReadFirst});
      return true;
    }
    Views after = slot.reads_what_it_found ? Views{} : evidence.slices(&History::left);
    if (after.empty()) return false;
    ports_.push_back({PortRole::kOutput, {}, std::move(after), uses.writers.back(), kWrittenLast});
    return true;
  }

  bool add_state(AllocationId id) {
    const Slot& slot = usage_.slots.at(id);
    if (!is_surely_read(id) || !starts_plainly(slot)) return false;
    const Evidence evidence = evidence_of(id);
    const bool rebound = rebindings_.contains(id);
    if (!rebound && (!evidence.is_updated() || !evidence.is_handed_on() ||
                     !History{series_, slot}.call_that_found_other_bytes())) {
      return false;
    }
    const AllocationId next = rebound ? rebindings_.at(id) : id;
    Views before = evidence.whole(&History::found);
    Views after = evidence_of(next).whole(&History::left);
    if (before.empty() || after.empty() || !before.front() || !after.front()) return false;
    ports_.push_back(
        {PortRole::kState, std::move(before), std::move(after), *slot.reads_what_it_found, kReadFirst});
    next_states_.insert(next);
    return true;
  }

  void add_input(AllocationId id) {
    const Evidence evidence = evidence_of(id);
    if (rebindings_.contains(id) || !evidence.changes_between_calls() || evidence.is_an_earlier_result() ||
        !evidence.contents_matter()) {
      return;
    }
    Views before = evidence.whole(&History::found);
    if (!before.empty())
      ports_.push_back({PortRole::kInput, std::move(before), {}, usage_.slots.at(id).first_step, kReadFirst});
  }

  void add_output(AllocationId id) {
    const Uses& uses = uses_.at(id);
    const Evidence evidence = evidence_of(id);
    // A flag that no traced call raised is a result all the same; a weight that a kernel might clamp is not.
    const bool only_a_result = is_fresh(series_.journal, series_.captured(), id) || !usage_.slots.at(id).read;
    if (!evidence.is_updated() && !(uses.surely_written && only_a_result)) return;
    if (next_states_.contains(id) && !is_read_back(id)) return;
    Views after = evidence.whole(&History::left);
    if (after.empty()) return;
    const View& view = *after.back();
    const auto downloads_it = [&](const InferredPort& port) {
      return port.role == PortRole::kOutput && port.step > uses.writers.back() &&
             port.after.back()->place.allocation == id && port.after.back()->value == view.value;
    };
    if (std::ranges::none_of(transfers_, downloads_it))
      ports_.push_back({PortRole::kOutput, {}, std::move(after), uses.writers.back(), kWrittenLast});
  }

  const Series& series_;
  const Usage& usage_;
  std::span<const InferredPort> transfers_;
  std::map<AllocationId, Uses> uses_;
  std::map<AllocationId, AllocationId> rebindings_;
  Allocations read_back_;
  std::map<AllocationId, size_t> parts_in_first_call_;
  Allocations next_states_;
  std::vector<InferredPort> ports_;
};

}  // namespace

std::vector<InferredPort> infer_buffer_ports(const Series& series, const Usage& usage,
                                             std::span<const InferredPort> transfers,
                                             std::vector<Note>& notes) {
  return BufferPorts{series, usage, transfers}.find(notes);
}

}  // namespace leapp::recover
