#include "profile/profile.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "profile/profiler_range.h"
#include "program/join.h"
#include "program/traversal.h"
#include "runtime/session.h"

namespace leapp {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMaxPasses = 100;
constexpr uint64_t kMaxTimelineCalls = 10'000;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// Notes what the host does, if a timeline is wanted.
class HostTrack {
 public:
  explicit HostTrack(Profile& profile) : profile_(profile) {}

  double now_us() const { return microseconds_since(origin_); }

  /// Something that ends now.
  void add(const char* name, double duration_us) const {
    const double end_us = now_us();
    if (profile_.options.timeline) profile_.host_spans.push_back({name, {end_us - duration_us, end_us}});
  }

 private:
  Profile& profile_;
  Clock::time_point origin_ = Clock::now();
};

/// The caller's side of a session's ports, in device memory.
class DevicePorts {
 public:
  DevicePorts(const Region& region, const Session& session) {
    for (const PortId id : session.inputs()) inputs_.push_back(allocate(region.ports[id]));
    for (const PortId id : session.outputs()) outputs_.push_back(allocate(region.ports[id]));
  }

  /// From the first case, or zeros.
  void fill_inputs(const Region& region, const Session& session) const {
    uint64_t total_bytes = 0;
    for (const PortId id : session.inputs()) total_bytes += size_of_port(region.ports[id]);
    Uploader uploader{total_bytes};
    for (size_t slot = 0; slot < inputs_.size(); ++slot) {
      const PortId id = session.inputs()[slot];
      uploader.upload(address_of(inputs_[slot]),
                      region.cases.empty() ? Blob{} : region.cases.front().values[id].before,
                      size_of_port(region.ports[id]), {}, session.stream());
    }
    check(driver().cuStreamSynchronize(session.stream()), "copy the inputs to the GPU");
  }

  std::span<const void* const> inputs() const { return inputs_; }
  std::span<void* const> outputs() const { return outputs_; }

 private:
  static uint64_t size_of_port(const Port& port) { return port.pruned ? 0 : port.type.size_bytes(); }

  void* allocate(const Port& port) { return memory_.emplace_back(allocate_device(size_of_port(port))).get(); }

