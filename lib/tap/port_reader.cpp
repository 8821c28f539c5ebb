#include "tap/port_reader.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cuda/handles.h"

namespace leapp::tap {
namespace {

/// One more download costs about as much time as this many more bytes in one.
constexpr int64_t kBytesWorthADownload = int64_t{128} << 10;

bool program_has_driver() {
  static bool loaded = false;  // guarded by the tap's lock
  // The handle is never closed, so the driver stays loaded.
  loaded = loaded || dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr;
  return loaded;
}

void check_program(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_INVALID_VALUE) throw std::invalid_argument{"it reaches outside its allocation"};
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    throw Error{{.summary = "cannot read the program's ports",
                 .cause = "a port was marked while a CUDA graph was being captured",
                 .remedy = "put the markers around the graph's launch, or pass over this call with --skip"}};
  }
  throw Error{{.code = ExitCode::kProgramFailed,
               .summary = "the program failed on the GPU",
               .cause = "its work before a marker ended with " + describe(result),
               .remedy = "run the program under compute-sanitizer to find the fault"}};
}

/// What the driver knows of an address. For pageable memory, and before CUDA is initialised, it knows
/// nothing.
struct Placement {
  unsigned int memory_type = 0;
  CUcontext context = nullptr;  ///< null for memory from a stream-ordered pool, or that the program mapped
  int device = 0;
};

Placement placement_of(const void* pointer) {
  Placement placement;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values{&placement.memory_type, static_cast<void*>(&placement.context),
                              &placement.device};
  const CUresult result = driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                                                          address_of(pointer));
  return result == CUDA_SUCCESS ? placement : Placement{};
}

CUcontext current_context() {
  CUcontext context = nullptr;
  return driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

/// Makes current a context whose work may write the memory, unless the current context is one already.
class OwningContext {
 public:
  explicit OwningContext(const Placement& placement) {
    CUcontext context = placement.context;
    if (context == nullptr && placement.memory_type == CU_MEMORYTYPE_DEVICE) {
      CUdevice device = 0;
      CUdevice current = 0;
      check_program(driver().cuDeviceGet(&device, placement.device));
      if (driver().cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device) return;
      check_program(driver().cuDevicePrimaryCtxRetain(&context, device));
      retained_ = device;
    }
    pushed_ = context != nullptr && context != current_context() &&
              driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  OwningContext(const OwningContext&) = delete;
  OwningContext& operator=(const OwningContext&) = delete;
  ~OwningContext() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
    if (retained_) driver().cuDevicePrimaryCtxRelease(*retained_);
  }

  bool is_another() const { return pushed_; }

 private:
  bool pushed_ = false;
  std::optional<CUdevice> retained_;
};

/// Returns false, without waiting, if a capture is under way. The query of the legacy stream reveals a
/// capture on any blocking stream. The driver has no harmless query for non-blocking streams whose handles
/// are unknown.
bool wait_for_current_context() {
  for (CUstream stream : {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = driver().cuStreamIsCapturing(stream, &status);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return false;
    if (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE) return false;
  }
  check_program(driver().cuCtxSynchronize());
  return true;
}

void download(const std::byte* source, uint64_t size_bytes, std::byte* target) {
  check_program(driver().cuMemcpyDtoHAsync(target, address_of(source), size_bytes, nullptr));
  check_program(driver().cuStreamSynchronize(nullptr));
}

/// Downloads all that a view spans and picks the elements out, unless its slices lie far apart.
// NOLINTNEXTLINE(misc-no-recursion): once for each axis
void gather_from_device(const Pattern& pattern, const std::byte* source, std::byte* target) {
  if (pattern.loops.empty()) return download(source, pattern.run_bytes, target);
  const auto distance = [](const Loop& loop) { return std::abs(loop.source_stride_bytes); };
  Pattern slice = pattern;
  const auto widest = std::ranges::max_element(slice.loops, {}, distance);
  const Loop outer = *widest;
  slice.loops.erase(widest);
  if (distance(outer) > static_cast<int64_t>(slice.source_extent().size()) + kBytesWorthADownload) {
    for (int64_t i = 0; std::cmp_less(i, outer.count); ++i)
      gather_from_device(slice, source + i * outer.source_stride_bytes,
                         target + i * outer.target_stride_bytes);
    return;
  }
  const Extent extent = pattern.source_extent();
  Bytes spanned(extent.size());
  download(source + extent.begin, spanned.size(), spanned.data());
  transfer(pattern, spanned.data() - extent.begin, target);
}

/// A sandbox may forbid the system call, and the address is then trusted.
bool is_readable(const std::byte* address) {
  std::byte copy{};
  const iovec target{&copy, 1};
  const iovec source{const_cast<std::byte*>(address), 1};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == 1 || errno != EFAULT;
}

Bytes gather_from_host(const View& view, bool is_pinned) {
  const Extent extent = view.gather.source_extent();
  if (!is_pinned && (!is_readable(view.data + extent.begin) || !is_readable(view.data + extent.end - 1)))
    throw std::invalid_argument{"it is in neither host memory nor a live device allocation"};
  Bytes value(view.type.size_bytes());
  transfer(view.gather, view.data, value.data());
  return value;
}

}  // namespace

View view_of(const leapp_marker& marker) {
  const std::optional<Dtype> dtype = dtype_of_code(marker.dtype);
  if (!dtype) throw std::invalid_argument{formatted("{} is not a leapp_dtype", marker.dtype)};
  if (marker.rank < 0 || std::cmp_greater(marker.rank, kMaxRank) ||
      (marker.rank > 0 && marker.shape == nullptr))
    throw std::invalid_argument{
        formatted("its rank is {}; it must be 0 to {}, with a shape", marker.rank, kMaxRank)};
  View view{{*dtype, {marker.shape, marker.shape + marker.rank}}, static_cast<const std::byte*>(marker.data)};
  if (!view.type.is_valid())
    throw std::invalid_argument{"its shape is negative or too large: " + to_string(view.type)};
  view.gather = {view.type.size_bytes()};
  if (marker.strides == nullptr || view.type.size_bytes() == 0) return view;
  std::vector<int64_t> strides{marker.strides, marker.strides + marker.rank};
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    // Frameworks leave any value in the stride of an axis of one element.
    if (view.type.shape[axis] == 1) strides[axis] = 0;
    const auto limit = static_cast<int64_t>(kMaxTensorBytes / size_of(*dtype)) / view.type.shape[axis];
    if (strides[axis] > limit || strides[axis] < -limit) throw std::invalid_argument{"a stride is too large"};
  }
  view.gather = gather_pattern(view.type, strides);
  return view;
}

std::optional<Bytes> read_view(const View& view) {
  if (view.type.size_bytes() == 0) return Bytes{};
  if (!program_has_driver()) return gather_from_host(view, false);
  if (current_context() != nullptr && !wait_for_current_context()) return std::nullopt;
  const Placement placement = placement_of(view.data);
  const OwningContext owner{placement};
  if (owner.is_another() && !wait_for_current_context()) return std::nullopt;
  if (placement.memory_type != CU_MEMORYTYPE_DEVICE)
    return gather_from_host(view, placement.memory_type == CU_MEMORYTYPE_HOST);
  Bytes value(view.type.size_bytes());
  gather_from_device(view.gather, view.data, value.data());
  return value;
}

}  // namespace leapp::tap
