#include "record/call_counter.h"

#include <algorithm>

namespace leapp::record {
namespace {

constexpr uint64_t kMostDropsInARow = 50;
constexpr uint64_t kMostSurplusCalls = 10000;

}  // namespace

OpenCall& CallCounter::begin(const std::string& region, uint64_t thread, bool ignored) {
  OpenCall& call = open_[region] = {.thread = thread};
  if (ignored) return call;
  const Progress& progress = progress_[region];
  call.number = progress.counted + 1;
  if (progress.counted < settings_.skip) return call;
  call.is_case = progress.kept < settings_.calls;
  const bool keep =
      call.is_case ? (progress.counted - settings_.skip) % settings_.every == 0 : progress.kept < wanted();
  const bool watch =
      !has_been_complete_ || progress.kept < wanted() || progress.after_kept < settings_.watch_calls;
  call.level = keep ? RecordLevel::kFull : watch ? RecordLevel::kWatch : RecordLevel::kNone;
  return call;
}

OpenCall CallCounter::end(const std::string& region) {
  OpenCall call = std::move(open_.extract(region).mapped());
  if (call.number == 0) return call;
  Progress& progress = progress_.at(region);
  ++progress.counted;
  progress.drops_in_a_row = 0;
  if (progress.kept == wanted()) {
    ++progress.after_kept;
    ++progress.surplus_calls;
  }
  if (call.level == RecordLevel::kFull) ++progress.kept;
  if (call.level == RecordLevel::kFull || (has_been_complete_ && call.level == RecordLevel::kWatch)) {
    for (auto& [name, other] : progress_) other.surplus_calls = 0;
  }
  has_been_complete_ = has_been_complete_ || complete();
  return call;
}

OpenCall CallCounter::drop(const std::string& region) {
  OpenCall call = std::move(open_.extract(region).mapped());
  if (call.number != 0) ++progress_.at(region).drops_in_a_row;
  return call;
}

std::vector<journal::RegionLead> CallCounter::new_leads(const std::string& region) {
  const OpenCall& call = open_.at(region);
  std::vector<journal::RegionLead> changes;
  if (call.level == RecordLevel::kNone) return changes;
  for (const auto& [other, progress] : progress_) {
    if (other == region) continue;
    const OpenCall* open = find(other);
    const uint64_t begun = std::max(progress.counted, open != nullptr ? open->number : 0);
    const auto lead = static_cast<int64_t>(begun - call.number);
    std::set<int64_t>& leads = progress_.at(region).leads[other];
    if (leads.size() < 2 && leads.insert(lead).second) changes.push_back({region, other, lead});
  }
  return changes;
}

OpenCall* CallCounter::find(const std::string& region) {
  const auto found = open_.find(region);
  return found != open_.end() ? &found->second : nullptr;
}

RecordLevel CallCounter::level() const {
  RecordLevel most = RecordLevel::kNone;
  for (const auto& [region, call] : open_) most = std::max(most, call.level);
  return most;
}

bool CallCounter::complete() const {
  return has_every_region() &&
         std::ranges::all_of(progress_, [&](const auto& entry) { return entry.second.kept == wanted(); });
}

bool CallCounter::has_watched_enough() const {
  return complete() && std::ranges::all_of(progress_, [&](const auto& entry) {
           return entry.second.after_kept >= settings_.watch_calls;
         });
}

bool CallCounter::should_give_up() const {
  return std::ranges::any_of(progress_, [](const auto& entry) {
    return entry.second.drops_in_a_row >= kMostDropsInARow || entry.second.surplus_calls >= kMostSurplusCalls;
  });
}

}  // namespace leapp::record
