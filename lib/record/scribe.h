#pragma once

#include <leapp/marker.h>

#include "record/observer.h"
#include "record/request.h"

namespace leapp::record {

/// The work of one driver call, between its entry and its exit.
struct Pending {
  CUstream stream = nullptr;
  bool synchronous = false;
  journal::Submission submission;
  std::vector<std::string> unmodelled;
};

/// Turns requests and markers into the journal's events.
class Scribe {
 public:
  Scribe(Memory& memory, Gpu& gpu, Descriptor file, bool pools_on);

  journal::Writer& writer() { return writer_; }
  Observer& observer() { return observer_; }

  /// On entry. It gives signatures, and only if `in_full` does it touch the GPU and save what the work
  /// reaches.
  Pending prepare(const Batch& batch, CUcontext context, bool in_full);

  /// On exit, for work prepared in full: waits for it, and writes it with what it changed.
  void finish(Pending& pending);

  /// Reads a port's value. Throws Error if the marker is malformed or the memory is of an unmodelled kind.
  journal::PortMarker describe_port(const leapp_marker& marker);

  /// The allocation that a marker names, if it is on the device.
  std::optional<journal::AllocationId> allocation_of(const leapp_marker& marker);

 private:
  struct NotModelled {
    std::string what;
  };

  bool use_context(CUcontext context);
  journal::Place place_of(uint64_t address, Extent extent, bool in_full);
  KernelId introduce(LiveKernel& kernel);
  void introduce(LiveModule& module);
  std::optional<journal::Work> work_of(const LaunchRequest& launch, bool in_full);
  std::optional<journal::Work> work_of(const CopyRequest& copy, bool in_full);
  std::optional<journal::Work> work_of(const FillRequest& fill, bool in_full);
  [[noreturn]] static std::optional<journal::Work> work_of(const UnmodelledRequest& request, bool in_full);

  Memory& memory_;
  Gpu& gpu_;
  journal::Writer writer_;
  Observer observer_;
  bool pools_on_;
  std::optional<CUdevice> device_;
  uint32_t module_count_ = 0;
  std::map<std::pair<ModuleId, std::string>, KernelId> kernels_;
  std::map<Digest, ModuleId> plain_modules_;  ///< those without variables, which are the same wherever loaded
};

/// A stream's name in the journal.
uint64_t stream_id(CUstream stream);

}  // namespace leapp::record
