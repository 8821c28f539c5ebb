#pragma once

// The representation that recovery produces and that every later stage reads and writes. A trace is a Program
// with recorded cases. A bundle is a Program with one region and no cases. Replay relies on no address of the
// traced process: each pointer is stored as a buffer and an offset.

#include <optional>
#include <string>
#include <vector>

#include "base/blob.h"
#include "program/kernel.h"
#include "program/operation.h"
#include "tensor/type.h"

namespace leapp {

/// The runtime aligns each buffer to this many bytes, as the driver's allocator does. Module variables are
/// the exception, because the driver places them.
constexpr uint64_t kBufferAlignment = 512;

/// The runtime leaves this many bytes after each buffer. A vectorised kernel may read a little past the end
/// of a tensor, which goes unnoticed in the traced program because allocations are rounded up.
constexpr uint64_t kBufferPaddingBytes = 128;

enum class BufferKind {
  kConstant,  ///< No call writes it. Sessions share it, unless it points to a buffer that they do not share.
  kPersistent,  ///< Each session has its own, which keeps its contents from call to call until a reset.
  kScratch,     ///< No call relies on what it holds when the call starts.
  kPort,        ///< It holds the dense value of one or more ports, and nothing else.
  /// The value of a conditional handle, which has 4 bytes and steers at most one loop or branch. A launch
  /// that points to it is given the handle, for `cudaGraphSetConditional`. No call relies on its earlier
  /// value.
  kCondition,
};

/// A `__device__` or `__constant__` variable. The loaded module owns its memory.
struct Global {
  ModuleId module{};
  std::string symbol;

  bool operator==(const Global&) const = default;
};

/// A piece of device memory. Most stand for one allocation of the traced program.
struct Buffer {
  uint32_t number = 0;  ///< identifies the buffer within its region, in reports too; no pass changes it
  std::string name;     ///< from a marker or from a variable's symbol; often empty
  BufferKind kind = BufferKind::kScratch;
  uint64_t size_bytes = 0;

  /// The leading bytes of the buffer after loading and after a reset. The remaining bytes are zero. For a
  /// state port, this is the initial state.
  Blob initial;
  std::vector<Relocation> relocations;  ///< the pointers within `initial`, sorted by offset
  std::optional<Global> global;         ///< set if the buffer is a module's variable, which a port never is

  /// The memory plan: where the buffer lies in the memory that a region's scratch buffers share. It is a
  /// multiple of kBufferAlignment. Two buffers overlap only if the dependencies put every use of one before
  /// every use of the other.
  std::optional<uint64_t> offset_bytes;

  /// In a trace, a trial saw each vendor launch keep to the parts of this workspace that it has pointers
  /// into.
  bool separable = false;

  /// In a trace, the sorted numbers of the operations before which a trial found nothing of use in this
  /// workspace. If there are any, the first is the workspace's first user.
  std::vector<uint32_t> restarts;

  BufferOrigin origin;

  bool operator==(const Buffer&) const = default;
};

enum class PortRole { kInput, kOutput, kState };

/// Why a region has a port.
enum class PortOrigin {
  kDeclared,    ///< A marker declares it, or it was inferred for a region that has no markers.
  kFoundState,  ///< It is state that leapp found in a marked region, and that no marker declares.
  kInternal,    ///< It is an output that exists only to feed other regions. Callers do not get it.

  /// It was an input of a region that pruning removed. It stays, pruned and with the name `region/port`, so
  /// that callers may go on passing it.
  kRemovedRegion,
};

/// What a port's values stand for, as its marker says. leapp passes this on, and does not interpret it.
struct PortMeaning {
  std::string kind;  ///< such as "state/joint/position"; often empty
  std::vector<std::vector<std::string>>
      element_names;       ///< empty, or a list for each axis, which may be empty
  std::string attributes;  ///< empty, or a JSON object with more keys for the port's entry in a description

  bool operator==(const PortMeaning&) const = default;
};

/// How far a port's value moves between runs of one call, because atomic operations run in no fixed order.
struct Spread {
  Dtype dtype =
      Dtype::kFloat32;  ///< the port's own, or the type that the values in a port of bytes seem to have
  double size = 0;      ///< the largest difference in one element that was seen

  bool operator==(const Spread&) const = default;
};

/// Says that a state port is a random generator that can be seeded. The port is either an int64[2] with a
/// seed and an offset, or an int64[1] with a seed that grows with each draw.
struct Generator {
  std::string name;  ///< as its marker gives it; the regions of a pipeline may have one generator in common
  bool is_default = false;  ///< it is the generator that its framework's own seeding function sets

