#include "record/ordering.h"

#include "record/scribe.h"

namespace leapp::record {

std::optional<journal::Ordering> ordering_of(const ApiCall& call) {
  using journal::kAllStreams;
  using journal::kHost;
  using journal::Ordering;
  const auto stream = [&](const auto& p) { return stream_id(call.stream(p.hStream)); };
  const auto event = [](const auto& p) { return reinterpret_cast<uint64_t>(p.hEvent); };
  switch (call.id) {
    case LEAPP_ID(cuEventRecord):
    case LEAPP_ID(cuEventRecord_ptsz):
    case LEAPP_ID(cuEventRecordWithFlags):
    case LEAPP_ID(cuEventRecordWithFlags_ptsz): {
      const auto& p = LEAPP_PARAMETERS(call, cuEventRecord);
      return Ordering{stream(p), event(p)};
    }
    case LEAPP_ID(cuStreamWaitEvent):
    case LEAPP_ID(cuStreamWaitEvent_ptsz): {
      const auto& p = LEAPP_PARAMETERS(call, cuStreamWaitEvent);
      return Ordering{event(p), stream(p)};
    }
    case LEAPP_ID(cuEventQuery):
    case LEAPP_ID(cuEventSynchronize): return Ordering{event(LEAPP_PARAMETERS(call, cuEventQuery)), kHost};
    case LEAPP_ID(cuStreamQuery):
    case LEAPP_ID(cuStreamQuery_ptsz):
    case LEAPP_ID(cuStreamSynchronize):
    case LEAPP_ID(cuStreamSynchronize_ptsz):
      return Ordering{stream(LEAPP_PARAMETERS(call, cuStreamQuery)), kHost};
    // Host functions and these rarer calls order less than this, but claiming more only hides a race of the
    // program's own.
    case LEAPP_ID(cuLaunchHostFunc):
    case LEAPP_ID(cuLaunchHostFunc_ptsz):
    case LEAPP_ID(cuStreamAddCallback):
    case LEAPP_ID(cuStreamAddCallback_ptsz):
    case LEAPP_ID(cuCtxRecordEvent):
    case LEAPP_ID(cuCtxWaitEvent):
    case LEAPP_ID(cuCtxSynchronize):
    case LEAPP_ID(cuCtxSynchronize_v2):
    case LEAPP_ID(cuMemFree_v2): return Ordering{kAllStreams, kHost};
    default: return std::nullopt;
  }
}

}  // namespace leapp::record
