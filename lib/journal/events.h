#pragma once

// What the recorder saw, in the traced process's own addresses. The recorder decides only what to save; all
// interpretation is left to lib/recover, so that it can be developed and tested without a GPU.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "program/program.h"

namespace leapp::journal {

/// One allocation event, numbered in order. Addresses are reused, even within a call; these are not.
enum class AllocationId : uint64_t {};

enum class MemoryKind : uint8_t {
  kDevice,
  kVariable,  ///< a module's `__device__` or `__constant__` variable
  kGraph,     ///< allocated by a node of a CUDA graph
  // Replay cannot stand in for the rest. They are listed so that a kernel which uses one is refused.
  kPinnedHost,
  kManaged,
  kOtherGpu,
  kShared,  ///< mapped at two addresses, or shared with another process or API
};

/// Whether replay can give this memory a buffer of its own.
constexpr bool is_modelled(MemoryKind kind) { return kind <= MemoryKind::kGraph; }

/// Written before the first event that refers to it.
struct Allocation {
  AllocationId id{};
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  MemoryKind kind = MemoryKind::kDevice;
};

/// Written once, before the first work.
struct Start {
  Target target;
  bool pools_on = false;  ///< the frameworks' memory pools were left on
};

struct Variable {
  std::string symbol;
  AllocationId allocation{};
};

/// Modules and kernels are numbered in the order in which they are written.
struct ModuleSeen {
  Module module;
  std::vector<Variable> variables;
};

struct KernelSeen {
  ModuleId module{};
  std::string symbol;
  std::vector<ByteRange> parameters;
};

/// An allocation's bytes when a call first reaches it. Empty bytes stand for zeros. Within a call that a
/// launch ends, they are also written before each upload or fill.
struct Contents {
  AllocationId allocation{};
  Blob bytes;
  std::vector<AllocationId> targets;  ///< what its aligned words may point to
};

/// An allocation that held other bytes after some work than before it.
struct Change {
  AllocationId allocation{};
  Digest digest;
  std::vector<AllocationId> targets;
};

/// One end of a copy, or a port: in an allocation on the device, or else in host memory.
struct Place {
  uint64_t address = 0;
  std::optional<AllocationId> allocation;
};

struct LaunchWork {
  KernelId kernel{};
  LaunchShape shape;
  Bytes parameters;
};

struct CopyWork {
  Place source;
  Place target;
  Pattern pattern;
  Blob payload;  ///< for an upload or a download, its runs one after another
};

struct FillWork {
  Place target;
  Fill fill;  ///< its own `target` is unused
};

struct Work {
  std::variant<LaunchWork, CopyWork, FillWork> action;

  /// The kernel and sizes in words, without addresses or values. Two calls repeat when these do.
  std::string signature;

