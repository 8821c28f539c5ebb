#include "cuda/device.h"

#include <array>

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
  int version = 0;
  size_t memory_bytes = 0;
  check(cuda.cuDeviceGet(&handle, index), kAction);
  check(cuda.cuDeviceGetName(name.data(), name.size() - 1, handle), kAction);
  check(cuda.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle), kAction);
  check(cuda.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle), kAction);
  check(cuda.cuDeviceTotalMem(&memory_bytes, handle), kAction);
  check(cuda.cuDriverGetVersion(&version), kAction);
  return {.index = index,
          .name = name.data(),
          .architecture = static_cast<uint32_t>(major * 10 + minor),
          .driver_version = static_cast<uint32_t>(version),
          .memory_bytes = memory_bytes};
}

}  // namespace

std::string cuda_version_text(uint32_t version) {
  return formatted("{}.{}", version / 1000, version % 1000 / 10);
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
  const ChildResult result = run_forked([&] { return find_device(index).name; }, std::chrono::minutes{2});
  if (!result.succeeded()) throw no_gpu("the process that asked the driver " + result.ending());
}

}  // namespace leapp
