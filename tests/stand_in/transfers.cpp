// Copies and fills.

#include <algorithm>
#include <array>

#include "memory.h"

namespace stand_in {
namespace {

/// One end of a copy.
struct Side {
  CUdeviceptr start = 0;
  uint64_t pitch_bytes = 0;
  uint64_t slice_bytes = 0;
  bool pageable = false;

  std::byte* row(uint64_t y, uint64_t z) const {
    return pointer_to(start + z * slice_bytes + y * pitch_bytes);
  }
};

/// Checks that the bytes lie within one allocation of that type. True if they are pageable.
bool check_range(CUdeviceptr start, uint64_t size_bytes, CUmemorytype type) {
  const Allocation* allocation = find_allocation(start);
  if (allocation == nullptr) {
    require(start != 0 && type != CU_MEMORYTYPE_DEVICE);
    return true;
  }
  require(type != CU_MEMORYTYPE_HOST || allocation->type == type);
  require(leapp::fits(start - allocation->start, size_bytes, allocation->size_bytes));
  return false;
}

Side make_side(const CUDA_MEMCPY3D& copy, CUmemorytype type, const void* host, CUdeviceptr device,
               const std::array<uint64_t, 3>& origin, uint64_t pitch_bytes, uint64_t height) {
  require(copy.WidthInBytes != 0 && copy.Height != 0 && copy.Depth != 0);
  require(copy.Height * copy.Depth == 1 || (pitch_bytes >= copy.WidthInBytes && pitch_bytes <= INT32_MAX));
  require(copy.Depth == 1 || height >= copy.Height);
  Side side{type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device, pitch_bytes,
            pitch_bytes * height};
  side.start += origin[0] + origin[1] * side.pitch_bytes + origin[2] * side.slice_bytes;
  const uint64_t reach = side.row(copy.Height - 1, copy.Depth - 1) - side.row(0, 0);
  side.pageable = check_range(side.start, reach + copy.WidthInBytes, type);
  return side;
}

struct Transfer {
  explicit Transfer(const CUDA_MEMCPY3D& c)
      : copy(c),
        source(make_side(c, c.srcMemoryType, c.srcHost, c.srcDevice, {c.srcXInBytes, c.srcY, c.srcZ},
                         c.srcPitch, c.srcHeight)),
        target(make_side(c, c.dstMemoryType, c.dstHost, c.dstDevice, {c.dstXInBytes, c.dstY, c.dstZ},
                         c.dstPitch, c.dstHeight)) {}

  void operator()() const {
    for (uint64_t z = 0; z < copy.Depth; ++z) {
      for (uint64_t y = 0; y < copy.Height; ++y)
        std::memmove(target.row(y, z), source.row(y, z), copy.WidthInBytes);
    }
  }