  /// Set if other regions draw from it too: how far the regions before this one advance it in a step. The
  /// port then skips the others' draws.
  std::optional<uint64_t> lead;

  bool operator==(const Generator&) const = default;
};

/// An input, an output, or a piece of state. Its value is the whole of one buffer of kind kPort. Where the
/// traced program used a view, a Copy moves the value between that buffer and the view.
///
/// A call fills the inputs' buffers, runs the call block, reads the outputs' buffers, and finally copies each
/// state's `next` buffer to its `buffer`.
struct Port {
  std::string name;  ///< unique in the region; an input and an output that were marked alike get suffixes
  PortRole role = PortRole::kInput;
  TensorType type;

  /// A pruned port has no buffers and no values in the cases. It stays listed so that the other ports keep
  /// their indices.
  bool pruned = false;

  /// Inputs and state each have a buffer of their own. An output may share the buffer of any port.
  BufferId buffer{};

  /// For state, the buffer in which a call leaves the next value. It may be this port's `buffer`, but not
  /// that of another state.
  BufferId next{};

  PortOrigin origin = PortOrigin::kDeclared;
  PortMeaning meaning;

  /// The tolerance that the user gave to `trace`, for an output or a state.
  std::optional<double> rtol;
  std::optional<double> atol;

  std::optional<Spread> spread;  ///< set if the value depends on the order of atomic operations

  /// For found state, an output that has the same value after each call.
  std::optional<PortId> shown_by;

  std::optional<Generator> generator;

  bool operator==(const Port&) const = default;
};

/// The dense values of one port in one call of the traced program.
struct PortValues {
  Blob before;  ///< when the call started, for inputs and state
  Blob after;   ///< when the call ended, for outputs and state

  bool operator==(const PortValues&) const = default;
};

/// One recorded call, against which replay is checked. If a state's `before` differs from its `after` in the
/// previous case, the program changed the state between calls or calls were skipped. Replay then loads it.
struct Case {
  uint64_t call = 0;  ///< which call of the region this was, counting from 1 and including skipped calls
  Table<PortId, PortValues> values;

  bool operator==(const Case&) const = default;
};

/// Something that tracing or export found and that the user should know, such as a frozen buffer.
struct Note {
  bool warning = false;
  std::string text;

  bool operator==(const Note&) const = default;
};

/// An operation that pruning removed. It is kept so that a picture can show it.
struct RemovedOperation {
  uint32_t number = 0;
  std::string name;             ///< the short name of its kernel, or else the name of its kind
  std::vector<uint32_t> after;  ///< the numbers of the operations that it depended on, removed or not

  bool operator==(const RemovedOperation&) const = default;
};

/// A part of the traced program that is called again and again, such as one step of a policy.
struct Region {
  std::string name;
  Table<BufferId, Buffer> buffers;
  Table<PortId, Port> ports;  ///< in the order of their markers

  /// Runs once, when the model is loaded. Its operations refer only to constants, and no other operation
  /// writes a constant. Export fills it; in a trace it is empty.
  Block load;

  /// Runs in every call.
  Block call;

  std::vector<Case> cases;
  std::vector<Note> notes;

  /// The encoded Observations of the cases; see program/observations.h. Only a trace has them.
  Blob observations;

  std::vector<RemovedOperation> removed;  ///< only a trace has these

  /// Set if a script for NVIDIA's LEAPP marked the region: a JSON object with the settings that the script
  /// gave its whole pipeline, such as the frequency.
  std::optional<std::string> script_configs;

  bool operator==(const Region&) const = default;
};

/// A region that pruning removed entirely. It is kept so that a picture can show it. Its ports are pruned.
struct RemovedRegion {
  std::string name;
  Table<PortId, Port> ports;
  std::vector<RemovedOperation> removed;

  bool operator==(const RemovedRegion&) const = default;
};

/// Identifies a port within a program.
struct PortRef {
  RegionId region{};
  PortId port{};

  auto operator<=>(const PortRef&) const = default;
};

/// Connects an output of one region to an input of another. program/pipeline.h says what that means.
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
  Table<RegionId, Region> regions;  ///< in the order in which a step of the pipeline runs them
  std::vector<Edge> edges;
  std::vector<RemovedRegion> removed_regions;  ///< only a trace has these

  bool operator==(const Program&) const = default;
};

}  // namespace leapp
