#pragma once

// The events of a journal: what the recorder saw, in the traced process's own addresses. The recorder decides
// only what to save. All interpretation is left to lib/recover, so that it can be developed and tested
// without a GPU.
//
// A "call" is one run of a region, and a "driver call" is a call of a CUDA function. A "kept" call is one
// that is recorded in full. Of a "watched" call, only the operations and their arguments are recorded.

#include <bit>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/shared.h"
#include "program/program.h"

namespace leapp::journal {

/// Identifies one allocation; ids are given out in the order of allocation. The driver reuses addresses, even
/// within a call, but an id is never reused.
enum class AllocationId : uint64_t {};

enum class MemoryKind : uint8_t {
  kDevice,
  kVariable,  ///< a module's `__device__` or `__constant__` variable
  kGraph,     ///< allocated by a node of a CUDA graph
  // Replay cannot reproduce the remaining kinds. They are recorded so that recovery can refuse a kernel that
  // uses one.
  kPinnedHost,
  kManaged,
  kOtherGpu,
  kShared,  ///< mapped at two addresses, or shared with another process or API
};

/// Whether replay can substitute a buffer of its own for memory of this kind.
constexpr bool is_modelled(MemoryKind kind) { return kind <= MemoryKind::kGraph; }

/// Describes an allocation. It is written once, before the first event that refers to the allocation.
struct Allocation {
  AllocationId id{};
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  MemoryKind kind = MemoryKind::kDevice;
};

/// Describes the traced GPU. It is written once, before the first submission.
struct Start {
  Target target;
  bool pools_on = false;  ///< the frameworks' memory pools were left on
};

/// A module's `__device__` or `__constant__` variable, and the allocation that holds it.
struct Variable {
  std::string symbol;
  AllocationId allocation{};
};

/// Describes a module. Its ModuleId is its position among the journal's ModuleSeen events.
struct ModuleSeen {
  Module module;
  std::vector<Variable> variables;
};

/// Describes a kernel. Its KernelId is its position among the journal's KernelSeen events.
struct KernelSeen {
  ModuleId module{};
  std::string symbol;
  std::vector<ByteRange> parameters;  ///< where each argument lies in a launch's parameter bytes
};

/// An allocation's bytes, written when a kept call first reaches the allocation. In a call whose boundary is
/// Boundary::kLaunch, they are also written for the target of each upload, device copy or fill, before that
/// work.
struct Contents {
  AllocationId allocation{};
  Blob bytes;                         ///< empty if every byte is zero
  std::vector<AllocationId> targets;  ///< the allocations that its aligned words may point to
};

/// An allocation whose bytes were changed by a submission. The digest and the targets, which are as in
/// Contents, describe the new bytes.
struct Change {
  AllocationId allocation{};
  Digest digest;
  std::vector<AllocationId> targets;
};

/// The location of one end of a copy, of a fill or of a port. It is in host memory if `allocation` is empty.
struct Place {
  uint64_t address = 0;
  std::optional<AllocationId> allocation;
};

/// A kernel launch, with the bytes of its arguments.
struct LaunchWork {
  KernelId kernel{};
  LaunchShape shape;
  Bytes parameters;
};

/// A copy on the device, an upload from the host, or a download to the host.
struct CopyWork {
  Place source;
  Place target;
  Pattern pattern;
  Blob payload;  ///< the bytes of an upload or a download, packed; empty for a copy on the device
};

/// A memset of device memory.
struct FillWork {
  Place target;
  Fill fill;  ///< `fill.target` is unused
};

/// kRetest is the test at the end of a trip of a loop that the host steers.
enum class DecisionKind : uint8_t { kWhile, kIf, kSwitch, kRetest };

/// The test of a loop or a branch. In a journal it is always a conditional node of a graph, and has no
/// `flag`. Recovery also makes one of each download by which the host steers a loop or a branch.
struct DecisionWork {
  DecisionKind kind = DecisionKind::kWhile;
  uint32_t sides = 1;  ///< the number of bodies
  uint64_t handle = 0;
  std::optional<uint32_t>
      initial;  ///< the value that the handle has at the start of each launch, if it has one
  Place flag;
  uint32_t flag_bytes = 0;
};

/// Where work stands among loops and branches. At a depth of 1 or more, it is in a body of the latest
/// decision whose own depth is one less.
struct Nesting {
  uint32_t depth = 0;
  uint32_t side = 0;  ///< which of that decision's bodies

  bool operator==(const Nesting&) const = default;
};

/// One launch, copy, fill or decision that the program submitted.
struct Work {
  std::variant<LaunchWork, CopyWork, FillWork, DecisionWork> action;