  std::vector<DeviceMemory> memory_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

/// The same inputs over and over can take the state to where a guard fails, as at the end of an episode. The
/// call is then made again from the initial state, and only a failure there counts.
template <typename Call>
auto restarting(Session& session, const Call& call) {
  try {
    return call();
  } catch (const GuardFailure&) {
    session.reset(session.stream());
    session.wait();
    return call();
  }
}

double time_call(Session& session, const DevicePorts& ports) {
  return restarting(session, [&] {
    const Clock::time_point start = Clock::now();
    session.run(ports.inputs(), ports.outputs(), session.stream());
    check(driver().cuStreamSynchronize(session.stream()), "run the model");
    return microseconds_since(start);
  });
}

void warm_up(Session& session, const DevicePorts& ports, uint64_t calls, const HostTrack& track) {
  Progress progress{"warming up", calls};
  const Clock::time_point start = Clock::now();
  for (uint64_t call = 0; call < calls; ++call) {
    time_call(session, ports);
    progress.advance();
  }
  track.add("warm-up", microseconds_since(start));
}

Timing time_calls(Session& session, const DevicePorts& ports, uint64_t iterations, const HostTrack& track) {
  const std::string name = "call";
  std::vector<double> samples_us(iterations);
  Progress progress{"timing calls", iterations};
  const NvtxRange all{"leapp profile"};
  for (uint64_t call = 0; call < iterations; ++call) {
    {
      const NvtxRange one{name};
      samples_us[call] = time_call(session, ports);
    }
    if (call < kMaxTimelineCalls) track.add("call", samples_us[call]);
    progress.advance();
  }
  return summarise(std::move(samples_us));
}

/// The events around one run of an operation.
struct TimedRun {
  GpuEvent start = make_event(CU_EVENT_DEFAULT);
  GpuEvent stop = make_event(CU_EVENT_DEFAULT);
};

/// One operation, and what it takes to time it.
struct Probe {
  OperationTiming result;
  std::string range_name;
  std::vector<TimedRun> runs = std::vector<TimedRun>(1);
  size_t run_count = 0;  ///< in the latest pass; an operation in a loop or a branch may have any number
  std::vector<double> samples_us;
};

struct Probes {
  std::vector<Probe> all;  ///< in the program's order, without the loops and branches themselves
  std::unordered_map<const Operation*, size_t> positions;
};

/// `joined` is `source` with its regions joined.
Probes make_probes(const Program& source, const Program& joined) {
  Probes probes;
  for (const Operation* operation : all_operations(joined.regions.front())) {
    if (traits_of(joined, operation->action).has_blocks) continue;
    const std::string description = describe(joined, *operation);
    probes.positions[operation] = probes.all.size();
    probes.all.push_back(
        {.result = {source.regions[operation->origin.region].name, operation->number, description,
                    operation->label},
         .range_name = operation->label.empty() ? description : operation->label + ": " + description});
  }
  return probes;
}

constexpr std::string_view kTiming = "time the operations";

double microseconds_between(const GpuEvent& start, const GpuEvent& stop) {
  float elapsed_ms = 0;
  check(driver().cuEventElapsedTime(&elapsed_ms, start.get(), stop.get()), kTiming);
  return 1000.0 * elapsed_ms;
}

void time_operations(Session& session, const DevicePorts& ports, Probes& probes) {
  CUstream stream = session.stream();
  const auto time = [&](const Operation& operation, bool in_call) {
    Probe& probe = probes.all[probes.positions.at(&operation)];
    if (probe.run_count == probe.runs.size()) probe.runs.emplace_back();
    const TimedRun& run = probe.runs[probe.run_count++];
    const NvtxRange range{probe.range_name};
    check(driver().cuEventRecord(run.start.get(), stream), kTiming);
    if (in_call) session.issue(operation, stream);
    check(driver().cuEventRecord(run.stop.get(), stream), kTiming);
    return true;
  };
  const NvtxRange pass{"leapp profile --per-launch"};
  for (Probe& probe : probes.all) probe.run_count = 0;
  session.begin_call(ports.inputs(), stream);
  for (const Operation& operation : session.model().region().load.operations) time(operation, false);
  session.follow(stream, [&](const Operation& operation) { return time(operation, true); });
  session.end_call(ports.outputs(), stream);
  session.wait();
  for (Probe& probe : probes.all) {
    double& total_us = probe.samples_us.emplace_back(0);
    for (const TimedRun& run : std::span{probe.runs}.first(probe.run_count))
      total_us += microseconds_between(run.start, run.stop);
  }
}

/// The GPU's clock is not the host's, so the first operation is put at the start of its pass. An operation
/// that ran several times is shown at its first run.
void place_last_pass(std::vector<Probe>& probes, double pass_start_us) {
  const GpuEvent* first = nullptr;
  for (Probe& probe : probes) {
    probe.result.last_pass = {pass_start_us, pass_start_us};
    if (probe.run_count == 0) continue;
    const TimedRun& run = probe.runs.front();
    if (first == nullptr) first = &run.start;
    probe.result.last_pass = {pass_start_us + microseconds_between(*first, run.start),
                              pass_start_us + microseconds_between(*first, run.stop)};
  }
}

/// Gives the time at which the last one started.
double run_passes(Session& session, const DevicePorts& ports, Probes& probes, uint64_t passes,
                  const HostTrack& track) {
  Progress progress{"timing operations", passes};
  double start_us = 0;
  for (uint64_t pass = 0; pass < passes; ++pass) {
    restarting(session, [&] {
      start_us = track.now_us();
      time_operations(session, ports, probes);
    });
    track.add("one operation at a time", track.now_us() - start_us);
    progress.advance();
  }
  return start_us;
}

void require_one_schedule(const ProfileOptions& options) {
  if (!options.serial || !options.tune) return;
  throw Error{{.summary = "cannot profile",
               .cause = "--serial and --tune each choose the schedule",
               .remedy = "give one of them"}};
}

void require_iterations(uint64_t iterations) {
  if (iterations >= 1 && iterations <= kMaxProfileIterations) return;
  throw Error{{.summary = "cannot profile",
               .cause = formatted("{} iterations were asked for", iterations),
               .remedy = formatted("ask for between 1 and {}", kMaxProfileIterations)}};
}

}  // namespace

Timing summarise(std::vector<double> samples_us) {
  assert(!samples_us.empty());
  std::ranges::sort(samples_us);
  const size_t count = samples_us.size();
  return {.min_us = samples_us.front(),
          .median_us = std::midpoint(samples_us[(count - 1) / 2], samples_us[count / 2]),
          .p99_us = samples_us[(count * 99 + 99) / 100 - 1],
          .max_us = samples_us.back(),
          .mean_us = std::accumulate(samples_us.begin(), samples_us.end(), 0.0) / static_cast<double>(count)};
}

void profile(const Program& source, const ProfileOptions& options,
             const std::function<void(const Profile&)>& report) {
  require_iterations(options.iterations);
  require_one_schedule(options);
  const Program program = join_regions(source);
  const Region& region = program.regions.front();
  Profile result{.options = options};
  const HostTrack track{result};
  Clock::time_point start = Clock::now();
  const Context context{result.device = find_device(options.device)};
  const CurrentContext current{context};
  result.context_ms = microseconds_since(start) / 1000;
  track.add("context", 1000 * result.context_ms);

  start = Clock::now();
  const auto model = std::make_shared<const Model>(program, LoadOptions{.device = options.device});
  Session session{model, options.serial ? kInOrder : Schedule{}};
  const DevicePorts ports{region, session};
  session.prepare(ports.inputs(), ports.outputs());
  result.load_ms = microseconds_since(start) / 1000;
  track.add("load", 1000 * result.load_ms);

  ports.fill_inputs(region, session);
  if (options.tune) tune(session, ports.inputs(), ports.outputs(), session.stream());
  result.inputs_from_case = !region.cases.empty();
  result.operation_count = all_operations(region).size();
  Probes probes = options.per_launch ? make_probes(source, model->program()) : Probes{};
  result.per_launch_passes = options.per_launch ? std::min(options.iterations, kMaxPasses) : 0;
  warm_up(session, ports, options.warmup, track);

  const ProfilerRange range;
  result.call = time_calls(session, ports, options.iterations, track);
  const double last_pass_us = run_passes(session, ports, probes, result.per_launch_passes, track);
  if (options.timeline) place_last_pass(probes.all, last_pass_us);
  for (Probe& probe : probes.all) {
    probe.result.timing = summarise(std::move(probe.samples_us));
    result.operations.push_back(std::move(probe.result));
  }
  result.memory = model->device_bytes();
  report(result);
}

}  // namespace leapp
