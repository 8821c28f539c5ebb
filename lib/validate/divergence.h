#pragma once

// Where a replay left eager's path, as plain data.

#include <optional>
#include <string>
#include <vector>

#include "program/observations.h"

namespace leapp {

/// Why a replay most likely differs.
enum class Cause : uint8_t {
  kUnknown,
  kChangedConstant,
  kUndeclaredInput,
  kRandomOffset,
  kDownloadedValue,
  kChangedParameter,
  kCarriedOver,    ///< the call began with a buffer that differed already
  kUninitialised,  ///< a kernel read memory that the call had not written
  kAtomicOrder,
  kTiming,  ///< all is well when operations run one at a time
  kFault,
};

/// "changed_constant".
std::string_view name_of(Cause cause);

/// Four bytes of a launch's parameters that changed between calls.
struct ChangedWord {
  uint32_t offset = 0;
  uint32_t eager = 0;  ///< in the call that differs
  uint32_t replayed = 0;
};

/// An operation or a buffer.
struct Numbered {
  uint32_t number = 0;
  std::string description;  ///< "launch 12 (scale_rows)", "buffer 4 (16 B)"
};

struct Divergence {
  Cause cause = Cause::kUnknown;
  std::optional<Numbered> operation;  ///< unset for kTiming
  std::string kernel;                 ///< demangled in full; empty for a copy or a fill
  std::string source_line;            ///< may be empty
  std::optional<Numbered> buffer;     ///< what the operation writes on the way to the port
  std::optional<Numbered> culprit;    ///< what it reads that was not as in eager
  std::vector<ChangedWord> words;     ///< those that eager had otherwise in this call

  /// False if what it wrote could not be compared with eager's, so that it is only the likeliest.
  bool confirmed = true;

  /// Earlier operations on the way to the port whose results could not be compared.
  uint64_t unchecked = 0;
};

/// Lower-case phrases: the operation and the buffer, the parameter bytes if any, and the likely cause.
std::vector<std::string> describe(const Divergence& divergence);

/// What to do about it.
std::string remedy_for(const Divergence& divergence);

}  // namespace leapp
