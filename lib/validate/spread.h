#pragma once

// A kernel with atomic operations is order-dependent: it may append to a list or add floats in another order
// in each run. No fixed tolerance suits what follows from such a kernel, so `trace` measures how far each
// port moves between runs of the same call.

#include <array>
#include <functional>
#include <map>

#include "runtime/schedule.h"
#include "validate/proof.h"

namespace leapp {

/// Schedules under which the threads of a call meet in different orders.
inline constexpr std::array kVariedSchedules{Schedule{}, kInOrder,
                                             Schedule{.lanes = Schedule::kAnyLanes, .early_starts = false}};

/// The outputs and states whose values may follow, in this call or a later one, from a kernel that
/// `is_source` picks. Each comes with the first such kernel that it follows from.
std::map<PortId, const Kernel*> ports_that_follow(const Program& program, const Region& region,
                                                  const std::function<bool(const Effects&)>& is_source);

/// `ports_that_follow` a kernel that adds floats atomically.
std::map<PortId, const Kernel*> ports_with_float_sums(const Program& program, const Region& region);

/// `ports_that_follow` an order-dependent kernel, and no kernel that reads a clock. A clock makes values vary
/// too, but no order of threads would explain those values.
std::map<PortId, const Kernel*> order_dependent_ports(const Program& program, const Region& region);

/// For a port of bytes, float32 or float64 if every recorded value is of a usual size in that type. Otherwise
/// the port's own type.
Dtype apparent_dtype(const Region& region, PortId port);

/// Replays the cases of the program's only region many times and under several schedules, each case from its
/// recorded state. Returns the spread of each order-dependent port. The replays run in a child process, and
/// if they fail, the result covers those that had ended. Unless `marked`, no port's type of bytes is
/// believed.
std::map<PortId, Spread> measure_spreads(const Program& program, bool marked, const ProofOptions& options);

}  // namespace leapp