  /// Every allocation that it names, or that pointers lead to from those.
  std::vector<AllocationId> reached;
};

/// The target of an upload or a fill. Null for other work.
inline const Place* set_by_host(const Work& work) {
  if (const auto* fill = std::get_if<FillWork>(&work.action)) return &fill->target;
  const auto* copy = std::get_if<CopyWork>(&work.action);
  return copy != nullptr && !copy->source.allocation ? &copy->target : nullptr;
}

/// A copy from one device buffer to another. Null for other work.
inline const CopyWork* device_copy(const Work& work) {
  const auto* copy = std::get_if<CopyWork>(&work.action);
  return copy != nullptr && copy->source.allocation && copy->target.allocation ? copy : nullptr;
}

/// Where the program made a driver call.
struct Site {
  std::string source_line;       ///< "policy.py:12", where the markers' binding can tell
  std::string object;            ///< otherwise the program's own executable or library that made it,
  std::vector<uint64_t> frames;  ///< and the return addresses within that, innermost first
};

/// One driver call that put work on a stream: several pieces for a graph or a batch. It had finished before
/// the next began. Between calls, work is written only if it names a buffer of theirs; it is not waited for,
/// has no changes, and reaches only what it names.
struct Submission {
  uint64_t thread = 0;
  uint64_t stream = 0;
  bool blocking = false;  ///< the stream is ordered with the legacy default stream
  std::string label;
  bool logging = false;
  Site site;
  std::vector<Work> work;
  std::vector<Change> changes;  ///< sorted, and without allocations above kLargestWatched
};

/// Larger allocations are compared only between the start and the end of a call.
constexpr uint64_t kLargestWatched = uint64_t{64} << 20;

/// A point that orders work: `later` goes on only after all that `earlier` has been given so far. Each is a
/// stream, an event, or kHost or kAllStreams.
struct Ordering {
  uint64_t earlier = 0;
  uint64_t later = 0;
};
constexpr uint64_t kHost = 0;
constexpr uint64_t kLegacyStream = 1;
constexpr uint64_t kAllStreams = ~uint64_t{0};

/// A driver call during a call of a region that is neither modelled nor known to be harmless.
struct Unmodelled {
  uint64_t thread = 0;
  std::string what;
  Site site;
};

/// What starts and ends a region's calls. Only markers declare ports; the others leave them to be inferred.
enum class Boundary : uint8_t {
  kMarkers,
  kRange,   ///< an NVTX range, or the profiler's start and stop
  kLaunch,  ///< each launch of a kernel ends one call and starts the next
};

/// Starts a call that is kept in full.
struct CallBegin {
  std::string region;
  uint64_t number = 0;
  uint64_t thread = 0;
  AllocationId first_fresh{};  ///< allocations from this one on were made during the call

  /// False for the call right after the last case when no two cases adjoin. It shows what happens between
  /// calls.
  bool is_case = true;
  Boundary boundary = Boundary::kMarkers;
};

enum class MarkerRole : uint8_t { kInput, kOutput, kState, kNextState };

struct PortMarker {
  std::string region;
  MarkerRole role = MarkerRole::kInput;
  std::string name;
  TensorType type;
  Place place;
  Pattern gather;  ///< from the view to the dense value
  Blob value;
  std::vector<AllocationId> reached;
  PortMeaning meaning;
};

/// Whether the marker gives the call a value, as an input's or a state's does, rather than takes one from it.
inline bool enters(const PortMarker& marker) {
  return marker.role == MarkerRole::kInput || marker.role == MarkerRole::kState;
}

struct BufferName {
  AllocationId allocation{};
  std::string name;
};

struct CallEnd {
  std::string region;
  std::vector<Contents> left;  ///< what the call reached and did not free
};

struct CallDrop {
  std::string region;
};

/// A call that is not kept, written only if none since the last kept call looked the same.
struct CallSummary {
  std::string region;
  uint64_t number = 0;
  std::vector<std::string> own;     ///< signatures of the work from the thread that began it
  std::vector<std::string> others;  ///< and from every other thread
};

/// The recorder could not go on.
struct Failure {
  Problem problem;
};

/// Every region seen has all the calls that were asked for.
struct Complete {};

/// Between calls, the host read from a buffer of theirs. Written only for an unmarked program.
struct Readback {
  AllocationId allocation{};
};

/// How many more calls of another region had begun, as one of this region began. Two regions that take turns
/// always give 0 and -1. Only the first two different leads of a pair are written.
struct RegionLead {
  std::string region;
  std::string other;
  int64_t lead = 0;
};

/// With several regions, all work between calls is written down if it names a buffer that their data may have
/// reached. Here some was not, so no value can be followed across this point.
struct OmittedWork {};

/// A record's tag is its position here, so new kinds go at the end.
using Event = std::variant<Start, Allocation, ModuleSeen, KernelSeen, Contents, Submission, Ordering,
                           Unmodelled, CallBegin, PortMarker, BufferName, CallEnd, CallDrop, CallSummary,
                           Failure, Complete, Readback, RegionLead, OmittedWork>;

}  // namespace leapp::journal
