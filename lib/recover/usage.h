#pragma once

#include "recover/series.h"
#include "recover/touch.h"

namespace leapp::recover {

/// An address that a step of the captured call uses, with its counterpart in every call.
struct Reference {
  Pointer pointer;  ///< `at` is its place in a launch's parameters or an upload's bytes
  bool certain = true;
  std::vector<std::optional<Pointer>> in_call;
};

struct StepUsage {
  std::vector<Reference> stored;  ///< words of the parameters or of the upload that replay must relocate
  std::vector<Reference> places;  ///< a copy's ends, a fill's target, a port's view
  Touch touch;

  /// Both kinds.
  std::vector<const Reference*> references() const;

  /// Offsets of 4-byte words in the parameters that differ between calls, and were taken for leftovers.
  std::vector<uint32_t> varying_words;
};

/// The part that one of the captured call's allocations plays. In other calls, others may play it.
struct Slot {
  std::vector<std::optional<AllocationId>> in_call;
  bool read = false;
  bool written = false;
  bool dereferenced = false;  ///< pointers in it are relocated
  bool holds_port = false;    ///< an input or a state is a view of it
  size_t first_step = 0;
  std::vector<size_t> marker_steps;  ///< of every port that is a view of it

  /// The first step that surely reads it, if none may have written it before.
  std::optional<size_t> reads_what_it_found;
};

/// Which words are pointers, and what each step of the captured call may read and write.
struct Usage {
  std::vector<StepUsage> steps;
  std::map<AllocationId, Slot> slots;

  /// Things that were accepted for want of proof against them: the likely causes if the replay differs.
  std::vector<std::string> doubts;
};

/// Throws a refusal for a kernel that uses memory or a feature that is not modelled.
Usage find_usage(const Series& series);

}  // namespace leapp::recover
