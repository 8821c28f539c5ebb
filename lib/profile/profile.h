#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/device.h"
#include "program/program.h"
#include "runtime/arena.h"

namespace leapp {

/// Every sample is kept, so their number is limited.
constexpr uint64_t kMaxProfileIterations = 10'000'000;

struct ProfileOptions {
  int device = 0;
  uint64_t warmup = 10;
  uint64_t iterations = 100;  ///< from 1 to kMaxProfileIterations
  bool per_launch = false;    ///< then issue the operations one at a time too, in up to 100 passes
  bool serial = false;        ///< run the operations in one chain, not by their dependencies
  bool tune = false;          ///< first choose the schedule by measurement
  bool timeline = false;      ///< note when the host did what
};

/// The 99th percentile is the nearest rank.
struct Timing {
  double min_us = 0;
  double median_us = 0;
  double p99_us = 0;
  double max_us = 0;
  double mean_us = 0;
};

/// `samples_us` must not be empty.
Timing summarise(std::vector<double> samples_us);

/// Times since `profile` was called.
struct TimeSpan {
  double start_us = 0;
  double end_us = 0;
};

/// One operation's time on the GPU, between two events. In a loop, it is the sum over all the trips of a
/// call.
struct OperationTiming {
  std::string region;
  uint32_t number = 0;
  std::string description;  ///< "launch 12 (scale_rows)"
  std::string label;        ///< from the markers; often empty
  Timing timing;
  TimeSpan last_pass;  ///< set only for a timeline
};

struct Profile {
  ProfileOptions options;
  Device device;
  bool inputs_from_case = false;  ///< otherwise they were zeros
  double context_ms = 0;          ///< starting the driver and making the context
  double load_ms = 0;             ///< after that: code, constants, a session and its graph
  Timing call;                    ///< from launch to synchronisation, with ports in device memory
  DeviceBytes memory;
  uint64_t operation_count = 0;
  uint64_t per_launch_passes = 0;
  std::vector<OperationTiming> operations;  ///< in the program's order; empty without `per_launch`
  std::vector<std::pair<std::string, TimeSpan>>
      host_spans;  ///< only for a timeline, and only its first calls
};

/// Loads the program, warms it up, and times calls between cuProfilerStart and cuProfilerStop, each in an
/// NVTX range. Only timed work lies between the two. Inputs come from each region's first case, if it has
/// one.
///
/// `report` gets the result before the stop, at which nsys ends the process: it must write and flush all that
/// it has to say. The profiler is stopped whatever is thrown. Throws Error.
void profile(const Program& program, const ProfileOptions& options,
             const std::function<void(const Profile&)>& report);

}  // namespace leapp
