#pragma once

// What eager's buffers held along the way, so that a replay that differs can be followed to the first
// operation that does. Everything goes by Operation::number and Buffer::number, which every pass keeps. It is
// stored as one blob rather than in the index, since it has an entry for each write of each case.

#include <map>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

constexpr uint64_t kMaxObservationBytes = uint64_t{1} << 30;

/// All of a buffer's bytes at one moment.
struct Fingerprint {
  enum class Kind : uint8_t {
    kUnknown,  ///< they were not looked at, or hold addresses of the traced process
    kZeros,
    kHashed,
  };

  Kind kind = Kind::kUnknown;
  uint64_t hash = 0;  ///< the low half of their digest

  static Fingerprint of(const Digest& digest) { return {Kind::kHashed, digest.low}; }
  bool operator==(const Fingerprint&) const = default;
};

/// What a buffer held once the operations numbered below `done` had run. It holds until the buffer's next.
struct Sighting {
  uint32_t done = 0;
  bool aside = false;  ///< not the doing of operation `done - 1`: it was found so, or other work changed it
  uint32_t buffer = 0;
  Fingerprint held;

  bool operator==(const Sighting&) const = default;
};

/// Where a value that the host changes from call to call most likely comes from.
enum class HostSource : uint8_t { kCounter, kRandomOffset, kDownload };

/// "a random generator's offset".
std::string_view describe(HostSource source);

/// Four bytes of a launch's parameters that differed between calls, and that replay keeps as they last were.
struct VaryingWord {
  uint32_t offset = 0;
  std::vector<uint32_t> values;  ///< for each observed case

  bool operator==(const VaryingWord&) const = default;
};

/// The four bytes at `offset`, with zeros for any beyond the end.
uint32_t parameter_word(ByteSpan parameters, uint32_t offset);

/// What the host did for one operation.
struct Provenance {
  std::string source_line;  ///< "policy.py:12", or empty
  HostSource source = HostSource::kCounter;
  std::vector<VaryingWord> words;

  bool operator==(const Provenance&) const = default;
};

struct Observations {
  /// Operations numbered from here on are copies and fills that the program did not make itself.
  uint32_t eager_operations = 0;

  /// For the region's first cases, or all of them. Each is sorted by `done` and then by `aside`.
  std::vector<std::vector<Sighting>> cases;

  std::map<uint32_t, Provenance> operations;  ///< only those of which something is known

  bool operator==(const Observations&) const = default;
};

/// The blob for Region::observations. docs/formats.md has its layout.
Blob encode_observations(const Observations& observations);

/// A region without any gives none. Throws Error if the blob is malformed.
Observations decode_observations(const Region& region);

/// Drops what was observed of buffers and operations that the region no longer has. What a removed operation
/// did to a remaining buffer stays, since it explains why replay leaves other bytes there.
void trim_observations(Region& region);

}  // namespace leapp
