#include "record/driver_state.h"

namespace leapp::record {

bool DriverState::concerns_entry(const ApiCall& call) {
  return Memory::concerns(call) || call.id == LEAPP_ID(cuModuleUnload) ||
         call.id == LEAPP_ID(cuLibraryUnload);
}

bool DriverState::concerns_exit(const ApiCall& call) {
  return Memory::concerns(call) || Graphs::concerns(call) || call.begins_capture() || call.ends_capture();
}

void DriverState::before(const ApiCall& call) {
  memory.before(call);
  if (call.id == LEAPP_ID(cuLibraryUnload)) modules.forget_kernels();
  if (call.id != LEAPP_ID(cuModuleUnload)) return;
  CUmodule module = LEAPP_PARAMETERS(call, cuModuleUnload).hmod;
  modules.forget(module);
  memory.forget(module);
}

void DriverState::after(const ApiCall& call, const journal::Settings& settings, bool zero_new_memory) {
  // These arrive only during a kept call, where the recorder passes on every call that orders work.
  if (call.queues_host_function()) host_function_queued_ = true;
  if (call.begins_capture() && stream_captures_++ == 0) journal::create_flag(settings.capture_path());
  if (call.ends_capture()) stream_captures_ = std::max(stream_captures_ - 1, 0);
  if (Graphs::concerns(call)) {
    const RelaxedCapture relaxed;
    graphs_.after(call);
  }
  if (!Memory::concerns(call)) return;
  const std::optional<NewMemory> fresh = memory.after(call);
  if (call.context != nullptr) gpu.device_of(call.context);
  if (fresh && zero_new_memory) {
    const RelaxedCapture relaxed;
    gpu.zero(call.context, fresh->address, fresh->size_bytes, fresh->stream);
  }
}

void DriverState::forget(CUcontext context) {
  memory.forget(context);
  gpu.forget(context);
  modules.forget_kernels();
}

std::optional<Batch> DriverState::decode_unless_captured(const ApiCall& call) {
  Batch batch = Graphs::launches(call) ? graphs_.decode(call) : decode(call, modules);
  if (has_stream_capture() && is_capturing(batch.stream)) return std::nullopt;
  return batch;
}

}  // namespace leapp::record
