#pragma once

// What the host gave one operation by value, call by call: a launch's parameters, a fill's value, or the few
// bytes of an upload. Only operations in which such bytes change have a history.

#include <map>
#include <string>

#include "journal/events.h"
#include "program/experiments.h"
#include "program/observations.h"
#include "recover/counters.h"

namespace leapp::recover {

/// A number among an operation's bytes.
struct Field {
  uint32_t at = 0;
  Dtype dtype = Dtype::kInt32;
};

/// Four bytes of which some change.
struct ChangingBytes {
  ChangingWord trial;
  uint32_t changing_bits = 0;  ///< The bytes that change, and have no binding yet.
  bool is_argument = false;    ///< It is known not to be stale bytes.

  /// For messages, its value in each of ArgumentHistory::calls. Bytes that are not loaded are zeros.
  std::vector<uint32_t> values;
};

struct ArgumentHistory {
  enum class Kind : uint8_t { kLaunch, kFill, kUpload };

  Kind kind = Kind::kLaunch;
  uint32_t operation = 0;  ///< Its number.
  size_t step = 0;         ///< Its position in the captured call.
  std::string signature;
  journal::Site site;
  std::string symbol;                ///< Of a launch's kernel.
  std::vector<ByteRange> arguments;  ///< Where each of the kernel's arguments lies. A transfer has one.
  std::vector<std::string> names;    ///< Of those arguments, if the program gave them.
  HostSource source = HostSource::kCounter;

  /// A steady step may be taken for a counter. What the host uploads, or has just downloaded, is data, which
  /// may move steadily only while it is traced.
  bool may_count = true;

  std::vector<ChangingBytes> words;
  std::vector<uint64_t> calls;  ///< The numbers of the kept calls, and of some watched ones.
  size_t kept_calls = 0;        ///< How many of those were kept.

  Bytes captured;
  std::vector<bool> loaded;  ///< The bytes that the code may load.
  std::vector<bool> taken;   ///< Those of a pointer or a binding.

  /// By offset, each aligned 8 bytes that hold a changing word, in every call in which the operation ran.
  /// They include the first calls, which did one-off work and may have had any values.
  std::map<uint32_t, Series> windows;
  uint64_t first_steady_call = 0;

  /// The values of some bytes that lie within an aligned 8, in the steady calls or in all.
  Series series(uint32_t at, uint64_t size_bytes, bool steady_only = true) const;

  /// The position in `arguments` of the argument that has the byte, or of the last one before it.
  size_t argument_at(uint32_t at) const;

  /// Whether a binding may have these bytes: they lie in one argument, and are loaded unless they are all of
  /// it.
  bool can_bind(uint32_t at, uint64_t size_bytes) const;

  /// The offset of each byte that changes and has no binding.
  std::vector<uint32_t> changing_offsets() const;

  /// The numbers that may hold the byte, the likeliest first. Nothing gives an argument's type, so its size
  /// and the look of its values have to.
  std::vector<Field> fields_at(uint32_t at) const;

  /// Marks the bytes as bound, and forgets the words that have no other changing bytes.
  void take(uint32_t at, uint64_t size_bytes);

  /// Such as "the kernel's argument 2 of 5 ('dt')".
  std::string describe_argument(uint32_t at) const;

  /// A name for a port that has the field, such as "integrate_dt".
  std::string port_name(const Field& field) const;
};

}  // namespace leapp::recover
