#pragma once

#include <cupti.h>

#include <string_view>

#include "journal/events.h"

/// The callback id of a driver function, and its parameters within a call.
#define LEAPP_ID(function) CUPTI_DRIVER_TRACE_CBID_##function
#define LEAPP_PARAMETERS(call, function) (*static_cast<const function##_params*>((call).parameters))

namespace leapp::record {

/// One driver call, as CUPTI shows it on entry or on exit.
struct ApiCall {
  CUpti_CallbackId id = 0;
  std::string_view name;
  const void* parameters = nullptr;
  CUcontext context = nullptr;

  /// The stream that the driver will use for `given`. A null stream depends on the function's variant.
  CUstream stream(CUstream given = nullptr) const {
    if (given != nullptr) return given;
    return name.ends_with("_ptsz") || name.ends_with("_ptds") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }
};

/// Whether a driver function can neither change device memory nor feed it to the host. This lists the
/// harmless ones rather than the harmful ones, so that a function from a newer driver is a refusal.
bool is_harmless(std::string_view function);

/// The number by which the journal names a stream. Each thread's per-thread default stream gets its own.
uint64_t stream_id(CUstream stream);

/// The order that a successful driver call imposes between streams, events and the host, if it imposes any.
std::optional<journal::Ordering> ordering_of(const ApiCall& call);

}  // namespace leapp::record
