#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "base/blob.h"
#include "base/bytes.h"
#include "program/ids.h"
#include "tensor/strides.h"

namespace leapp {

/// A position relative to a buffer. A kernel's pointer may lie outside it, as an end pointer does.
struct Address {
  BufferId buffer{};
  int64_t offset_bytes = 0;

  auto operator<=>(const Address&) const = default;
};

/// An 8-byte word, in a parameter block or a buffer's initial bytes, that replay sets to an address.
struct Relocation {
  uint64_t at = 0;
  Address target;

  bool operator==(const Relocation&) const = default;
};

using Dim3 = std::array<uint32_t, 3>;

/// Everything about a launch but its kernel and arguments. Attributes that only advise the scheduler or the
/// cache are not here: they cannot change a result.
struct LaunchShape {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  uint32_t shared_bytes = 0;
  Dim3 cluster{};                ///< zeros for none
  Dim3 preferred_cluster{};      ///< zeros for none
  uint32_t cluster_policy = 0;   ///< a CUclusterSchedulingPolicy
  int32_t shared_carveout = -1;  ///< percent, or -1 for the driver's choice
  bool cooperative = false;
  bool programmatic = false;  ///< the program let it start before the kernel ahead of it had ended

  bool operator==(const LaunchShape&) const = default;
};

struct Launch {
  KernelId kernel{};
  LaunchShape shape;
  Bytes parameters;                     ///< laid out as Kernel::parameters says; relocated words are zero
  std::vector<Relocation> relocations;  ///< sorted by position

  bool operator==(const Launch&) const = default;
};

/// Always between device buffers: an upload reads a constant, and a host port has a device buffer too.
struct Copy {
  Address source;
  Address target;
  Pattern pattern;

  bool operator==(const Copy&) const = default;
};

/// `rows` rows of `columns` elements.
struct Fill {
  Address target;
  uint32_t value = 0;
  uint32_t element_bytes = 1;  ///< 1, 2 or 4
  uint64_t columns = 0;
  uint64_t rows = 1;
  uint64_t pitch_bytes = 0;  ///< between rows; 0 when there is one

  bool operator==(const Fill&) const = default;
};

/// The bytes that a fill sets, as the target side of a transfer.
inline Pattern pattern_of(const Fill& fill) {
  return {fill.columns * fill.element_bytes, {{fill.rows, 0, static_cast<int64_t>(fill.pitch_bytes)}}};
}

/// Bytes that the traced program's host read, and that were the same in every call. The rest of the call may
/// rest on them, so it fails here, and changes no output and no state, if they are anything else.
struct Guard {
  Address source;
  Pattern pattern;          ///< only its source side counts
  Blob expected;            ///< the runs one after another; never empty
  std::string description;  ///< "a download of 4 B at policy.py:12"

  /// A launch has compared the watched bytes on the GPU, and `source` holds its GuardVerdict.
  bool lowered = false;

  bool operator==(const Guard&) const = default;
};

using Action = std::variant<Launch, Copy, Fill, Guard>;

struct Operation {
  uint32_t number = 0;  ///< what reports call it: unique in its region, and kept by every pass
  Action action;
  std::string label;  ///< from the markers; often empty

  /// Its effects, each sorted. A write may be partial, so it does not hide an earlier one. A launch may hold
  /// a relocation to a buffer that is in neither list.
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;

  /// Earlier operations that must have finished, sorted. Any order that respects these gives one result.
  std::vector<OperationId> after;

  /// It runs once, when the model is loaded, and in no call. Such operations come first in their region,
  /// touch only constants, and are the only ones that write any. `after` never joins them with the others.
  bool at_load = false;

  bool operator==(const Operation&) const = default;
};

}  // namespace leapp
