#pragma once

#include <set>
#include <string>
#include <vector>

#include "passes/liveness.h"

namespace leapp {

/// Outputs or state by name: `port` or `region/port`, the latter being required with several regions. `NAME`
/// also finds the output `NAME_out`, and `h_out` finds the state `h`. At most one list may be given. With
/// neither, every output and all state stay, and only what none of them needs is removed.
struct PruneOptions {
  std::vector<std::string> keep;
  std::vector<std::string> drop;  ///< the same as keeping every other output
};

struct ProgramTotals {
  uint64_t operations = 0;  ///< launches included
  uint64_t launches = 0;
  uint64_t buffers = 0;
  uint64_t constants = 0;
  uint64_t initial_bytes = 0;  ///< of constants and of every other buffer, before compression
  uint64_t kernels = 0;
  uint64_t modules = 0;

  bool operator==(const ProgramTotals&) const = default;
};

/// Why an operation stayed or went.
struct PruneDecision {
  std::string region;
  uint32_t number = 0;
  std::string operation;  ///< "launch 12 (scale_rows)"
  bool kept = false;
  std::string reason;  ///< "it writes buffer 4 (16 B), which is output 'force'"
};

/// Ports have their full names. Those that an earlier run pruned are not listed.
struct PruneReport {
  std::vector<std::string> kept_outputs;
  std::vector<std::string> kept_state;
  std::vector<std::string> removed_outputs;
  std::vector<std::string> removed_inputs;
  std::vector<std::string> removed_state;
  std::vector<std::string> removed_regions;
  std::vector<std::string> removed_kernels;  ///< symbols
  ProgramTotals before;
  ProgramTotals after;
  std::vector<PruneDecision> decisions;  ///< for every operation of the original, in order
};

struct PruneResult {
  Program program;
  PruneReport report;
};

/// Removes the other outputs, and whatever no kept port needs in this call or a later one. Every guard that
/// can fail stays, with what it needs, because the traced program may have chosen any later work by it. A
/// module that loses some of its kernels has their code blanked.
///
/// Pruning follows edges: if a kept output needs a value from another region, the work that computes the
/// value stays, and its output becomes internal. A region that nothing needs is removed. Throws Error for an
/// unknown name, and if nothing would be left.
PruneResult prune(const Program& program, const PruneOptions& options);

/// The ports that PruneOptions names, or leaves.
struct PruneRoots {
  std::set<PortRef> kept;  ///< never empty
  std::set<PortRef> dropped;
};

/// The first step of `prune`. Throws Error for a name that is no output's or state's, and if nothing is kept.
PruneRoots select_roots(const Program& program, const PruneOptions& options);

/// The last step of `prune`: says what `live` removes from `original`, and why. `pruned` is the result.
PruneReport explain_pruning(const Program& original, const Table<RegionId, RegionLiveness>& live,
                            const Program& pruned);

}  // namespace leapp
