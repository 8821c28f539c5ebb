#pragma once

// The operations that a region is made of. Code that works on every kind of operation does not test the kind:
// it asks the functions of program/actions.h. docs/architecture.md says how to add a kind.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/blob.h"
#include "base/bytes.h"
#include "program/kernel.h"
#include "program/origin.h"
#include "program/scalar_rule.h"
#include "tensor/strides.h"

namespace leapp {

/// A device address, as a buffer and an offset from its start. A pointer that is passed to a kernel may lie
/// outside its buffer, as a pointer to the end of an array does.
struct Address {
  BufferId buffer{};
  int64_t offset_bytes = 0;

  auto operator<=>(const Address&) const = default;
};

/// The bytes of a buffer from `begin` up to `end`.
struct BufferPart {
  BufferId buffer{};
  uint64_t begin = 0;
  uint64_t end = 0;

  bool holds(const Address& address) const {
    const auto offset = static_cast<uint64_t>(address.offset_bytes);
    return address.buffer == buffer && begin <= offset && offset < end;
  }
  auto operator<=>(const BufferPart&) const = default;
};

/// A pointer among a launch's parameters or a buffer's initial bytes. The runtime writes the real address of
/// `target` to the 8 bytes at offset `at`.
struct Relocation {
  uint64_t at = 0;
  Address target;

  bool operator==(const Relocation&) const = default;
};

/// A number that the GPU computes from one in device memory, when the operation that has it runs.
struct Scalar {
  Address source;
  ScalarRule rule;
  std::optional<Address> step_source;  ///< if set, the number there takes the place of `rule.step`

  bool operator==(const Scalar&) const = default;
};

/// Bytes among a launch's parameters that come from device memory. They lie at offset `at`, and are as many
/// as the result of `value` has.
struct Binding {
  uint32_t at = 0;
  Scalar value;

  bool operator==(const Binding&) const = default;
};

/// The configuration of a launch, apart from its kernel and arguments. Launch attributes that only advise the
/// scheduler or the cache are left out, because they cannot change a result.
struct LaunchShape {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  uint32_t shared_bytes = 0;
  Dim3 cluster{};                ///< zeros if the launch has no clusters
  Dim3 preferred_cluster{};      ///< zeros if the launch has no preference
  uint32_t cluster_policy = 0;   ///< a CUclusterSchedulingPolicy
  int32_t shared_carveout = -1;  ///< a percentage, or -1 to let the driver choose
  bool cooperative = false;
  bool programmatic = false;  ///< the traced program let this kernel start before the previous one had ended

  bool operator==(const LaunchShape&) const = default;
};

/// Runs a kernel.
struct Launch {
  static constexpr const char* kName = "launch";

  KernelId kernel{};
  LaunchShape shape;
  Bytes parameters;                     ///< laid out as Kernel::parameters says, with zeros for the pointers
  std::vector<Relocation> relocations;  ///< the pointers, sorted by offset
  std::vector<Binding> bindings;        ///< sorted by offset; their bytes are zeros in `parameters` too

  /// For a vendor's kernel in a trace, the offsets of the pointers through which a trial saw it only read.
  std::vector<uint64_t> only_read;

  bool operator==(const Launch&) const = default;
};

/// Copies bytes between two device buffers. No copy involves host memory: an upload becomes a copy from a
/// constant, and a port in host memory has a device buffer too.
struct Copy {
  static constexpr const char* kName = "copy";

  Address source;
  Address target;
  Pattern pattern;

  bool operator==(const Copy&) const = default;
};

/// Sets `rows` rows of `columns` elements to one value, as a 2D memset does.
struct Fill {
  static constexpr const char* kName = "fill";

  Address target;
  uint32_t value = 0;
  uint32_t element_bytes = 1;  ///< 1, 2 or 4
  uint64_t columns = 0;
  uint64_t rows = 1;
  uint64_t pitch_bytes = 0;  ///< the distance between the starts of two rows, or 0 if there is one row

  bool operator==(const Fill&) const = default;
};

/// Returns a pattern whose target side is the bytes that the fill sets.
inline Pattern pattern_of(const Fill& fill) {
  return {fill.columns * fill.element_bytes, {{fill.rows, 0, static_cast<int64_t>(fill.pitch_bytes)}}};
}

/// Stores a number in device memory, as when a counter advances.
struct Assign {
  static constexpr const char* kName = "assign";

  Scalar value;
  Address target;

  bool operator==(const Assign&) const = default;
};

/// Checks bytes that the traced program downloaded, and that were the same in every traced call. The program
/// may have chosen its later work by those bytes. So if they differ, the call fails at the guard, and changes
/// no output and no state.
struct Guard {
  static constexpr const char* kName = "guard";

  Address source;
  Pattern pattern;          ///< the bytes to check; the target strides are not used
  Blob expected;            ///< the pattern's runs, one after another; never empty
  std::string description;  ///< such as "a download of 4 B at policy.py:12"

  /// If set, an earlier launch has compared the bytes on the GPU, and `source` holds its GuardVerdict.
  bool lowered = false;

  bool operator==(const Guard&) const = default;
};

struct Operation;

/// A sequence of operations, in an order that respects their dependencies.
struct Block {
  Table<OperationId, Operation> operations;

  bool operator==(const Block&) const = default;
};

/// An unsigned integer on the GPU that steers a loop or a branch.
struct Flag {
  Address address;          ///< may be the start of a buffer of kind kCondition
  uint32_t size_bytes = 4;  ///< 1, 2, 4 or 8

  bool operator==(const Flag&) const = default;
};

/// Ends a loop after some number of trips, whatever its flag says.
struct TripLimit {
  /// The 8 bytes in which the loop counts its trips. The body can end the loop by raising the count.
  Address counter;
  uint64_t most_trips = 0;

  bool operator==(const TripLimit&) const = default;
};

/// Runs its body for as long as a flag is set. The flag is tested before each trip, so there may be none.
struct While {
  static constexpr const char* kName = "while";

  Flag flag;
  bool until = false;              ///< the loop runs for as long as the flag is zero instead
  std::optional<TripLimit> limit;  ///< neither this nor `until` is set if the flag is a kCondition
  Block body;

  bool operator==(const While&) const = default;
};

/// Runs at most one of several blocks, which a flag chooses.
struct Branch {
  static constexpr const char* kName = "branch";

  Flag flag;
  /// If set, the flag's value is the position of the side to run, and a larger value runs none. Otherwise the
  /// first side runs if the flag is set, and a second side, if there is one, runs if the flag is zero.
  bool by_index = false;
  std::vector<Block> sides;

  bool operator==(const Branch&) const = default;
};

/// What an operation does. Each alternative has a `kName`, which files and reports call it by.
using Action = std::variant<Launch, Copy, Fill, Assign, Guard, While, Branch>;

struct Operation {
  uint32_t number = 0;  ///< identifies the operation within its region, in reports too; no pass changes it
  Action action;
  std::string label;  ///< the text that a marker gave the operation; often empty

  /// The buffers that the operation may read and may write, each list sorted. A write may change only part of
  /// a buffer, so earlier writes still matter. A launch may have a pointer to a buffer that is in neither
  /// list. The lists of a loop or a branch include those of every operation in its blocks.
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;

  /// The earlier operations of the same block that must finish before this one starts, sorted. Every order
  /// that respects these dependencies gives the same result.
  std::vector<OperationId> after;

  OperationOrigin origin;

  bool operator==(const Operation&) const = default;
};

}  // namespace leapp
