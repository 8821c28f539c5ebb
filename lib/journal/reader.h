#pragma once

#include <map>

#include "base/file.h"
#include "journal/events.h"

namespace leapp::journal {

/// The size of a journal with no record.
constexpr size_t kHeaderBytes = 12;

struct Journal {
  Start start;
  Table<ModuleId, Module> modules;
  Table<ModuleId, std::vector<Variable>> variables;
  Table<KernelId, Kernel> kernels;  ///< not yet analysed
  std::map<AllocationId, Allocation> allocations;
  std::map<AllocationId, std::string> names;
  std::optional<Problem> failure;
  bool complete = false;

  /// All but those gathered above, in order.
  std::vector<Event> events;
};

/// Reads up to the last whole record, since the recorded process may have died at any point. Every id and
/// size in the result is consistent; a journal in which one is not throws Error, as does the first record
/// that passes a limit. Blobs refer to `file`.
Journal read_journal(const SharedBytes& file);

}  // namespace leapp::journal
