#pragma once

#include <leapp/marker.h>

#include "record/content_tracker.h"
#include "record/request.h"

namespace leapp::record {

/// How fully a piece of work is described. Each level includes the one before.
enum class Detail {
  kSignature,  ///< its signature, and where a copy or a fill goes; nothing is written to the journal
  kArguments,  ///< also its code, its arguments and the allocations that they name
  kContents,   ///< also the bytes of every allocation that it can reach, which are read from the GPU
};

/// The work of one driver call, between the entry to that driver call and its exit.
struct PendingSubmission {
  CUstream stream = nullptr;
  bool synchronous = false;  ///< the host may rely on the work having finished when the driver call returns
  std::vector<GraphMemory> graph_memory;
  journal::Submission submission;
  std::vector<std::string> unmodelled;  ///< a phrase for each request that replay cannot reproduce
};

/// Owns the journal's writer, and turns requests and port markers into the journal's events. It writes each
/// module, kernel and allocation before the first event that refers to it. The caller must hold the
/// recording's lock.
class EventWriter {
 public:
  EventWriter(Memory& memory, Gpu& gpu, Descriptor file, bool pools_on)
      : memory_(memory), gpu_(gpu), writer_(std::move(file)), pools_on_(pools_on) {}

  journal::Writer& writer() { return writer_; }
  ContentTracker& content_tracker() { return content_tracker_; }

  /// Describes a batch. Call this on entry to the driver call, while the arguments are as the program gave
  /// them. The submission itself is not yet written.
  PendingSubmission prepare(const Batch& batch, CUcontext context, Detail detail);

  /// Call this on exit from the driver call, for work that was prepared with Detail::kContents. Waits for the
  /// work to finish, then writes the submission together with the changes that it made to memory.
  void finish(PendingSubmission& pending);

  /// Thrown for something that replay cannot reproduce. Only `outline` lets it out of this class.
  struct NotModelled {
    std::string what;
  };

  /// Describes a request with Detail::kSignature. Returns nothing for a copy or a fill that is empty or
  /// involves no device memory.
  std::optional<journal::Work> outline(const Request& request);

  /// Describes a port marker, and with Detail::kContents reads the port's value; the caller writes the event.
  /// Throws Error if the marker is malformed, or names memory of a kind that is not modelled.
  journal::PortMarker describe_port(const leapp_marker& marker, Detail detail);

  /// Names the allocation that contains a marker's pointer, if there is one, and defines it in the journal.
  std::optional<journal::BufferName> name_buffer(const leapp_marker& marker, std::string name);

  /// Whether a context is on the traced GPU, which is the first GPU that this function is asked about.
  bool use_context(CUcontext context);

  /// Writes a kernel and its module to the journal, unless they are there already, and sets their ids.
  KernelId define(LiveKernel& kernel);

 private:
  /// Finds the device allocation that holds `extent` at `address`. Pinned and managed memory count as host
  /// memory. Throws NotModelled if the memory is shared, unknown or on a second GPU, or if the extent does
  /// not fit.
  journal::Place place_of(uint64_t address, Extent extent, Detail detail);
  ContentTracker::Ids reach(ContentTracker::Ids roots, Detail detail);

  /// Writes a module to the journal, unless the same one is there already, and sets its id.
  void define(LiveModule& module);

  /// These return nothing for a copy or a fill that is empty or involves no device memory.
  std::optional<journal::Work> work_of(const LaunchRequest& launch, Detail detail);
  std::optional<journal::Work> work_of(const CopyRequest& copy, Detail detail);
  std::optional<journal::Work> work_of(const FillRequest& fill, Detail detail);
  static std::optional<journal::Work> work_of(const DecisionRequest& request, Detail detail);
  static std::optional<journal::Work> work_of(const BodyRequest& /*request*/, Detail /*detail*/) {
    return {};
  }
  [[noreturn]] static std::optional<journal::Work> work_of(const UnmodelledRequest& request, Detail detail);

  Memory& memory_;
  Gpu& gpu_;
  journal::Writer writer_;
  std::optional<CUdevice> device_;
  ContentTracker content_tracker_{memory_, gpu_, writer_, device_};
  bool pools_on_;
  uint32_t module_count_ = 0;
  std::map<std::pair<ModuleId, std::string>, KernelId> kernels_;

  /// By cubin, the modules that have no variables. Such a module is the same wherever it is loaded.
  std::map<Digest, ModuleId> plain_modules_;
};

/// A copy's or a fill's sizes and strides in words, as signatures give them.
std::string text_of_pattern(const Pattern& pattern);

}  // namespace leapp::record