  CUDA_MEMCPY3D copy;
  Side source;
  Side target;
};

/// A copy with pageable memory is always waited for.
void copy_on(CUstream stream, const CUDA_MEMCPY3D& copy, bool wait = false) {
  if (copy.WidthInBytes * copy.Height * copy.Depth == 0) return;
  const Transfer transfer{copy};
  const std::shared_ptr<Task> task = enqueue(stream, transfer);
  if (wait || transfer.source.pageable || transfer.target.pageable) finish(task);
}

CUDA_MEMCPY3D linear(CUdeviceptr target, CUdeviceptr source, size_t size_bytes,
                     CUmemorytype type = CU_MEMORYTYPE_DEVICE) {
  return {.srcMemoryType = type,
          .srcDevice = source,
          .dstMemoryType = type,
          .dstDevice = target,
          .WidthInBytes = size_bytes,
          .Height = 1,
          .Depth = 1};
}

CUDA_MEMCPY3D upload(CUdeviceptr target, const void* source, size_t size_bytes) {
  CUDA_MEMCPY3D copy = linear(target, 0, size_bytes);
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = source;
  return copy;
}

CUDA_MEMCPY3D download(void* target, CUdeviceptr source, size_t size_bytes) {
  CUDA_MEMCPY3D copy = linear(0, source, size_bytes);
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = target;
  return copy;
}

CUDA_MEMCPY3D one_slice(const CUDA_MEMCPY2D& copy) {
  return {.srcXInBytes = copy.srcXInBytes,
          .srcY = copy.srcY,
          .srcMemoryType = copy.srcMemoryType,
          .srcHost = copy.srcHost,
          .srcDevice = copy.srcDevice,
          .srcPitch = copy.srcPitch,
          .dstXInBytes = copy.dstXInBytes,
          .dstY = copy.dstY,
          .dstMemoryType = copy.dstMemoryType,
          .dstHost = copy.dstHost,
          .dstDevice = copy.dstDevice,
          .dstPitch = copy.dstPitch,
          .WidthInBytes = copy.WidthInBytes,
          .Height = copy.Height,
          .Depth = 1};
}

template <typename Value>
void fill_on(CUstream stream, CUdeviceptr target, Value value, size_t width, size_t height = 1,
             size_t pitch = 0) {
  if (width * height != 0) enqueue(stream, fill_action({target, pitch, value, sizeof value, width, height}));
}

}  // namespace

Action copy_action(const CUDA_MEMCPY3D& copy) {
  const Transfer transfer{copy};
  require(!transfer.source.pageable && !transfer.target.pageable);
  return transfer;
}

Action fill_action(const CUDA_MEMSET_NODE_PARAMS& fill) {
  const uint64_t row_bytes = fill.width * fill.elementSize;
  require(row_bytes != 0 && fill.height != 0 && fill.dst % fill.elementSize == 0);
  require(fill.height == 1 || (fill.pitch >= row_bytes && fill.pitch % fill.elementSize == 0));
  require(uint64_t{fill.value} >> (8 * fill.elementSize) == 0);
  check_range(fill.dst, (fill.height - 1) * fill.pitch + row_bytes, CU_MEMORYTYPE_DEVICE);
  return [fill, row_bytes] {
    for (uint64_t y = 0; y < fill.height; ++y) {
      std::byte* row = pointer_to(fill.dst + y * fill.pitch);
      std::memcpy(row, &fill.value, fill.elementSize);
      for (uint64_t done = fill.elementSize; done < row_bytes; done *= 2) {
        std::memcpy(row + done, row, std::min(done, row_bytes - done));
      }
    }
  };
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  return STAND_IN(cuMemcpyHtoD, target, source,
                  size)([&] { copy_on(nullptr, upload(target, source, size), true); });
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
  return STAND_IN(cuMemcpyDtoH, target, source,
                  size)([&] { copy_on(nullptr, download(target, source, size), true); });
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t size) {
  return STAND_IN(cuMemcpyDtoD, target, source,
                  size)([&] { copy_on(nullptr, linear(target, source, size)); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return STAND_IN(cuMemcpyHtoDAsync, target, source, size,
                  stream)([&] { copy_on(stream, upload(target, source, size)); });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return STAND_IN(cuMemcpyDtoHAsync, target, source, size,
                  stream)([&] { copy_on(stream, download(target, source, size)); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return STAND_IN(cuMemcpyDtoDAsync, target, source, size,
                  stream)([&] { copy_on(stream, linear(target, source, size)); });
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return STAND_IN(cuMemcpyAsync, target, source, size,
                  stream)([&] { copy_on(stream, linear(target, source, size, CU_MEMORYTYPE_UNIFIED)); });
}

// These two are from a later CUDA than the headers.
extern "C" CUresult cuMemcpyWithAttributesAsync(CUdeviceptr target, CUdeviceptr source, size_t size,
                                                CUmemcpyAttributes* attributes, CUstream stream) {
  const std::array<uint64_t, 5> given{target, source, size, reinterpret_cast<uint64_t>(attributes),
                                      reinterpret_cast<uint64_t>(stream)};
  return Call{837, "cuMemcpyWithAttributesAsync", &given,
              Needs::kContext}([&] { copy_on(stream, linear(target, source, size, CU_MEMORYTYPE_UNIFIED)); });
}

extern "C" CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP* op, unsigned long long flags,
                                                  CUstream stream) {
  const std::array<uint64_t, 3> given{reinterpret_cast<uint64_t>(op), flags,
                                      reinterpret_cast<uint64_t>(stream)};
  return Call{839, "cuMemcpy3DWithAttributesAsync", &given, Needs::kContext}([&] {
    const auto& source = op->src.op.ptr;
    const auto& target = op->dst.op.ptr;
    require(op->extent.depth == 1, CUDA_ERROR_NOT_SUPPORTED);
    for (size_t row = 0; row < op->extent.height; ++row) {
      copy_on(stream, linear(target.ptr + row * target.rowLength, source.ptr + row * source.rowLength,
                             op->extent.width, CU_MEMORYTYPE_UNIFIED));
    }
  });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return STAND_IN(cuMemcpy2D, copy)([&] { copy_on(nullptr, one_slice(*copy), true); });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return STAND_IN(cuMemcpy3DAsync, copy, stream)([&] { copy_on(stream, *copy); });
}

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t count) {
  return STAND_IN(cuMemsetD8, target, value, count)([&] { fill_on(nullptr, target, value, count); });
}

CUresult cuMemsetD32(CUdeviceptr target, unsigned int value, size_t count) {
  return STAND_IN(cuMemsetD32, target, value, count)([&] { fill_on(nullptr, target, value, count); });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream) {
  return STAND_IN(cuMemsetD8Async, target, value, count,
                  stream)([&] { fill_on(stream, target, value, count); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr target, size_t pitch, unsigned char value, size_t width, size_t height,
                           CUstream stream) {
  return STAND_IN(cuMemsetD2D8Async, target, pitch, value, width, height,
                  stream)([&] { fill_on(stream, target, value, width, height, pitch); });
}

CUresult cuMemsetD2D16Async(CUdeviceptr target, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream) {
  return STAND_IN(cuMemsetD2D16Async, target, pitch, value, width, height,
                  stream)([&] { fill_on(stream, target, value, width, height, pitch); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr target, size_t pitch, unsigned int value, size_t width, size_t height,
                            CUstream stream) {
  return STAND_IN(cuMemsetD2D32Async, target, pitch, value, width, height,
                  stream)([&] { fill_on(stream, target, value, width, height, pitch); });
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr target, cuuint32_t value, unsigned int flags) {
  return STAND_IN(cuStreamWriteValue32, stream, target, value,
                  flags)([&] { fill_on(stream, target, value, 1); });
}
