#pragma once

// Where a replay first differed from the traced program, and why, as plain data.

#include <optional>
#include <string>
#include <vector>

#include "program/observations.h"

namespace leapp {

/// The most likely reason for a difference.
enum class Cause : uint8_t {
  kUnknown,
  kChangedConstant,
  kUndeclaredInput,
  kRandomOffset,
  kDownloadedValue,
  kChangedParameter,
  kCarriedOver,    ///< a buffer differed already when the call began
  kUninitialised,  ///< a kernel read memory that the call had not written
  kAtomicOrder,
  kTiming,  ///< the result is right when the operations run one at a time
  kFault,
};

/// Returns the name that JSON uses, such as "changed_constant".
std::string_view name_of(Cause cause);

/// Four bytes of a launch's parameters that changed between calls.
struct ChangedWord {
  uint32_t offset = 0;
  uint32_t eager = 0;  ///< the value in the traced call whose result differs
  uint32_t replayed = 0;
};

/// An operation or a buffer, as reports refer to it.
struct Numbered {
  uint32_t number = 0;
  std::string description;  ///< "launch 12 (scale_rows)", "buffer 4 (16 B)"
};

struct Divergence {
  Cause cause = Cause::kUnknown;
  std::optional<Numbered> operation;  ///< the first that went wrong; unset for kTiming
  std::string kernel;                 ///< its whole demangled name; empty if it is no launch
  std::string source_line;            ///< where the traced program issued it; may be empty
  std::optional<Numbered> buffer;     ///< the buffer that it writes and that the wrong port depends on
  std::optional<Numbered> culprit;    ///< a buffer that it reads and that differed from eager
  std::vector<ChangedWord> words;     ///< its parameter words that had other values in eager

  /// False if the buffer could not be compared with eager's. The operation is then only the likeliest one.
  bool confirmed = true;

  /// The number of earlier operations that the port depends on and whose results could not be compared.
  uint64_t unchecked = 0;
};

/// Returns lower-case phrases that give the operation and the buffer, any parameter bytes, and the cause.
std::vector<std::string> describe(const Divergence& divergence);

/// Returns what the user should do about the cause.
std::string remedy_for(const Divergence& divergence);

}  // namespace leapp