  /// The kernel and the sizes in words, without addresses or values. One call repeats another if their work
  /// has the same signatures.
  SharedText signature;

  /// Every allocation that the work names, and every allocation that stored pointers lead to from those.
  std::vector<AllocationId> reached;
  Nesting nesting;  ///< within its graph
};

/// The target of an upload or a fill, whose bytes the host chose. Null for any other work.
inline const Place* set_by_host(const Work& work) {
  if (const auto* fill = std::get_if<FillWork>(&work.action)) return &fill->target;
  const auto* copy = std::get_if<CopyWork>(&work.action);
  return copy != nullptr && !copy->source.allocation ? &copy->target : nullptr;
}

/// The work's copy, if both its ends are in device memory. Null for any other work.
inline const CopyWork* device_copy(const Work& work) {
  const auto* copy = std::get_if<CopyWork>(&work.action);
  return copy != nullptr && copy->source.allocation && copy->target.allocation ? copy : nullptr;
}

/// Where the program made a driver call: a line of Python if there is one, and otherwise native return
/// addresses.
struct Site {
  std::string source_line;       ///< such as "policy.py:12"
  std::string object;            ///< the path of the program's own executable or library that made the call
  std::vector<uint64_t> frames;  ///< return addresses as offsets within `object`, innermost first
};

/// One driver call that put work on a stream. A graph launch or a batched copy has several pieces of work.
///
/// During a kept call, each submission finished on the GPU before the next began. Outside kept calls, work is
/// written only if it names an allocation that a kept call used, or one that a region's data may have
/// reached. Such work was not waited for, has no changes, and its `reached` lists only the allocations that
/// it names.
struct Submission {
  uint64_t thread = 0;
  uint64_t stream = 0;
  bool blocking = false;  ///< the stream synchronises with the legacy default stream
  SharedText label;       ///< the thread's open labels, joined with "/"
  bool logging = false;   ///< it was made inside a logging scope
  Shared<Site> site;
  std::vector<Work> work;
  std::vector<Change> changes;  ///< sorted by allocation; leaves out those larger than kLargestComparedBytes
};

/// The size in bytes of the largest allocation that is checked for changes after every submission. Larger
/// allocations are compared only between the start and the end of a call.
constexpr uint64_t kLargestComparedBytes = uint64_t{64} << 20;

/// A synchronisation: `later` proceeds only after all the work that `earlier` has been given so far. Each of
/// the two is a stream, a CUDA event, kHost for the CPU, or kAllStreams.
struct Ordering {
  uint64_t earlier = 0;
  uint64_t later = 0;
};
constexpr uint64_t kHost = 0;
constexpr uint64_t kLegacyStream = 1;
constexpr uint64_t kAllStreams = ~uint64_t{0};

/// Something that the program did during a kept call, which replay cannot reproduce and which is not known to
/// be harmless. `what` is a phrase that completes "the region uses ...".
struct Unmodelled {
  uint64_t thread = 0;
  std::string what;
  Shared<Site> site;
};

/// What begins and ends a region's calls. Only markers declare ports; with any other boundary, recovery
/// infers the ports.
enum class Boundary : uint8_t {
  kMarkers,
  kRange,   ///< an NVTX range, or the profiler's start and stop
  kLaunch,  ///< each launch of a kernel ends one call and starts the next
};

/// Begins a kept call. A CallEnd or a CallDrop of the same region closes it.
struct CallBegin {
  std::string region;
  uint64_t number = 0;  ///< counts the region's calls from 1, including those that are not kept
  uint64_t thread = 0;
  AllocationId first_fresh{};  ///< allocations with this id or a higher one were made after the call began

