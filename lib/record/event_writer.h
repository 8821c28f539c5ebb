#pragma once

#include <leapp/marker.h>

#include "record/content_tracker.h"
#include "record/request.h"
#include "record/trails.h"

namespace leapp::record {

/// How much of a piece of work is written down. Each level adds to the one before.
enum class Detail {
  kSignature,
  kArguments,  ///< with its code, and the allocations that it names
  kContents,   ///< with the bytes of all that it reaches, which takes the GPU
};

/// The work of one driver call, between its entry and its exit.
struct PendingSubmission {
  CUstream stream = nullptr;
  bool synchronous = false;
  journal::Submission submission;
  std::vector<std::string> unmodelled;
};

/// Turns requests and markers into the journal's events.
class EventWriter {
 public:
  EventWriter(Memory& memory, Gpu& gpu, Descriptor file, bool pools_on);

  journal::Writer& writer() { return writer_; }
  ContentTracker& content_tracker() { return content_tracker_; }

  /// On entry, while the arguments are as the program gave them.
  PendingSubmission prepare(const Batch& batch, CUcontext context, Detail detail);

  /// On exit, for work prepared with its contents: waits for it, and writes it with what it changed.
  void finish(PendingSubmission& pending);

  /// Writes down work between calls that lies on a trail. So it does with work that may write one of
  /// `watched`, unless the same is in `seen` already.
  void note_between_calls(Batch batch, CUcontext context, const journal::Site& site,
                          const std::set<journal::AllocationId>& watched, std::set<std::string>& seen,
                          Trails& trails);

  /// Reads a port's value. Throws Error if the marker is malformed or the memory is of an unmodelled kind.
  journal::PortMarker describe_port(const leapp_marker& marker);

  /// The allocation that a marker names, if it is on the device.
  std::optional<journal::AllocationId> allocation_of(const leapp_marker& marker);

 private:
  struct NotModelled {
    std::string what;
  };

  bool use_context(CUcontext context);
  journal::Place place_of(uint64_t address, Extent extent, Detail detail);
  ContentTracker::Ids reach(ContentTracker::Ids roots, Detail detail);
  KernelId define(LiveKernel& kernel);
  void define(LiveModule& module);
  std::optional<journal::Work> work_of(const LaunchRequest& launch, Detail detail);
  std::optional<journal::Work> work_of(const CopyRequest& copy, Detail detail);
  std::optional<journal::Work> work_of(const FillRequest& fill, Detail detail);
  [[noreturn]] static std::optional<journal::Work> work_of(const UnmodelledRequest& request, Detail detail);

  Memory& memory_;
  Gpu& gpu_;
  journal::Writer writer_;
  ContentTracker content_tracker_;
  bool pools_on_;
  std::optional<CUdevice> device_;
  uint32_t module_count_ = 0;
  std::map<std::pair<ModuleId, std::string>, KernelId> kernels_;
  std::map<Digest, ModuleId> plain_modules_;  ///< those without variables, which are the same wherever loaded
};

}  // namespace leapp::record
