#include "recover/history.h"

#include <algorithm>

#include "base/text.h"

namespace leapp::recover {
namespace {

using Writes = std::map<AllocationId, WriteBetweenCalls>;

void add_writes(const AlignedCalls& aligned, const journal::Work& work, Writes& writes) {
  const Journal& journal = aligned.journal;
  const auto add = [&](AllocationId id, bool resets) {
    writes[id] = std::max(writes[id], resets ? WriteBetweenCalls::kReset : WriteBetweenCalls::kPartial);
  };
  if (const std::optional<journal::CopyWork> transfer = as_transfer(work)) {
    const std::optional<AllocationId> id = transfer->target.allocation;
    if (id) add(*id, transfer->pattern.size_bytes() == journal.allocations.at(*id).size_bytes);
  } else if (const auto& launch = std::get<journal::LaunchWork>(work.action);
             journal.kernels[launch.kernel].effects.analysed()) {
    // A kernel that reads nothing is how frameworks fill a tensor.
    const AllocationAccess access =
        access_of(journal, aligned.captured(), launch, pointers_of_launch(journal, work));
    for (const AllocationId id : access.writes) add(id, access.reads.empty());
  }
}

}  // namespace

bool same_bytes(const journal::Contents* one, const journal::Contents* other) {
  return one != nullptr && other != nullptr && one->bytes == other->bytes;
}

Blob whole_value(const Blob& bytes, uint64_t size_bytes) {
  return bytes.empty() ? Blob{Bytes(size_bytes)} : bytes;
}

const journal::Contents* BufferHistory::look_up(
    const std::map<AllocationId, const journal::Contents*>& contents, size_t call) const {
  const auto entry = tracked_.in_call[call] ? contents.find(*tracked_.in_call[call]) : contents.end();
  return entry != contents.end() ? entry->second : nullptr;
}

const journal::Submission* BufferHistory::first_steady_use(size_t call) const {
  const RecordedStep* step = aligned_.counterparts[call][tracked_.first_step];
  return step != nullptr ? step->submission : nullptr;
}

const journal::Contents* BufferHistory::before_steady_use(size_t call) const {
  const Journal& journal = aligned_.journal;
  const journal::Submission* use = first_steady_use(call);
  if (call >= aligned_.first_steady || use == nullptr || at_start(call) == nullptr) return at_start(call);
  const journal::Change* latest = nullptr;
  for (const journal::Event& event : aligned_.calls()[call].events) {
    const auto* submission = std::get_if<journal::Submission>(&event);
    if (submission == use) break;
    if (submission == nullptr) continue;
    const auto change =
        std::ranges::find(submission->changes, *tracked_.in_call[call], &journal::Change::allocation);
    if (change != submission->changes.end()) latest = &*change;
  }
  if (latest == nullptr) return at_start(call);
  const auto saved = journal.intermediate_contents.find(latest->digest);
  if (saved != journal.intermediate_contents.end()) return &saved->second;
  if (!tracked_.first_read_of_old_bytes) return at_start(call);
  throw aligned_.refuse(
      formatted(
          "call {} gives a first value to state that {} reads, and the recording had no room for that value",
          aligned_.calls()[call].number, aligned_.describe(*tracked_.first_read_of_old_bytes)),
      "create that state before the first call, and declare it");
}

std::optional<size_t> BufferHistory::call_with_other_start() const {
  for (size_t call = aligned_.last(); call-- > aligned_.first_steady;) {
    if (at_start(call) == nullptr || same_bytes(at_start(call), at_start(aligned_.last()))) continue;
    if (!is_fresh(aligned_.journal, aligned_.calls()[call], *tracked_.in_call[call])) return call;
  }
  return std::nullopt;
}

std::optional<size_t> BufferHistory::call_before_other_change() const {
  for (size_t call = aligned_.first_steady; call < aligned_.last(); ++call) {
    if (aligned_.adjoins_next(call) && at_start(call) != nullptr &&
        !same_bytes(at_end(call), at_start(call + 1)))
      return call;
  }
  return std::nullopt;
}

bool BufferHistory::rotates() const {
  const size_t previous = aligned_.last() - 1;
  const std::optional<AllocationId> now = tracked_.in_call.back();
  return now && tracked_.in_call[previous] && now != tracked_.in_call[previous] &&
         *now < aligned_.calls()[previous].first_fresh;
}

std::optional<AllocationId> BufferHistory::idle_partner(const Usage& usage) const {
  const size_t last = aligned_.last();
  if (aligned_.journal.start.pools_on || !tracked_.written || tracked_.holds_port ||
      !tracked_.first_read_of_old_bytes || last < aligned_.first_steady + 2 || !rotates())
    return std::nullopt;
  const AllocationId partner = tracked_.in_call[last - 1].value();
  const auto size_of = [&](AllocationId id) { return aligned_.journal.allocations.at(id).size_bytes; };
  if (usage.buffers.contains(partner) || size_of(partner) != size_of(tracked_.id)) return std::nullopt;
  for (size_t call = 0; call <= last; ++call) {
    const bool takes_its_turn = tracked_.in_call[call] == ((last - call) % 2 == 0 ? tracked_.id : partner);
    if (!takes_its_turn || at_start(call) == nullptr || at_end(call) == nullptr ||
        (call < last && !aligned_.adjoins_next(call)) ||
        (call >= 2 && !same_bytes(at_end(call - 2), at_start(call))) ||
        (tracked_.dereferenced && !at_end(call)->targets.empty()))
      return std::nullopt;
  }
  return partner;
}

std::map<AllocationId, AllocationId> find_rebindings(const AlignedCalls& aligned, const Usage& usage) {
  std::map<AllocationId, AllocationId> rebindings;
  const size_t previous = aligned.last() - 1;
  if (aligned.journal.start.pools_on || !aligned.adjoins_next(previous)) return rebindings;
  std::map<AllocationId, AllocationId> played_before;
  for (const auto& [id, tracked] : usage.buffers) {
    if (tracked.in_call[previous]) played_before.emplace(*tracked.in_call[previous], id);
  }
  for (const auto& [id, tracked] : usage.buffers) {
    const auto source = played_before.find(id);
    if (source == played_before.end() || tracked.in_call[previous] == id) continue;
    const auto size_of = [&](AllocationId which) { return aligned.journal.allocations.at(which).size_bytes; };
    const TrackedBuffer& earlier = usage.buffers.at(source->second);
    bool always = size_of(id) == size_of(source->second);
    for (size_t call = aligned.first_steady; always && call < aligned.last(); ++call) {
      if (!aligned.adjoins_next(call)) continue;
      always = tracked.in_call[call + 1] == earlier.in_call[call] &&
               same_bytes(BufferHistory{aligned, earlier}.at_end(call),
                          BufferHistory{aligned, tracked}.at_start(call + 1));
    }
    if (always) rebindings.emplace(id, source->second);
  }
  return rebindings;
}

Writes find_writes_between_calls(const AlignedCalls& aligned, const Usage& usage) {
  Writes result;
  Allocations ignored;
  for (size_t call = aligned.first_steady; call < aligned.last(); ++call) {
    if (!aligned.adjoins_next(call)) continue;
    Writes writes;
    for (const journal::Event& event : aligned.between(call)) {
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission == nullptr) continue;
      for (const journal::Work& work : submission->work) add_writes(aligned, work, writes);
    }
    for (const auto& [id, tracked] : usage.buffers) {
      const std::optional<AllocationId> used = tracked.in_call[call];
      // A buffer that is allocated anew for each call always has to be filled, so only its bytes are judged.
      if (!used || used != tracked.in_call[call + 1] || tracked.holds_port)
        ignored.insert(id);
      else if (result.emplace(id, writes[*used]).first->second != writes[*used])
        result[id] = WriteBetweenCalls::kPartial;
    }
  }
  std::erase_if(result, [&](const auto& entry) {
    return entry.second == WriteBetweenCalls::kNone || ignored.contains(entry.first);
  });
  return result;
}

}  // namespace leapp::recover