  /// Whether the call is one of the cases that the user asked for. If no two cases are consecutive calls, the
  /// call right after the last case is kept too, to show what happens between calls; this is false for that
  /// call.
  bool is_case = true;
  Boundary boundary = Boundary::kMarkers;
};

/// kState is a state's value when the call begins, and kNextState is the value that the call leaves for the
/// next.
enum class MarkerRole : uint8_t { kInput, kOutput, kState, kNextState };

/// A tensor that the program marked during a kept call, with the value that the tensor had at that moment.
struct PortMarker {
  std::string region;
  MarkerRole role = MarkerRole::kInput;
  std::string name;
  TensorType type;
  Place place;
  Pattern gather;  ///< copies the program's strided view at `place` to the dense `value`
  Blob value;
  std::vector<AllocationId> reached;  ///< the port's allocation, and those that its pointers lead to
  PortMeaning meaning;
};

/// Whether the marker passes a value into the call, as an input or a state does, rather than out of it.
inline bool enters(const PortMarker& marker) {
  return marker.role == MarkerRole::kInput || marker.role == MarkerRole::kState;
}

/// The name that the program gave an allocation with a buffer marker.
struct BufferName {
  AllocationId allocation{};
  std::string name;
  std::optional<TensorType> type;  ///< set if the marked array is dense and is the whole allocation
};

/// Ends a kept call.
struct CallEnd {
  std::string region;
  std::vector<Contents>
      left;  ///< the final contents of the allocations that the call reached and did not free
};

/// Abandons a kept call that was cut short, or whose region was begun again. The call does not count.
struct CallDrop {
  std::string region;
};

/// Holds the tag of a record that journals of formats 1 and 2 have, and that is skipped.
struct Retired {};

/// The recorder could not go on, for this reason.
struct Failure {
  Problem problem;
};

/// Every region that was seen or selected has all the kept calls that the user asked for.
struct Complete {};

/// Between calls, the host downloaded from an allocation that a kept call had used. It is written only if
/// some region has no markers.
struct Readback {
  AllocationId allocation{};
};

/// When a call of `region` began, `lead` was the number of calls that `other` had begun, minus the number of
/// this call. If two regions take turns, the first always has a lead of -1 and the second always 0. Only the
/// first two different leads are written for each pair.
struct RegionLead {
  std::string region;
  std::string other;
  int64_t lead = 0;
};

/// With several regions, work between calls is written if it names an allocation that a region's data may
/// have reached. This event says that some such work was left out, so no value can be followed across this
/// point.
struct OmittedWork {};

/// The bytes behind a Change. They are written at the end of a kept call that may have done one-off work, for
/// the allocations that outlive the call, and after each launch until a limit is reached.
struct IntermediateContents {
  Digest digest;  ///< as in the Change
  Contents contents;
};

enum class ControlKind : uint8_t { kWhile, kIf, kEndIf };

/// A marker of a loop or a branch that the host steers; see <leapp/marker.h>.
struct ControlMarker {
  ControlKind kind = ControlKind::kWhile;
  std::string name;
  bool taken = false;
  bool other_side_is_empty = false;
  AllocationId next_allocation{};  ///< allocations with this id or a higher one were made after the marker
};

/// A random generator that a call has used, with its words before and after the call; see Generator. It is
/// written at the end of a kept call.
struct GeneratorMarker {
  std::string region;
  std::string name;
  bool is_default = false;
  std::vector<uint64_t> before;
  std::vector<uint64_t> after;
};

/// The names that the program's source gives a kernel's arguments.
struct ArgumentNames {
  std::string symbol;
  std::vector<std::string> names;
};

/// The keys that a script for NVIDIA's LEAPP gives to a port's entry in a description, or to the whole
/// pipeline if `region` is empty. They replace any that were given before.
struct Attributes {
  std::string region;
  std::string port;
  bool is_output = false;
  std::string json;  ///< an object
};

/// Whether the marker is of one number in host memory, which the host may pass to kernels by value.
inline bool is_scalar(const PortMarker& marker) {
  return !marker.place.allocation && marker.type.shape.empty() && marker.role != MarkerRole::kOutput;
}

/// An address that a step of a watched call uses. Its allocation need not be described in the journal.
struct WatchedPointer {
  uint64_t at = 0;  ///< see WatchedStep
  AllocationId owner{};
  int64_t offset_bytes = 0;  ///< from the start of `owner`
  uint64_t owner_bytes = 0;  ///< the size of `owner`
};

/// kPortIn is the marker of an input or a state, and kPortOut that of an output or a state's next value.
enum class WatchedKind : uint8_t {
  kLaunch,
  kCopy,
  kUpload,
  kDownload,
  kFill,
  kPortIn,
  kPortOut,
  kDecision,
  kControl
};

/// One piece of work, or one marker, in a watched call or before it.
struct WatchedStep {
  WatchedKind kind = WatchedKind::kLaunch;
  SharedText signature;
  uint64_t stream = 0;      ///< 0 for a marker
  bool incidental = false;  ///< it came from a logging scope, or not from the thread that began the call
  KernelId kernel{};        ///< only for a launch

