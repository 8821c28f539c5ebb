#include "record/gpu.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace leapp::record {
namespace {

/// Small enough to stay in the processor's cache between the hash and the scan for pointers.
constexpr uint64_t kStagingBytes = uint64_t{4} << 20;

class Entered {
 public:
  explicit Entered(CUcontext context) {
    check(driver().cuCtxPushCurrent(context), "enter the program's context");
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    CUcontext context = nullptr;
    driver().cuCtxPopCurrent(&context);
  }
};

void check_traced_work(CUresult result, const std::string& what) {
  if (result == CUDA_SUCCESS) return;
  throw Error{{.code = ExitCode::kProgramFailed,
               .summary = "the traced program failed on the GPU",
               .cause = formatted("{} ended with {}", what, describe(result)),
               .remedy = "run the program under compute-sanitizer to find the fault"}};
}

}  // namespace

CUdevice Gpu::device_of(CUcontext context) {
  if (const auto known = contexts_.find(context); known != contexts_.end()) return known->second.device;
  const Entered entered{context};
  CUdevice device = 0;
  check(driver().cuCtxGetDevice(&device), "find the program's GPU");
  contexts_[context].device = device;
  return device;
}

Gpu::Access& Gpu::access_to(CUcontext context) {
  device_of(context);
  Access& access = contexts_.at(context);
  if (access.staging == nullptr) {
    check(driver().cuStreamCreate(&access.stream, CU_STREAM_NON_BLOCKING), "create the recorder's stream");
    check(driver().cuMemHostAlloc(&access.staging, kStagingBytes, 0),
          "allocate the recorder's staging memory");
  }
  return access;
}

Target Gpu::describe_device(CUdevice device) const {
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  int version = 0;
  const Driver& cuda = driver();
  for (const CUresult result :
       {cuda.cuDeviceGetName(name.data(), name.size() - 1, device), cuda.cuDriverGetVersion(&version),
        cuda.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
        cuda.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)}) {
    check(result, "describe the program's GPU");
  }
  return {static_cast<uint32_t>(major * 10 + minor), static_cast<uint32_t>(version), name.data()};
}

void Gpu::wait_for_all() {
  const std::string what = "the program's earlier work";
  for (const auto& [context, access] : contexts_) {
    const Entered entered{context};
    const Watchdog::Deadline deadline{watchdog_, what};
    check_traced_work(driver().cuCtxSynchronize(), what);
  }
}

void Gpu::wait_for(CUstream stream, const std::string& what) {
  const Watchdog::Deadline deadline{watchdog_, what};
  check_traced_work(driver().cuStreamSynchronize(stream), what);
}

void Gpu::read(CUcontext context, const std::vector<Range>& ranges, const RangeSink& sink) {
  const Entered entered{context};
  const Access& access = access_to(context);
  std::vector<std::pair<size_t, ByteSpan>> pieces;
  uint64_t used = 0;
  const auto deliver = [&] {
    wait_for(access.stream, "a read of device memory");
    for (const auto& [index, piece] : std::exchange(pieces, {})) sink(index, piece);
    used = 0;
  };
  for (size_t index = 0; index < ranges.size(); ++index) {
    for (uint64_t done = 0; done < ranges[index].size_bytes; done += kStagingBytes) {
      const uint64_t size = std::min(kStagingBytes, ranges[index].size_bytes - done);
      if (used + size > kStagingBytes) deliver();
      std::byte* place = static_cast<std::byte*>(access.staging) + used;
      check(driver().cuMemcpyDtoHAsync(place, ranges[index].address + done, size, access.stream),
            "read the program's device memory");
      pieces.emplace_back(index, ByteSpan{place, size});
      used += round_up(size, kBufferAlignment);
    }
  }
  if (!pieces.empty()) deliver();
}

void Gpu::zero(CUcontext context, uint64_t address, uint64_t size_bytes, CUstream stream) {
  const Entered entered{context};
  if (stream == nullptr) stream = access_to(context).stream;
  check(driver().cuMemsetD8Async(address, 0, size_bytes, stream), "clear new device memory");
  wait_for(stream, "the clearing of new device memory");
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace leapp::record
