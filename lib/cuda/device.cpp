#include "cuda/device.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/child.h"
#include "base/error.h"
#include "base/text.h"
#include "cuda/driver.h"

namespace leapp {
namespace {

Error no_gpu(std::string cause) {
  return Error{
      {.code = ExitCode::kNoGpu,
       .summary = "cannot find a usable GPU",
       .cause = std::move(cause),
       .remedy = "check that `nvidia-smi` lists one, and that CUDA_VISIBLE_DEVICES does not hide it"}};
}

/// Lets a workstation show what a machine with an older driver would do.
uint32_t driver_limit() {
  const char* variable = std::getenv("LEAPP_DRIVER_LIMIT");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return UINT32_MAX;
  const auto number = [&](std::string_view digits) -> uint32_t {
    uint8_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error == std::errc{} && end == digits.end()) return value;
    throw Error{{.summary = "cannot use LEAPP_DRIVER_LIMIT",
                 .cause = formatted("'{}' is not a CUDA version", text),
                 .remedy = "set it to a version such as 12.6, or unset it"}};
  };
  const size_t dot = text.find('.');
  return 1000 * number(text.substr(0, dot)) +
         (dot == std::string_view::npos ? 0 : 10 * number(text.substr(dot + 1)));
}

int count_devices() {
  const CUresult result = driver().cuInit(0);
  if (result != CUDA_SUCCESS) throw no_gpu("the driver reports " + describe(result));
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) throw no_gpu("the driver reports none");
  return count;
}

Device query(int index) {
  constexpr std::string_view kAction = "query a GPU";
  const Driver& cuda = driver();
  CUdevice handle = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  int cache_bytes = 0;
  size_t memory_bytes = 0;
  check(cuda.cuDeviceGet(&handle, index), kAction);
  check(cuda.cuDeviceGetName(name.data(), name.size() - 1, handle), kAction);
  check(cuda.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle), kAction);
  check(cuda.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle), kAction);
  check(cuda.cuDeviceGetAttribute(&cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, handle), kAction);
  check(cuda.cuDeviceTotalMem(&memory_bytes, handle), kAction);
  return {.index = index,
          .name = name.data(),
          .architecture = static_cast<uint32_t>(major * 10 + minor),
          .driver_version = driver_version(),
          .memory_bytes = memory_bytes,
          .cache_bytes = static_cast<uint64_t>(cache_bytes)};
}

}  // namespace

std::string cuda_version_text(uint32_t version) {
  return formatted("{}.{}", version / 1000, version % 1000 / 10);
}

uint32_t driver_version() {
  int reported = 0;
  check(driver().cuDriverGetVersion(&reported), "ask for the driver's version");
  const uint32_t version = std::min<uint32_t>(reported, driver_limit());
  if (version >= kOldestDriver) return version;
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = "cannot use the NVIDIA driver",
               .cause = formatted("it is for CUDA {}, and models need one for CUDA {} or later",
                                  cuda_version_text(version), cuda_version_text(kOldestDriver)),
               .remedy = "upgrade to driver 550 or later, or on a Jetson to JetPack 6.1 or later"}};
}

void require_tracing_driver(uint32_t version) {
  constexpr uint32_t kOldestForCupti = 13000;
  if (version >= kOldestForCupti) return;
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = "cannot trace with this driver",
               .cause = formatted("it is for CUDA {}, and CUPTI needs one for CUDA {} or later",
                                  cuda_version_text(version), cuda_version_text(kOldestForCupti)),
               .remedy = "upgrade to driver 580 or later, or run `leapp trace --portable` on a machine that "
                         "has one and copy the model here"}};
}

std::vector<Device> list_devices() {
  std::vector<Device> devices(count_devices());
  for (size_t index = 0; index < devices.size(); ++index) devices[index] = query(static_cast<int>(index));
  return devices;
}

Device find_device(int index) {
  const int count = count_devices();
  if (index >= 0 && index < count) return query(index);
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = formatted("cannot use GPU {}", index),
               .cause = formatted("this process can see {}, numbered from 0", counted(count, "GPU")),
               .remedy = "choose one that `leapp doctor` lists"}};
}

void require_device(int index) {
  const auto ask = [&] {
    const Device device = find_device(index);
    require_tracing_driver(device.driver_version);
    return device.name;
  };
  const ChildResult result = run_forked(ask, std::chrono::minutes{2});
  if (!result.succeeded()) throw no_gpu("the process that asked the driver " + result.ending());
}

}  // namespace leapp