  /// A launch's parameters, a fill's element, or an upload's bytes. It is empty for an upload that is large,
  /// or whose bytes may not have been ready when it was submitted.
  Bytes bytes;
  uint64_t dense_bytes = 0;            ///< the size of a copy or a fill that has no gaps, and otherwise 0
  std::vector<WatchedPointer> stored;  ///< the words of `bytes` that may be pointers; `at` is their offset
  std::vector<WatchedPointer>
      places;         ///< in device memory; `at` is 0 for a source or a port, and 1 for a target
  Shared<Site> site;  ///< empty for work that the kept calls had too

  /// The host's end of an upload or a download, or the address of a port in host memory. Otherwise 0.
  uint64_t host_address = 0;
  std::optional<uint64_t> downloaded;  ///< the value of a download that may be a flag, if it could be read
  std::optional<Shared<ControlMarker>> control;  ///< set for kControl
  uint32_t position = 0;  ///< among the steps of its call; the reader sets it, and no file has it
};

/// Whether the step is a port's marker.
inline bool is_marker(const WatchedStep& step) {
  return step.kind == WatchedKind::kPortIn || step.kind == WatchedKind::kPortOut;
}

/// Whether the step downloads as many bytes as an integer has.
inline bool may_download_flag(const WatchedStep& step) {
  return step.kind == WatchedKind::kDownload && std::has_single_bit(step.dense_bytes) &&
         step.dense_bytes <= sizeof(uint64_t) && !step.places.empty();
}

/// A watched call that has ended. Most are not written: record/watch_sampler.h says which are.
struct WatchedCall {
  std::string region;
  uint64_t number = 0;
  AllocationId first_fresh{};  ///< as in CallBegin

  /// The work since the region's previous call that may have written an allocation which a kept call used.
  std::vector<WatchedStep> before;
  std::vector<WatchedStep> steps;
  std::vector<std::string> unmodelled;        ///< as in Unmodelled::what, from the thread that began the call
  std::vector<std::string> out_of_turn_with;  ///< the regions whose lead over this one has just changed

  /// The work outside the region, however long ago, that may have written an allocation which this call uses
  /// and which was made between two calls. Inputs and state are left out.
  std::vector<WatchedStep> setup;
  bool follows_drop = false;  ///< a call was dropped since the previous one, and may have done any part

  /// The call was kept, and the record gives only its `before` and `setup`, for watched calls to be compared
  /// with.
  bool kept = false;
};

/// The bits of a scalar port in a watched call.
struct WatchedScalar {
  std::string name;
  MarkerRole role = MarkerRole::kInput;
  uint64_t bits = 0;
};

/// Four of the `bytes` of a watched step, or as many as are left at that offset.
struct WatchedWord {
  uint32_t step = 0;  ///< the step's position
  uint32_t offset = 0;
  uint32_t value = 0;
};

/// The numbers that the host gave a watched call. This is far smaller than a WatchedCall, so it is written
/// for every call in which they may have changed, up to a limit that record/value_log.h states.
struct WatchedValues {
  std::string region;
  uint64_t number = 0;
  std::vector<WatchedScalar> scalars;
  std::vector<GeneratorMarker> generators;

  /// The call had the steps of this earlier WatchedCall, and their bytes except for `words` and for pointers.
  /// It is 0 if no such call is known.
  uint64_t like = 0;
  std::vector<WatchedWord> words;  ///< sorted
};

/// How many of a region's calls have been watched. The record is updated in place after each of them, so it
/// is right however the program ends.
struct WatchCount {
  std::string region;
  uint64_t calls = 0;
  uint64_t last_call = 0;  ///< the number of the latest one
};

/// Watching ended early, for this reason. The kept calls are complete, and still give a trace.
struct WatchFailure {
  std::string cause;
};

/// The program has made a texture, at any time. It is written once.
struct TextureMade {};

/// A record's tag in the file is its type's position in this list, so new types must go at the end. Every
/// event takes the room of the largest type, so the large ones are `Shared`.
using Event = std::variant<Start, Allocation, Shared<ModuleSeen>, KernelSeen, Contents, Submission, Ordering,
                           Unmodelled, CallBegin, Shared<PortMarker>, BufferName, CallEnd, CallDrop, Retired,
                           Failure, Complete, Readback, RegionLead, OmittedWork, IntermediateContents,
                           Shared<WatchedCall>, WatchCount, WatchFailure, ControlMarker, GeneratorMarker,
                           ArgumentNames, WatchedValues, Attributes, TextureMade>;

/// Returns null if the event is not a port's marker.
inline const PortMarker* marker_in(const Event& event) {
  const auto* marker = std::get_if<Shared<PortMarker>>(&event);
  return marker != nullptr ? &**marker : nullptr;
}

}  // namespace leapp::journal
