#pragma once

// Questions about a region that its recording cannot answer, and that a replay can. lib/recover asks them and
// acts on the answers, and lib/validate runs the experiments on a GPU.

#include <cstdint>
#include <vector>

#include "program/ids.h"

namespace leapp {

/// Four bytes of a launch's parameters, of which some differed between calls. They are either an argument,
/// which a model must not freeze, or stale bytes in an unused part of a struct.
struct ChangingWord {
  uint32_t offset = 0;

  /// Values that the word had in other calls, or will have if it goes on counting as it did.
  std::vector<uint32_t> real_values;

  /// Values that differ from the recorded one as much as the changing bytes allow. They expose an argument
  /// whose real changes are too small, so far, to move a result.
  std::vector<uint32_t> extreme_values;
};

/// The changing words of one launch.
struct ChangingLaunch {
  uint32_t operation = 0;  ///< the launch's number
  std::vector<ChangingWord> words;
};

/// A word that decides what its launch writes, by positions in a list of ChangingLaunch.
struct UsedWord {
  size_t launch = 0;
  size_t word = 0;
};

/// A buffer that a launch writes on some inputs, though no traced call showed that.
struct HiddenWrite {
  uint32_t operation = 0;  ///< the launch's number
  BufferId buffer{};

  auto operator<=>(const HiddenWrite&) const = default;
};

}  // namespace leapp
