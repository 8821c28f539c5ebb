#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace leapp {

/// Adjacent positions of a sequence.
struct Stretch {
  size_t begin = 0;
  size_t end = 0;
  std::optional<size_t> pattern;  ///< stretches with the same number hold the same symbols

  size_t size() const { return end - begin; }
  bool operator==(const Stretch&) const = default;
};

/// Finds the stretches of a sequence that come again and again, as the trips of an unrolled loop do.
class RepeatFinder {
 public:
  struct Limits {
    size_t shortest = 0;  ///< the length of a pattern that fills what is left of its range
    size_t usual = 0;     ///< a shorter period is taken several times over, until it has this length
    size_t total = 0;     ///< the length of all patterns together
  };

  RepeatFinder(std::vector<uint32_t> symbols, const Limits& limits);

  /// Covers a range with stretches. Patterns are numbered from 0 as they first appear, and serve later ranges
  /// too.
  std::vector<Stretch> divide(size_t begin, size_t end);

 private:
  using Symbols = std::span<const uint32_t>;

  std::optional<size_t> known_pattern(size_t begin, size_t end) const;
  std::optional<size_t> new_pattern(size_t begin, size_t end);

  std::vector<uint32_t> symbols_;
  Limits limits_;
  std::vector<Stretch> patterns_;  ///< the first stretch of each
  size_t total_ = 0;
};

}  // namespace leapp
