#pragma once

#include <cupti.h>

#include <string_view>

#include "journal/events.h"

/// LEAPP_ID is CUPTI's callback id for a driver function. LEAPP_PARAMETERS reads an ApiCall's parameters as
/// those of the given function.
#define LEAPP_ID(function) CUPTI_DRIVER_TRACE_CBID_##function
#define LEAPP_PARAMETERS(call, function) (*static_cast<const function##_params*>((call).parameters))

namespace leapp::record {

/// One call of a CUDA driver function, as CUPTI reports it on entry or on exit. It is valid only during that
/// callback.
struct ApiCall {
  CUpti_CallbackId id = 0;
  std::string_view name;  ///< with its suffixes, such as "cuMemcpyHtoD_v2_ptds"
  const void* parameters = nullptr;
  CUcontext context = nullptr;  ///< the thread's current context; may be null

  /// The stream that the driver will use when the program passes `given`. A null stream means the per-thread
  /// default stream in a function's `_ptsz` or `_ptds` variant, and the legacy default stream in any other.
  CUstream stream(CUstream given = nullptr) const {
    if (given != nullptr) return given;
    return name.ends_with("_ptsz") || name.ends_with("_ptds") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }

  /// The function's name without `_v2`, `_ptsz` and the like. Test this rather than `id` wherever the
  /// parameters are not read, because a newer CUPTI reports versions for which this build has no id.
  std::string_view family() const { return name.substr(0, name.find('_')); }

  bool queues_host_function() const {
    return family() == "cuLaunchHostFunc" || family() == "cuStreamAddCallback";
  }
  bool makes_texture() const { return family() == "cuTexObjectCreate" || name.starts_with("cuTexRef"); }
  bool begins_capture() const {
    return name.starts_with("cuStreamBeginCapture") || family() == "cuStreamBeginRecaptureToGraph";
  }
  bool ends_capture() const { return name.starts_with("cuStreamEndCapture"); }
};

/// Whether a driver function can neither change device memory nor feed it to the host. This lists the
/// harmless ones rather than the harmful ones, so that a function from a newer driver is a refusal.
bool is_harmless(std::string_view function);

/// The number by which the journal names a stream. Each thread's per-thread default stream gets its own.
uint64_t stream_id(CUstream stream);

/// The order that a successful driver call imposes between streams, events and the host, if it imposes any.
std::optional<journal::Ordering> ordering_of(const ApiCall& call);

}  // namespace leapp::record
