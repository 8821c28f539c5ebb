#pragma once

// The journal's file format. A magic string and a version are followed by records, each of which has a
// one-byte tag, a 64-bit size and a body. An event's body is its members, in the order listed below. The
// journal does not use JSON as a trace does, because the recorder appends to it from inside another process,
// which may be killed at any byte.

#include <string_view>
#include <type_traits>

#include "journal/events.h"

namespace leapp::journal {

constexpr std::string_view kMagic = "LEAPPJNL";
constexpr uint32_t kVersion = 7;

/// The tag of a record that holds a blob: its digest, and then its bytes. Later events refer to the blob by
/// that digest.
constexpr uint8_t kBlobTag = 255;
constexpr size_t kRecordHeaderBytes = 9;

/// Marks a member that was added in format `version`. Reading an older journal leaves the member at its
/// default.
template <typename Member>
struct Since {
  uint32_t version;
  Member& member;
};

template <typename Member>
Since(uint32_t, Member&) -> Since<Member>;

// Lists a type's members in the order in which they are stored. The writer and the reader both use this list.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LEAPP_MEMBERS(Type, ...)                              \
  template <typename Archive, typename Value>                 \
    requires std::is_same_v<std::decay_t<Value>, Type>        \
  void members(Archive& archive, [[maybe_unused]] Value& v) { \
    archive.each(__VA_ARGS__);                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

LEAPP_MEMBERS(Digest, v.high, v.low)
LEAPP_MEMBERS(Problem, v.code, v.summary, v.cause, v.remedy)
LEAPP_MEMBERS(Target, v.architecture, v.driver_version, v.device_name)
LEAPP_MEMBERS(Module, v.cubin, v.library, v.vendor, Since{2, v.ptx})
LEAPP_MEMBERS(ByteRange, v.offset, v.size_bytes)
LEAPP_MEMBERS(TensorType, v.dtype, v.shape)
LEAPP_MEMBERS(Loop, v.count, v.source_stride_bytes, v.target_stride_bytes)
LEAPP_MEMBERS(Pattern, v.run_bytes, v.loops)
LEAPP_MEMBERS(Dim3, v[0], v[1], v[2])
LEAPP_MEMBERS(LaunchShape, v.grid, v.block, v.shared_bytes, v.cluster, v.preferred_cluster, v.cluster_policy,
              v.shared_carveout, v.cooperative, Since{2, v.programmatic})
LEAPP_MEMBERS(Fill, v.value, v.element_bytes, v.columns, v.rows, v.pitch_bytes)
LEAPP_MEMBERS(Allocation, v.id, v.address, v.size_bytes, v.kind)
LEAPP_MEMBERS(Start, v.target, v.pools_on)
LEAPP_MEMBERS(Variable, v.symbol, v.allocation)
LEAPP_MEMBERS(ModuleSeen, v.module, v.variables)
LEAPP_MEMBERS(KernelSeen, v.module, v.symbol, v.parameters)
LEAPP_MEMBERS(Contents, v.allocation, v.bytes, v.targets)
LEAPP_MEMBERS(Change, v.allocation, v.digest, v.targets)
LEAPP_MEMBERS(Place, v.address, v.allocation)
LEAPP_MEMBERS(LaunchWork, v.kernel, v.shape, v.parameters)
LEAPP_MEMBERS(CopyWork, v.source, v.target, v.pattern, v.payload)
LEAPP_MEMBERS(FillWork, v.target, v.fill)
LEAPP_MEMBERS(DecisionWork, v.kind, v.sides, v.handle, v.initial)
LEAPP_MEMBERS(Nesting, v.depth, v.side)
LEAPP_MEMBERS(Work, v.action, v.signature, v.reached, Since{4, v.nesting})
LEAPP_MEMBERS(Site, v.source_line, v.object, v.frames)
LEAPP_MEMBERS(Submission, v.thread, v.stream, v.blocking, v.label, v.logging, v.site, v.work, v.changes)
LEAPP_MEMBERS(Ordering, v.earlier, v.later)
LEAPP_MEMBERS(Unmodelled, v.thread, v.what, v.site)
LEAPP_MEMBERS(CallBegin, v.region, v.number, v.thread, v.first_fresh, v.is_case, Since{2, v.boundary})
LEAPP_MEMBERS(PortMeaning, v.kind, v.element_names)
LEAPP_MEMBERS(PortMarker, v.region, v.role, v.name, v.type, v.place, v.gather, v.value, v.reached,
              Since{2, v.meaning})
LEAPP_MEMBERS(BufferName, v.allocation, v.name, Since{4, v.type})
LEAPP_MEMBERS(CallEnd, v.region, v.left)
LEAPP_MEMBERS(CallDrop, v.region)
LEAPP_MEMBERS(Retired)
LEAPP_MEMBERS(Failure, v.problem)
LEAPP_MEMBERS(Complete)
LEAPP_MEMBERS(Readback, v.allocation)
LEAPP_MEMBERS(RegionLead, v.region, v.other, v.lead)
LEAPP_MEMBERS(OmittedWork)
LEAPP_MEMBERS(IntermediateContents, v.digest, v.contents)
LEAPP_MEMBERS(ControlMarker, v.kind, v.name, v.taken, v.other_side_is_empty, v.next_allocation)
LEAPP_MEMBERS(WatchedPointer, v.at, v.owner, v.offset_bytes, v.owner_bytes)
LEAPP_MEMBERS(WatchedStep, v.kind, v.signature, v.stream, v.incidental, v.kernel, v.bytes, v.dense_bytes,
              v.stored, v.places, v.site, v.host_address, Since{4, v.downloaded}, Since{4, v.control})
LEAPP_MEMBERS(WatchedCall, v.region, v.number, v.first_fresh, v.before, v.steps, v.unmodelled,
              v.out_of_turn_with, v.setup, v.follows_drop, v.kept)
LEAPP_MEMBERS(GeneratorMarker, v.region, v.name, v.is_default, v.before, v.after)
LEAPP_MEMBERS(ArgumentNames, v.symbol, v.names)
LEAPP_MEMBERS(Attributes, v.region, v.port, v.is_output, v.json)
LEAPP_MEMBERS(WatchedScalar, v.name, v.role, v.bits)
LEAPP_MEMBERS(WatchedWord, v.step, v.offset, v.value)
LEAPP_MEMBERS(WatchedValues, v.region, v.number, v.scalars, v.generators, v.like, v.words)
LEAPP_MEMBERS(WatchCount, v.region, v.calls, v.last_call)
LEAPP_MEMBERS(WatchFailure, v.cause)
LEAPP_MEMBERS(TextureMade)

#undef LEAPP_MEMBERS

}  // namespace leapp::journal
