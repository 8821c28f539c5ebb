#include "recover/evidence.h"

#include <algorithm>
#include <cstring>

#include "recover/state.h"

namespace leapp::recover {
namespace {

using journal::Contents;

/// Keeps a step times a number of calls within 64 bits.
constexpr int64_t kMostCallsApart = int64_t{1} << 22;

Blob part_of(const Contents& contents, uint64_t offset, uint64_t size_bytes) {
  Bytes part(size_bytes);
  uint64_t done = 0;
  contents.bytes.stream([&](ByteSpan piece) {
    const uint64_t begin = std::max(offset, done);
    const uint64_t end = std::min(offset + size_bytes, done + piece.size());
    if (begin < end) std::memcpy(&part[begin - offset], &piece[begin - done], end - begin);
    done += piece.size();
  });
  return Blob{std::move(part)};
}

}  // namespace

std::map<AllocationId, Uses> uses_of_slots(const Series& series, const Usage& usage) {
  const Journal& journal = series.journal;
  std::map<AllocationId, Uses> all;
  for (const auto& [id, slot] : usage.slots) all[id];
  for (size_t index = 0; index < usage.steps.size(); ++index) {
    const Step& step = series.captured().steps[index];
    const Touch& touch = usage.steps[index].touch;
    const auto* launch = step.as<journal::LaunchWork>();
    const Kernel* kernel = launch != nullptr ? &journal.kernels[launch->kernel] : nullptr;
    const bool fills = step.as<journal::FillWork>() != nullptr;
    const bool uploads = !fills && journal::set_by_host(*step.work) != nullptr;
    for (const AllocationId id : touch.writes) {
      if (!uploads) all[id].writers.push_back(index);
      all[id].uploaded |= uploads;
    }
    for (const Reference* reference : usage.steps[index].references()) {
      Uses& uses = all[reference->pointer.owner];
      uses.references.push_back(reference);
      uses.surely_written |= !uploads && reference->certain &&
                             touch.writes.contains(reference->pointer.owner) &&
                             (kernel == nullptr || kernel->effects.analysed());
      if (reference->certain && !fills)
        uses.only_by_vendor &= kernel != nullptr && journal.modules[kernel->module].vendor;
    }
  }
  return all;
}

Evidence::Evidence(const Series& series, const Slot& slot, AllocationId id, const Uses& uses)
    : series_(series),
      slot_(slot),
      id_(id),
      uses_(uses),
      history_(series, slot),
      size_bytes_(series.journal.allocations.at(id).size_bytes) {}

bool Evidence::any_steady_call(const std::function<bool(size_t)>& holds) const {
  for (size_t call = series_.first_steady; call <= series_.last(); ++call) {
    if (holds(call)) return true;
  }
  return false;
}

bool Evidence::moves(const Reference& reference) const {
  return any_steady_call(
      [&](size_t call) { return reference.in_call[call]->offset_bytes != reference.pointer.offset_bytes; });
}

Views Evidence::views(Side side, uint64_t size_bytes, const std::function<int64_t(size_t)>& offset_in) const {
  Views views(series_.calls().size());
  for (size_t call = 0; call < views.size(); ++call) {
    const Contents* contents = (history_.*side)(call);
    if (contents != nullptr && (!slot_.dereferenced || contents->targets.empty())) {
      const journal::Allocation& allocation = series_.journal.allocations.at(contents->allocation);
      const auto offset = static_cast<uint64_t>(offset_in(call));
      if (allocation.size_bytes == size_bytes_ && fits(offset, size_bytes, size_bytes_)) {
        views[call] = {{allocation.address + offset, allocation.id},
                       {size_bytes},
                       size_bytes == size_bytes_ ? whole_value(contents->bytes, size_bytes)
                                                 : part_of(*contents, offset, size_bytes)};
      }
    }
    if (!views[call] && call >= series_.first_steady) return {};
  }
  return views;
}

Views Evidence::whole(Side side) const {
  return views(side, size_bytes_, [](size_t) { return 0; });
}

Views Evidence::slices(Side side) const {
  if (series_.journal.start.pools_on) return {};
  const auto calls_before_last = [&](size_t call) {
    return static_cast<int64_t>(series_.captured().number - series_.calls()[call].number);
  };
  const size_t previous = series_.last() - 1;
  if (calls_before_last(previous) < 1 || calls_before_last(0) > kMostCallsApart) return {};
  int64_t step = 0;
  int64_t start = INT64_MAX;
  for (const Reference* reference : uses_.references) {
    const int64_t offset = reference->pointer.offset_bytes;
    const int64_t own = (offset - reference->in_call[previous]->offset_bytes) / calls_before_last(previous);
    const bool walks =
        own > 0 && (step == 0 || own == step) && !any_steady_call([&](size_t call) {
          return reference->in_call[call]->offset_bytes != offset - own * calls_before_last(call);
        });
    if (!walks && reference->certain) return {};
    if (!walks) continue;
    step = own;
    start = std::min(start, offset);
  }
  if (step == 0 || start < 0 || std::cmp_greater_equal(start, size_bytes_)) return {};
  return views(side, std::min<uint64_t>(step, size_bytes_ - start),
               [&](size_t call) { return start - step * calls_before_last(call); });
}

bool Evidence::is_indexed_by_host() const {
  const auto surely_moves = [&](const Reference* reference) {
    return reference->certain && moves(*reference);
  };
  return !series_.journal.start.pools_on && std::ranges::any_of(uses_.references, surely_moves);
}

bool Evidence::is_updated() const {
  if (size_bytes_ > journal::kLargestWatched) {
    return !uses_.writers.empty() && history_.changed_by_steady_calls() &&
           (!uses_.uploaded || uses_.surely_written);
  }
  return any_steady_call([&](size_t call) {
    return std::ranges::any_of(uses_.writers, [&](size_t step) {
      const std::vector<journal::Change>& changes = series_.counterparts[call][step]->submission->changes;
      return std::ranges::count(changes, slot_.in_call[call], &journal::Change::allocation) != 0;
    });
  });
}

bool Evidence::changes_between_calls() const {
  return history_.call_that_found_other_bytes() &&
         (!history_.changed_by_steady_calls() || history_.call_before_outside_change());
}

bool Evidence::is_handed_on() const {
  int majority = 0;
  for (size_t call = series_.first_steady; call < series_.last(); ++call) {
    if (series_.adjoins_next(call))
      majority += same_bytes(history_.left(call), history_.found(call + 1)) ? 1 : -1;
  }
  return majority > 0;
}

bool Evidence::is_an_earlier_result() const {
  return any_steady_call([&](size_t call) {
    const Contents* found = history_.found(call);
    if (found == nullptr || call == 0 || slot_.in_call[call - 1] == found->allocation) return false;
    return std::ranges::any_of(std::span{series_.calls()}.first(call), [&](const Call& earlier) {
      const auto left = earlier.left.find(found->allocation);
      return left != earlier.left.end() && earlier.changed.contains(found->allocation) &&
             same_bytes(left->second, found);
    });
  });
}

bool Evidence::contents_matter() const {
  const Step& first = series_.captured().steps[slot_.first_step];
  const auto* fill = first.as<journal::FillWork>();
  const auto* copy = first.as<journal::CopyWork>();
  if (fill != nullptr && pattern_of(fill->fill).size_bytes() == size_bytes_) return false;
  if (copy != nullptr && copy->source.allocation != id_ && copy->pattern.size_bytes() == size_bytes_)
    return false;
  if (slot_.read) return true;

  // It is only written, but perhaps not all of it: look for a word that other code sets and two calls keep.
  std::vector<Bytes> held;
  for (const size_t call : {series_.last() - 1, series_.last()}) {
    for (const Contents* contents : {history_.found(call), history_.left(call)}) {
      if (contents == nullptr) return false;
      held.push_back(part_of(*contents, 0, size_bytes_).bytes());
    }
  }
  for (size_t at = 0; at < size_bytes_; at += sizeof(uint32_t)) {
    const auto same = [&](size_t one, size_t other) {
      return std::memcmp(&held[one][at], &held[other][at], std::min(sizeof(uint32_t), size_bytes_ - at)) == 0;
    };
    if (same(0, 1) && same(2, 3) && !same(0, 2)) return true;
  }
  return false;
}

bool Evidence::is_workspace() const {
  constexpr uint64_t kSmallestBytes = uint64_t{1} << 20;
  constexpr uint64_t kEndBytes = 4096;
  if (!uses_.only_by_vendor || size_bytes_ < kSmallestBytes || history_.left(series_.last()) == nullptr)
    return false;
  const auto end_of = [&](const Contents& contents) {
    return part_of(contents, size_bytes_ - kEndBytes, kEndBytes);
  };
  const Blob end = end_of(*history_.left(series_.last()));
  return !any_steady_call([&](size_t call) {
    return slot_.in_call[call] != id_ || history_.found(call) == nullptr ||
           end_of(*history_.found(call)) != end;
  });
}

}  // namespace leapp::recover
