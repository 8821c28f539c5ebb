#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "journal/selector.h"
#include "passes/name_ports.h"

namespace leapp {

struct TraceOptions {
  std::vector<std::string> command;
  std::vector<journal::Selector> regions;  ///< none stands for every marked region
  std::vector<PortChange> ports;
  std::vector<PortTolerance> tolerances;

  uint64_t skip = 0;   ///< calls of each region to ignore first
  uint64_t calls = 5;  ///< calls to keep as cases; at least 2
  uint64_t every = 1;  ///< keep one call in this many
  bool wait = false;   ///< let the program finish rather than end it after the last watched call
  bool keep_allocator = false;
  bool nvidia_leapp = false;    ///< the program is a script for NVIDIA's LEAPP, whose package leapp replaces
  bool portable = false;        ///< ask Warp for PTX, and refuse a program that has kernels without any
  bool blank_kernels = false;   ///< zero the code of unused kernels, rather than remove them
  bool strict = false;          ///< undeclared state, and work that the host may do unseen, are refusals
  bool expose_scalars = false;  ///< arguments that change by no known rule become inputs
  bool traced_inputs_only = false;  ///< do not replay on made-up inputs, far from the traced ones
  bool no_specialising = false;     ///< compile no copies of kernels for their constant arguments
  bool dry_run = false;  ///< only find regions and ports: the program has no operations and no cases
  int device = 0;        ///< the GPU for the proof

  /// Calls of each region to watch after the kept ones (--watch). By default that is 200 calls or 5 seconds,
  /// whichever ends first, or with `wait` all of them.
  std::optional<uint64_t> watch;

  /// The program's standard output goes to standard error, because ours carries the trace or a JSON report.
  bool divert_output = false;

  /// The most trips that a model allows a loop which was inferred from the host's downloads (--max-trips).
  std::optional<uint64_t> max_trips;
  /// The longest wait for the GPU while recording, or for a loop in a replay, in seconds (--gpu-timeout).
  uint64_t gpu_timeout_s = 60;

  std::filesystem::path save_journal;  ///< keep the raw recording here, even if it is refused
  std::filesystem::path from_journal;  ///< recover this recording instead of running `command`
};

struct TraceResult {
  /// Slimmed, and proved unless this was a dry run. Each region's notes say what was frozen.
  Program program;

  /// For each region, whether the proof matched every case bit for bit. Otherwise it was within tolerance,
  /// for a reason that the region's notes give. Empty for a dry run.
  Table<RegionId, uint8_t> exact;

  /// By region, how many calls were kept or watched. Empty for a dry run.
  std::map<std::string, uint64_t> calls_seen;
};

/// Records the command, recovers its regions and proves them by replay. Throws Error with the exit code for a
/// refusal, a missing GPU, a failed program or an interruption. While the program runs, this handles SIGINT,
/// SIGTERM and SIGHUP itself, ends the program, and throws; it restores the handlers afterwards. The calling
/// process must not have initialised CUDA or started threads.
TraceResult run_trace(const TraceOptions& options);

}  // namespace leapp
