#pragma once

// Finds the rule of a number that the host advances by a steady step: an integer that counts, or a float that
// is summed. A rule is accepted only if it gives the exact bits of every sample.

#include <optional>
#include <span>
#include <vector>

#include "program/scalar_rule.h"

namespace leapp::recover {

/// The bits that a number had in one call.
struct Sample {
  uint64_t call = 0;
  uint64_t bits = 0;

  auto operator<=>(const Sample&) const = default;
};

/// Sorted by call. A call has several samples if the trips of a loop differed.
using Series = std::vector<Sample>;

struct Counter {
  uint64_t first_call = 0;
  uint64_t start = 0;  ///< Its bits when `first_call` starts.
  ScalarRule advance;  ///< What one call does to it.

  /// Its bits when that call starts, which must not be before `first_call`.
  uint64_t at(uint64_t call) const;
};

/// Finds a counter that gives the samples, which have the type `passed`. `likely_steps` is how often a call
/// seems to add the step. Floats show a double's step only roughly, so the simplest number that fits is
/// taken.
std::optional<Counter> fit_counter(const Series& samples, Dtype passed, uint64_t first_call,
                                   uint32_t likely_steps);

/// Finds how the samples follow from the counter's value at the start of each call, if they do.
std::optional<ScalarRule> follow_counter(const Counter& counter, const Series& samples, Dtype passed);

/// Finds the steady step that takes the first number of each pair to the second.
std::optional<ScalarRule> fit_advance(std::span<const std::pair<uint64_t, uint64_t>> pairs, Dtype dtype);

/// The most additions in one call that are tried.
constexpr uint32_t kMostSubsteps = 100;

}  // namespace leapp::recover
