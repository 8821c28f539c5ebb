#include "streams.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "graphs.h"
#include "stand_in.h"

using Clock = std::chrono::steady_clock;

struct CUstream_st {
  unsigned int flags = 0;
  bool capturing = false;
  std::shared_ptr<stand_in::Task> last;
  CUgraph capture = nullptr;
  cuuint64_t capture_id = 0;
  std::vector<CUgraphNode> captured_last;
  bool has_programmatic_edges = false;
};

struct CUevent_st {
  unsigned int flags = 0;
  std::shared_ptr<stand_in::Task> task;
  std::shared_ptr<Clock::time_point> time;
};

namespace stand_in {
namespace {

using Streams = Handles<CUstream_st>;
using Events = Handles<CUevent_st>;

/// The last work of streams that were destroyed before it ran.
using Orphans = std::vector<std::shared_ptr<Task>>;

/// One stream serves as every kind of default stream.
CUstream_st& stream_at(CUstream handle) {
  const bool is_default = handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  return is_default ? lasting<CUstream_st>() : Streams::at(handle);
}

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// An event of the capture itself would join other streams to it, which the stand-in cannot do.
void capture_event(CUstream_st& stream, CUevent event, bool records, bool external) {
  require(external, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  stream.captured_last = {add_event_node(stream.capture, stream.captured_last, event, records)};
}

void finish_stream(CUstream stream) {
  require(!is_captured(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require_no_capture();
  finish(enqueue(stream, [] {}));
}

}  // namespace

std::shared_ptr<Task> enqueue(CUstream handle, Action action, std::shared_ptr<Task> also_after) {
  CUstream_st& stream = stream_at(handle);
  if (stream.capture != nullptr) {
    stream.captured_last = {add_action_node(stream.capture, stream.captured_last, std::move(action))};
    return {};
  }
  CUstream_st& legacy = stream_at(nullptr);
  auto task = std::make_shared<Task>(Task{std::move(action), {stream.last, std::move(also_after)}});
  if (&stream == &legacy) {
    for (const CUstream_st* other : Streams::all()) {
      if (other->flags != CU_STREAM_NON_BLOCKING) task->after.push_back(other->last);
    }
  } else if (stream.flags != CU_STREAM_NON_BLOCKING) {
    task->after.push_back(legacy.last);
  }
  return stream.last = task;
}

void wait_for_event(CUstream stream, CUevent event) {
  enqueue(stream, [] {}, Events::at(event).task);
}

void record_event(CUevent event, CUstream stream) {
  CUevent_st& state = Events::at(event);
  state.time = std::make_shared<Clock::time_point>();
  state.task = enqueue(stream, [time = state.time] { *time = Clock::now(); });
}

bool is_captured(CUstream stream) { return stream_at(stream).capture != nullptr; }

void require_no_capture() {
  require(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED || std::ranges::none_of(Streams::all(), is_captured),
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

// Not recursive, as a stream may hold any number of tasks.
void finish(const std::shared_ptr<Task>& task) {
  std::vector<std::shared_ptr<Task>> stack{task};
  while (!stack.empty()) {
    const std::shared_ptr<Task> top = stack.back();
    if (top && !top->after.empty()) {
      stack.push_back(std::move(top->after.back()));
      top->after.pop_back();
      continue;
    }
    stack.pop_back();
    if (top && !std::exchange(top->done, true)) std::exchange(top->action, {})();
  }
}

void finish_all() {
  for (const CUstream_st* stream : Streams::all()) finish(stream->last);
  finish(stream_at(nullptr).last);
  for (const auto& task : std::exchange(lasting<Orphans>(), {})) finish(task);
}

uint64_t live_streams_and_events() { return Streams::all().size() + Events::all().size(); }

}  // namespace stand_in

using namespace stand_in;

void stand_in_set_capturing(CUstream stream, bool capturing) { stream_at(stream).capturing = capturing; }

void stand_in_use_programmatic_edges(CUstream stream) { stream_at(stream).has_programmatic_edges = true; }

CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  return STAND_IN(cuStreamCreate, stream, flags)([&] { *stream = Streams::add({flags}); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return STAND_IN_ANYWHERE(cuStreamDestroy, stream)([&] {
    const CUstream_st& state = Streams::at(stream);
    if (state.flags != CU_STREAM_NON_BLOCKING) finish(state.last);  // the default stream could no longer wait
    lasting<Orphans>().push_back(state.last);
    Streams::remove(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return STAND_IN(cuStreamSynchronize, stream)([&] { finish_stream(stream); });
}

// Polling counts as waiting, or it would never end.
CUresult cuStreamQuery(CUstream stream) {
  return STAND_IN(cuStreamQuery, stream)([&] { finish_stream(stream); });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned int* flags) {
  return STAND_IN(cuStreamGetFlags, stream, flags)([&] { *flags = stream_at(stream).flags; });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return STAND_IN(cuStreamIsCapturing, stream, status)([&] {
    *status = stream_at(stream).capturing || is_captured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                 : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return STAND_IN_ANYWHERE(cuThreadExchangeStreamCaptureMode, mode)([&] { std::swap(*mode, capture_mode); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return STAND_IN(cuStreamBeginCapture, stream, mode)([&] {
    static cuuint64_t captures = 0;
    Streams::at(stream).capture = new_graph();
    stream->capture_id = ++captures;
  });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData* edges, size_t count, CUstreamCaptureMode mode) {
  return STAND_IN(cuStreamBeginCaptureToGraph, stream, graph, after, edges, count, mode)([&] {
    Streams::at(stream).capture = graph;
    stream->captured_last.assign(after, after + count);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return STAND_IN(cuStreamEndCapture, stream, graph)([&] {
    *graph = std::exchange(Streams::at(stream).capture, nullptr);
    stream->captured_last.clear();
  });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** last, const CUgraphEdgeData** edges,
                                size_t* count) {
  return STAND_IN(cuStreamGetCaptureInfo, stream, status, id, graph, last, edges, count)([&] {
    require(is_captured(stream), CUDA_ERROR_NOT_SUPPORTED);
    if (id != nullptr) *id = stream->capture_id;
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *graph = stream->capture;
    require(last == nullptr || edges != nullptr || !stream->has_programmatic_edges, CUDA_ERROR_LOSSY_QUERY);
    if (last != nullptr) *last = stream->captured_last.data();
    if (count != nullptr) *count = stream->captured_last.size();
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* last, const CUgraphEdgeData* edges,
                                           size_t count, unsigned int flags) {
  return STAND_IN(cuStreamUpdateCaptureDependencies, stream, last, edges, count, flags)([&] {
    require(is_captured(stream), CUDA_ERROR_NOT_SUPPORTED);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream->captured_last.clear();
    stream->captured_last.insert(stream->captured_last.end(), last, last + count);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags) {
  return STAND_IN(cuStreamWaitEvent, stream, event, flags)([&] {
    if (!is_captured(stream)) return wait_for_event(stream, event);
    capture_event(*stream, event, false, flags == CU_EVENT_WAIT_EXTERNAL);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned int flags) {
  return STAND_IN(cuEventCreate, event, flags)([&] { *event = Events::add({flags}); });
}

CUresult cuEventDestroy(CUevent event) {
  return STAND_IN_ANYWHERE(cuEventDestroy, event)([&] { Events::remove(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return STAND_IN(cuEventRecord, event, stream)([&] {
    require(!is_captured(stream), CUDA_ERROR_NOT_SUPPORTED);
    record_event(event, stream);
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags) {
  return STAND_IN(cuEventRecordWithFlags, event, stream, flags)([&] {
    if (!is_captured(stream)) return record_event(event, stream);
    capture_event(*stream, event, true, flags == CU_EVENT_RECORD_EXTERNAL);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return STAND_IN(cuEventSynchronize, event)([&] {
    require_no_capture();
    finish(Events::at(event).task);
  });
}

CUresult cuEventQuery(CUevent event) {
  return STAND_IN(cuEventQuery, event)([&] { finish(Events::at(event).task); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return STAND_IN(cuEventElapsedTime, milliseconds, start, end)([&] {
    for (const CUevent_st* event : {&Events::at(start), &Events::at(end)}) {
      require(event->task && (event->flags & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE);
      require(event->task->done, CUDA_ERROR_NOT_READY);
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

// The first version, which is all that a driver before CUDA 12.8 has.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
