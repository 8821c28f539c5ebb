#pragma once

#include <functional>
#include <map>

#include "base/file.h"
#include "journal/events.h"
#include "program/pointer_stores.h"

namespace leapp::journal {

/// The size of the magic string and the version, which is the size of a journal with no records.
constexpr size_t kHeaderBytes = 12;

/// Decodes a watched call. Each takes as much memory as a model does, so they are decoded one at a time.
using WatchedCallSource = std::function<WatchedCall()>;

/// What the recorder saw of one region's watched calls.
struct RegionWatch {
  WatchCount count;
  std::vector<WatchedCallSource> calls;        ///< those that were written, in order
  std::vector<WatchedCall> around_kept_calls;  ///< the records with WatchedCall::kept, in order
  std::map<uint64_t, WatchedValues> values;    ///< by the call's number
};

/// A journal that has been read. Events that define something, or give the recording's outcome, are gathered
/// in their own members.
struct Journal {
  Start start;
  Table<ModuleId, Module> modules;
  Table<ModuleId, std::vector<Variable>> variables;
  Table<KernelId, Kernel> kernels;  ///< their code has not yet been analysed
  std::map<AllocationId, Allocation> allocations;
  std::map<AllocationId, BufferName> names;
  std::map<std::string, std::vector<std::string>> argument_names;  ///< by the kernel's symbol
  bool has_generators = false;                                     ///< some event is a GeneratorMarker
  bool may_have_textures = false;                                  ///< a journal before format 7 does not say

  /// Set if the program is a script for NVIDIA's LEAPP: the attributes of its pipeline.
  std::optional<std::string> script_configs;
  std::vector<Attributes> port_attributes;

  /// What allocations held after the submissions that changed them, keyed by Change::digest. This covers each
  /// region's first kept call, and every kept call whose work differs from the previous kept call's. It
  /// leaves out allocations that the call freed, and all but the last version of one for which the recorder
  /// had no room. It also has the first results of the launches in the first kept calls. Allocations with
  /// equal bytes share an entry, whose `allocation` names only one of them.
  std::map<Digest, Contents> intermediate_contents;

  std::map<std::string, RegionWatch> watches;  ///< by region
  std::optional<std::string> watch_failure;
  std::optional<Problem> failure;
  bool complete = false;

  /// Empty until the kernels have been analysed. It is no part of the file.
  PointerStores pointer_stores;

  /// All other events, in the order in which they were written.
  std::vector<Event> events;
};

/// Reads a journal up to its last whole record, since the recorded process may have died at any point. Throws
/// Error if an id or a size is inconsistent, or as soon as a record exceeds one of leapp's limits. The blobs
/// in the result refer to the bytes of `file`.
Journal read_journal(const SharedBytes& file);

}  // namespace leapp::journal
