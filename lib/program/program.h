#pragma once

// The one representation that every stage shares. A trace is a Program with its cases; a bundle is a Program
// with one region and no cases. It holds no address of the traced process that replay relies on.

#include <optional>
#include <string>
#include <vector>

#include "base/blob.h"
#include "program/kernel.h"
#include "program/operation.h"
#include "tensor/type.h"

namespace leapp {

/// Replay starts every buffer but a module's variables at a multiple of this, as the driver's allocator does.
constexpr uint64_t kBufferAlignment = 512;

/// Follows every buffer. Vectorised kernels may read a little past a tensor's end, which the slack of an
/// allocation hides in eager.
constexpr uint64_t kBufferPaddingBytes = 128;

enum class BufferKind {
  kConstant,    ///< no call writes it, so sessions share it unless it points into a buffer that they do not
  kPersistent,  ///< private to a session, and keeps its contents from call to call until a reset
  kScratch,     ///< no call relies on what it holds at the start
  kPort,        ///< exactly the dense value of one or more ports
};

/// A `__device__` or `__constant__` variable. Its storage belongs to the loaded module.
struct Global {
  ModuleId module{};
  std::string symbol;

  bool operator==(const Global&) const = default;
};

struct Buffer {
  uint32_t number = 0;  ///< what reports call it: unique in its region, and kept by every pass
  std::string name;     ///< from the markers or a variable's symbol; often empty
  BufferKind kind = BufferKind::kScratch;
  uint64_t size_bytes = 0;

  /// Its first bytes at load and after a reset; the rest are zero. For a state port, the initial state.
  Blob initial;
  std::vector<Relocation> relocations;  ///< pointers within `initial`, sorted by position
  std::optional<Global> global;         ///< never set for a kPort

  /// Its place in the memory that the region's planned buffers share: a multiple of kBufferAlignment. Only
  /// scratch is planned, and two buffers overlap only if `after` puts every use of one before the other's.
  std::optional<uint64_t> offset_bytes;

  bool operator==(const Buffer&) const = default;
};

enum class PortRole { kInput, kOutput, kState };

/// What a port's values stand for, as its marker said. leapp only carries it along.
struct PortMeaning {
  std::string kind;                                     ///< "state/joint/position"; often empty
  std::vector<std::vector<std::string>> element_names;  ///< none, or a list for each axis that may be empty

  bool operator==(const PortMeaning&) const = default;
};

/// A port's value is the whole of a kPort buffer. Where the program used a view, a Copy moves the value
/// between that buffer and the view. A call fills the inputs' buffers, runs the operations, reads the
/// outputs' buffers, and last copies each state's `next` to its `buffer`.
struct Port {
  std::string name;  ///< unique among its region's ports; an input and an output of one name have suffixes
  PortRole role = PortRole::kInput;
  TensorType type;

  /// A pruned port stays listed, so that hosts keep their numbering, but has no buffers and no case values.
  bool pruned = false;

  /// An input's or a state's buffer is no other input's or state's. An output may share any port's.
  BufferId buffer{};

  /// State only: where a call leaves the next value. It is `buffer` itself, or no state's `buffer`.
  BufferId next{};

  bool declared = true;  ///< false for a port that leapp added, such as state that it found
  PortMeaning meaning;

  bool operator==(const Port&) const = default;
};

/// One port's dense values in one call of the eager program.
struct PortValues {
  Blob before;  ///< inputs and state
  Blob after;   ///< outputs and state

  bool operator==(const PortValues&) const = default;
};

/// Where a state's `before` is not the previous case's `after`, the program changed it between calls or
/// calls were skipped, and replay loads it.
struct Case {
  uint64_t call = 0;  ///< which call of its region this was, from 1, skipped ones included
  Table<PortId, PortValues> values;

  bool operator==(const Case&) const = default;
};

/// Something found while tracing that a user should know of, such as a frozen buffer.
struct Note {
  bool warning = false;
  std::string text;

  bool operator==(const Note&) const = default;
};

/// An operation that pruning removed, so that a picture can show it.
struct RemovedOperation {
  uint32_t number = 0;
  std::string name;             ///< its kernel's short name, or "copy", "fill" or "guard"
  std::vector<uint32_t> after;  ///< the numbers of the operations that it followed, removed or not

  bool operator==(const RemovedOperation&) const = default;
};

struct Region {
  std::string name;
  Table<BufferId, Buffer> buffers;
  Table<PortId, Port> ports;                 ///< in the order of their markers
  Table<OperationId, Operation> operations;  ///< in an order that respects their dependencies
  std::vector<Case> cases;
  std::vector<Note> notes;

  /// What eager's buffers held along the way in each case; see program/observations.h. Only a trace has them.
  Blob observations;

  std::vector<RemovedOperation> removed;  ///< only in a trace

  bool operator==(const Region&) const = default;
};

/// A region that pruning removed whole, so that a picture can show it. All its ports are pruned.
struct RemovedRegion {
  std::string name;
  Table<PortId, Port> ports;
  std::vector<RemovedOperation> removed;

  bool operator==(const RemovedRegion&) const = default;
};

struct PortRef {
  RegionId region{};
  PortId port{};

  auto operator<=>(const PortRef&) const = default;
};

/// An output that feeds another region's input.
struct Edge {
  PortRef from;
  PortRef to;

  bool operator==(const Edge&) const = default;
};

/// The GPU on which the program was traced.
struct Target {
  uint32_t architecture = 0;    ///< 90 for sm_90
  uint32_t driver_version = 0;  ///< 13000 for CUDA 13.0
  std::string device_name;

  bool operator==(const Target&) const = default;
};

struct Program {
  Target target;
  Table<ModuleId, Module> modules;
  Table<KernelId, Kernel> kernels;
  Table<RegionId, Region> regions;
  std::vector<Edge> edges;
  std::vector<RemovedRegion> removed_regions;  ///< only in a trace

  bool operator==(const Program&) const = default;
};

}  // namespace leapp
