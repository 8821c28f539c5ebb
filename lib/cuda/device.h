#pragma once

// It does not include cuda.h, so that reports can describe a GPU.

#include <cstdint>
#include <string>
#include <vector>

namespace leapp {

struct Device {
  int index = 0;  ///< among the GPUs that this process can see
  std::string name;
  uint32_t architecture = 0;    ///< 90 for sm_90
  uint32_t driver_version = 0;  ///< 13000 for CUDA 13.0
  uint64_t memory_bytes = 0;
  uint64_t cache_bytes = 0;  ///< the size of the L2 cache

  bool operator==(const Device&) const = default;
};

/// The oldest driver that runs models. JetPack 6 has one for CUDA 12.6.
constexpr uint32_t kOldestDriver = 12040;

/// The driver's CUDA version, or the one in LEAPP_DRIVER_LIMIT if that is older. Throws Error with
/// ExitCode::kNoGpu if there is no driver, or if it is older than kOldestDriver.
uint32_t driver_version();

/// Throws Error with ExitCode::kNoGpu unless the recorder's CUPTI works with a driver of this version.
void require_tracing_driver(uint32_t version);

/// Every visible GPU, and at least one. It initialises CUDA but makes no context. Throws Error with
/// ExitCode::kNoGpu, and a remedy, if there is no usable driver or no GPU.
std::vector<Device> list_devices();

/// One of those. Throws in the same way if there is none with that index.
Device find_device(int index);

/// Throws as `find_device` and `require_tracing_driver` do, but asks in a child process, so that this one may
/// still fork and use CUDA there. This process must have one thread, and must not have initialised CUDA.
void require_device(int index);

/// "13.0" for 13000.
std::string cuda_version_text(uint32_t version);

/// Whether this is a Tegra GPU that shares its major version with discrete GPUs, but not its machine code.
constexpr bool is_tegra(uint32_t architecture) {
  return architecture == 53 || architecture == 62 || architecture == 72 || architecture == 87 ||
         architecture == 101;
}

/// Whether machine code for the architecture `code` runs on a GPU of the architecture `device`. Code for a
/// target such as sm_100a is narrower still, which only its cubin tells.
constexpr bool runs_on(uint32_t code, uint32_t device) {
  return code == device ||
         (code / 10 == device / 10 && code < device && !is_tegra(code) && !is_tegra(device));
}

}  // namespace leapp
