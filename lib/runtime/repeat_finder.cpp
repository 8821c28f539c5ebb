#include "runtime/repeat_finder.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace leapp {

RepeatFinder::RepeatFinder(std::vector<uint32_t> symbols, const Limits& limits)
    : symbols_(std::move(symbols)), limits_(limits) {}

std::vector<Stretch> RepeatFinder::divide(size_t begin, size_t end) {
  // A search for a new pattern is too slow to make at every position.
  constexpr size_t kSearchInterval = 64;
  std::vector<Stretch> stretches;
  for (size_t position = begin; position < end; position = stretches.back().end) {
    const bool follows_gap = !stretches.empty() && !stretches.back().pattern;
    std::optional<size_t> pattern = known_pattern(position, end);
    if (!pattern && (!follows_gap || (position - stretches.back().begin) % kSearchInterval == 0))
      pattern = new_pattern(position, end);
    if (pattern) {
      stretches.push_back({position, position + patterns_[*pattern].size(), pattern});
    } else if (follows_gap) {
      ++stretches.back().end;
    } else {
      stretches.push_back({position, position + 1});
    }
  }
  return stretches;
}

std::optional<size_t> RepeatFinder::known_pattern(size_t begin, size_t end) const {
  const Symbols all{symbols_};
  const auto found = std::ranges::find_if(patterns_, [&](const Stretch& first) {
    return first.size() <= end - begin &&
           std::ranges::equal(all.subspan(first.begin, first.size()), all.subspan(begin, first.size()));
  });
  return found == patterns_.end() ? std::nullopt : found->pattern;
}

/// A pattern reaches to where its first symbols come again, so that the next stretch is likely to match it.
std::optional<size_t> RepeatFinder::new_pattern(size_t begin, size_t end) {
  constexpr size_t kReach = 4;
  const size_t room = limits_.total - total_;
  const Symbols head = Symbols{symbols_}.subspan(begin, std::min(limits_.usual, end - begin));
  if (head.size() < limits_.shortest || head.size() > room) return std::nullopt;
  const Symbols rest = Symbols{symbols_}.subspan(begin + head.size());
  const Symbols ahead = rest.first(std::min(rest.size(), kReach * limits_.total));
  const auto again =
      std::search(ahead.begin(), ahead.end(), std::boyer_moore_searcher{head.begin(), head.end()});
  if (again == ahead.end()) return std::nullopt;
  const size_t period = head.size() + static_cast<size_t>(again - ahead.begin());
  const size_t size = std::min({period, room, end - begin});
  total_ += size;
  return patterns_.emplace_back(Stretch{begin, begin + size, patterns_.size()}).pattern;
}

}  // namespace leapp
