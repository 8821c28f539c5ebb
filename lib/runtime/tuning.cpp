#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "base/text.h"
#include "runtime/host_memory.h"
#include "runtime/session.h"

namespace leapp {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::string_view kAction = "tune the model";
constexpr size_t kWarmUpCalls = 4;
constexpr size_t kMinCalls = 5;
constexpr size_t kMaxCalls = 60;
constexpr Microseconds kTimeForOneSchedule{30'000};

/// A change is kept only if it gains more than the measurement's noise.
constexpr double kWorthwhileRatio = 0.995;

class Tuner {
 public:
  Tuner(Session& session, std::span<const void* const> inputs, std::span<void* const> outputs,
        CUstream stream)
      : session_(session), stream_(stream), inputs_(inputs) {
    session.reset(stream);
    session.prepare(inputs, outputs);
    for (size_t slot = 0; slot < inputs.size(); ++slot)
      other_inputs_.push_back(twin(session.inputs()[slot], inputs[slot]));
    for (size_t slot = 0; slot < outputs.size(); ++slot) {
      outputs_.push_back(apart_from_inputs(session.outputs()[slot], outputs[slot]));
      other_outputs_.push_back(twin(session.outputs()[slot], outputs_.back()));
    }
  }

  /// Tries one change at a time, and builds on each that gains.
  Schedule search() {
    consider("busy inputs in place", &Schedule::busy_inputs_in_place, {true});
    consider("inputs in place", &Schedule::inputs_in_place, {false});
    consider("starts without a release", &Schedule::unreleased_starts, {false});
    consider("prefetch", &Schedule::prefetch, {false});
    consider("chains", &Schedule::lanes, {Schedule::kAnyLanes, 1U, 2U, 3U, 4U, 6U, 8U});
    consider("early starts", &Schedule::early_starts, {false});
    consider("merged transfers", &Schedule::merged_transfers, {false});
    consider("priorities", &Schedule::priorities, {true});
    consider("most shared memory", &Schedule::most_shared_memory, {true});
    consider("outputs in place", &Schedule::outputs_in_place, {false});
    consider("in order", &Schedule::in_order, {true});
    return best_;
  }

 private:
  uint64_t bytes_of(PortId id) const {
    const Port& port = session_.model().region().ports[id];
    return port.pruned ? 0 : port.type.size_bytes();
  }

  /// An output that overlaps an input would feed each call's result to the next, so it is replaced.
  void* apart_from_inputs(PortId id, void* output) {
    const CUdeviceptr begin = address_of(output);
    const CUdeviceptr end = begin + bytes_of(id);
    for (size_t slot = 0; slot < inputs_.size(); ++slot) {
      const CUdeviceptr input = address_of(inputs_[slot]);
      if (std::max(begin, input) < std::min(end, input + bytes_of(session_.inputs()[slot])))
        return memory_.emplace_back(allocate_device(end - begin)).get();
    }
    return output;
  }

  /// A copy of a tensor that is on the GPU. Any other is used as it is.
  void* twin(PortId id, const void* tensor) {
    const uint64_t size_bytes = bytes_of(id);
    if (size_bytes == 0 || !device_holding(tensor)) return const_cast<void*>(tensor);
    void* copy = memory_.emplace_back(allocate_device(size_bytes)).get();
    check(driver().cuMemcpyAsync(address_of(copy), address_of(tensor), size_bytes, stream_), kAction);
    return copy;
  }

  template <typename Value>
  void consider(std::string_view name, Value Schedule::* choice, std::initializer_list<Value> values) {
    const Schedule start = best_;
    double best_us = median_us(start);  // anew each time, as clocks drift
    for (const Value value : values) {
      Schedule candidate = start;
      if (std::exchange(candidate.*choice, value) == value) continue;
      const double time_us = median_us(candidate);
      log(LogLevel::kDebug,
          formatted("tuning: {} = {} takes {:.1f} us, against {:.1f} us", name, value, time_us, best_us));
      if (time_us < best_us * kWorthwhileRatio) {
        best_ = candidate;
        best_us = time_us;
      }
    }
  }

  Microseconds time_call(bool other) {
    // The same inputs over and over could take the state to where the program never goes.
    if (!session_.states().empty()) session_.reset(stream_);
    check(driver().cuStreamSynchronize(stream_), kAction);
    const Clock::time_point start = Clock::now();
    session_.run(other ? other_inputs_ : inputs_, other ? other_outputs_ : outputs_, stream_);
    check(driver().cuStreamSynchronize(stream_), kAction);
    return Clock::now() - start;
  }

  double median_us(const Schedule& schedule) {
    session_.set_schedule(schedule);
    for (size_t call = 0; call < kWarmUpCalls; ++call) time_call(call % 2 != 0);
    std::vector<Microseconds> times;
    Microseconds total{0};
    while (times.size() < kMinCalls || (times.size() < kMaxCalls && total < kTimeForOneSchedule)) {
      total += times.emplace_back(time_call(times.size() % 2 != 0));
    }
    std::ranges::sort(times);
    return times[times.size() / 2].count();
  }

  Session& session_;
  CUstream stream_;
  std::span<const void* const> inputs_;
  std::vector<void*> outputs_;
  std::vector<DeviceMemory> memory_;
  std::vector<const void*> other_inputs_;
  std::vector<void*> other_outputs_;
  Schedule best_;
};

}  // namespace

Schedule tune(Session& session, std::span<const void* const> inputs, std::span<void* const> outputs,
              CUstream stream) {
  const CurrentContext current{session.model().context()};
  const RelaxedCapture relaxed;
  const Schedule before = session.schedule();
  try {
    session.set_schedule(Tuner{session, inputs, outputs, stream}.search());
  } catch (...) {
    session.set_schedule(before);
    throw;
  }
  session.reset(stream);
  session.wait();
  return session.schedule();
}

}  // namespace leapp
