#pragma once

// What the traced program's buffers held after each of its operations. When a replay gives a wrong result,
// validation uses this to find the first operation that went wrong. Operations and buffers go by their eager
// numbers, which program/origin.h relates to those of a model. There is an entry for every write in every
// case, so a trace stores all this as one blob and not in its JSON index.

#include <map>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

constexpr uint64_t kMaxObservationBytes = uint64_t{1} << 30;

/// A short stand-in for the whole contents of a buffer.
struct Fingerprint {
  enum class Kind : uint8_t {
    kUnknown,  ///< the contents were not read, or they hold addresses of the traced process
    kZeros,
    kHashed,
  };

  Kind kind = Kind::kUnknown;
  uint64_t hash = 0;  ///< the low half of the contents' digest

  static Fingerprint of(const Digest& digest) { return {Kind::kHashed, digest.low}; }
  bool operator==(const Fingerprint&) const = default;
};

/// What one buffer held at one point of a call. The buffer keeps those contents until its next observation.
struct BufferObservation {
  uint32_t operations_done = 0;  ///< how many eager operations had run

  /// True if eager operation `operations_done - 1` did not write these contents. Either the call started with
  /// them, or work outside the region wrote them.
  bool external = false;

  uint32_t buffer = 0;
  Fingerprint contents;

  bool operator==(const BufferObservation&) const = default;
};

/// The likely source of a kernel argument that the host changes from call to call.
enum class HostSource : uint8_t { kCounter, kRandomOffset, kDownload };

/// Returns a phrase such as "a random generator's offset".
std::string_view describe(HostSource source);

/// Says how to make a program exportable that passes a kernel a changing value from that source.
std::string_view remedy_for(HostSource source);

/// Lists the values of a parameter word as floats or as small integers if all look like one of those, and
/// otherwise in hexadecimal.
std::vector<std::string> word_texts(std::span<const uint32_t> values);

/// Four bytes of a launch's parameters that differed between calls. Replay uses those of the last call.
struct VaryingWord {
  uint32_t offset = 0;
  std::vector<uint32_t> values;  ///< the value in each observed case

  bool operator==(const VaryingWord&) const = default;
};

/// Returns the four bytes at `offset`. Any that lie beyond the end count as zero.
uint32_t parameter_word(ByteSpan parameters, uint32_t offset);

/// How the host issued one operation.
struct OperationObservation {
  std::string source_line;                   ///< such as "policy.py:12"; empty if it is not known
  HostSource source = HostSource::kCounter;  ///< of the words below
  std::vector<VaryingWord> words;

  bool operator==(const OperationObservation&) const = default;
};

struct Observations {
  /// How many eager operations the region had when it was traced.
  uint32_t eager_operations = 0;

  /// A list for each of the region's cases, or for its first cases if the recording is long. Each list is
  /// sorted by `operations_done`, and then by `external`.
  std::vector<std::vector<BufferObservation>> cases;

  /// By eager number. An operation about which nothing is known is left out.
  std::map<uint32_t, OperationObservation> operations;

  bool operator==(const Observations&) const = default;
};

/// Returns the blob for Region::observations. docs/formats.md gives its layout.
Blob encode_observations(const Observations& observations);

/// The result is empty if the region has no observations. Throws Error if the blob is malformed.
Observations decode_observations(const Region& region);

/// Returns `eager_operations` without decoding the rest. The region must have observations.
uint32_t count_eager_operations(const Region& region);

/// Drops the observations of buffers and operations that the region no longer has. A write by a removed
/// operation to a remaining buffer stays, because it explains why replay leaves other bytes in that buffer.
void trim_observations(Region& region);

}  // namespace leapp
