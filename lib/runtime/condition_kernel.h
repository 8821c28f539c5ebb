#pragma once

// The kernel with which the runtime steers a conditional node by a flag in memory. It has a module of its
// own, because the driver must link it to `cudaGraphSetConditional`, which most models never need. Both nvcc
// and the host compiler read this file.

#include "runtime/transfer_kernels.h"

namespace leapp {

constexpr const char* kSetConditionSymbol = "leapp_set_condition";

/// How a flag's value becomes a condition's.
enum class FlagRule : uint32_t { kIsSet, kIsZero, kIndex };

struct ConditionUpdate {
  uint64_t handle;
  uint64_t flag;  ///< the flag's address, or 0 to take `value` in its place
  uint32_t flag_bytes;
  uint32_t value;
  FlagRule rule;
  uint32_t after_trip;  ///< 0 for the test before a loop's first trip
  uint64_t counter;     ///< the address of a loop's count of trips, or 0 if the loop has no limit
  uint64_t most_trips;
};

LEAPP_ON_DEVICE uint32_t apply_rule(FlagRule rule, uint64_t value) {
  if (rule == FlagRule::kIndex) return value < UINT32_MAX ? static_cast<uint32_t>(value) : UINT32_MAX;
  return (value != 0) == (rule == FlagRule::kIsSet) ? 1 : 0;
}

/// Returns the condition's new value, and counts the trip. One thread calls it.
LEAPP_ON_DEVICE uint32_t next_condition(const ConditionUpdate& update) {
  if (update.flag == 0) return update.value;
  uint64_t value = 0;
  for (uint32_t byte = 0; byte < update.flag_bytes; ++byte)
    value |= uint64_t{reinterpret_cast<const uint8_t*>(update.flag)[byte]} << (8 * byte);
  if (update.counter != 0) {
    uint64_t& trips = *reinterpret_cast<uint64_t*>(update.counter);
    trips = update.after_trip != 0 ? trips + 1 : 0;
    if (trips >= update.most_trips) return 0;
  }
  return apply_rule(update.rule, value);
}

}  // namespace leapp
