#include "record/request.h"

#include <algorithm>

#include "base/text.h"
#include "cuda/driver.h"

namespace leapp::record {
namespace {

uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

uint64_t number(CUdeviceptr address) { return address; }

/// False for an attribute that is unknown, or that replay cannot honour.
bool apply(const CUlaunchAttribute& attribute, LaunchShape& shape) {
  // These two are newer than this build's headers. They allow or forbid a large cluster and much shared
  // memory, and replay allows whatever the launch's shape needs. The later modes, for shared memory beyond
  // the GPU's usual limit, cannot be had that way.
  constexpr int kPortableClusterSizeMode = 17;
  constexpr int kSharedMemoryMode = 18;
  constexpr uint32_t kAllowNonPortable = 2;
  const CUlaunchAttributeValue& value = attribute.value;
  if (const int id = attribute.id; id == kPortableClusterSizeMode || id == kSharedMemoryMode)
    return load<uint32_t>(std::as_bytes(std::span{&value, 1}), 0) <= kAllowNonPortable;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: shape.cooperative = value.cooperative != 0; return true;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      return true;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      shape.preferred_cluster = {value.preferredClusterDim.x, value.preferredClusterDim.y,
                                 value.preferredClusterDim.z};
      return true;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      shape.cluster_policy = value.clusterSchedulingPolicyPreference;
      return true;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      shape.shared_carveout = static_cast<int32_t>(value.sharedMemCarveout);
      return true;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      shape.programmatic = value.programmaticStreamSerializationAllowed != 0;
      return true;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      return value.deviceUpdatableKernelNode.deviceUpdatable == 0;
    // These advise the scheduler or the cache, or let later work start early. Waiting is always right.
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return true;
    default: return false;
  }
}

/// What cuFuncSetAttribute has set applies to a launch that does not say otherwise.
void apply_function_attributes(CUfunction function, LaunchShape& shape) {
  const auto attribute = [&](CUfunction_attribute which, int otherwise) {
    int value = 0;
    return driver().cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS ? value : otherwise;
  };
  shape.shared_carveout = attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  shape.cluster = {static_cast<uint32_t>(attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 0)),
                   static_cast<uint32_t>(attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 0)),
                   static_cast<uint32_t>(attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 0))};
}

/// Arguments come as a pointer each, or as one packed buffer in `extra`. Padding between them is zeroed.
std::optional<Bytes> read_parameters(const std::vector<ByteRange>& layout, void** arguments, void** extra) {
  ByteSpan packed;
  const void* buffer = nullptr;
  size_t buffer_size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      buffer_size = *static_cast<const size_t*>(extra[1]);
    } else {
      return std::nullopt;
    }
  }
  if (buffer != nullptr) packed = {static_cast<const std::byte*>(buffer), buffer_size};
  if (!layout.empty() && buffer == nullptr && arguments == nullptr) return std::nullopt;

  Bytes parameters;
  for (size_t i = 0; i < layout.size(); ++i) {
    const auto [offset, size] = layout[i];
    parameters.resize(std::max<size_t>(parameters.size(), offset + size));
    const ByteSpan rest = buffer != nullptr ? packed.subspan(std::min<size_t>(offset, packed.size()))
                                            : ByteSpan{static_cast<const std::byte*>(arguments[i]), size};
    std::ranges::copy(rest.first(std::min<size_t>(size, rest.size())), parameters.begin() + offset);
  }
  return parameters;
}

constexpr const char* kArrayCopy = "a copy to or from a CUDA array";

template <typename Copy>
Request pitched_copy(const Copy& copy) {
  if (copy.srcMemoryType == CU_MEMORYTYPE_ARRAY || copy.dstMemoryType == CU_MEMORYTYPE_ARRAY)
    return UnmodelledRequest{kArrayCopy};
  CopyRequest request{copy.srcMemoryType == CU_MEMORYTYPE_HOST ? number(copy.srcHost) : copy.srcDevice,
                      copy.dstMemoryType == CU_MEMORYTYPE_HOST ? number(copy.dstHost) : copy.dstDevice,
                      {copy.WidthInBytes}};
  const auto repeat = [&](uint64_t count, uint64_t source_stride, uint64_t source_first,
                          uint64_t target_stride, uint64_t target_first) {
    request.source += source_first * source_stride;
    request.target += target_first * target_stride;
    request.pattern.loops.push_back(
        {count, static_cast<int64_t>(source_stride), static_cast<int64_t>(target_stride)});
  };
  request.source += copy.srcXInBytes;
  request.target += copy.dstXInBytes;
  // The driver takes a pitch or a height of zero to mean that of the copy itself.
  const uint64_t source_pitch = copy.srcPitch != 0 ? copy.srcPitch : copy.WidthInBytes;
  const uint64_t target_pitch = copy.dstPitch != 0 ? copy.dstPitch : copy.WidthInBytes;
  repeat(copy.Height, source_pitch, copy.srcY, target_pitch, copy.dstY);
  if constexpr (requires { copy.Depth; }) {
    repeat(copy.Depth, source_pitch * (copy.srcHeight != 0 ? copy.srcHeight : copy.Height), copy.srcZ,
           target_pitch * (copy.dstHeight != 0 ? copy.dstHeight : copy.Height), copy.dstZ);
  }
  request.pattern = simplified(request.pattern);
  return request;
}

Request batched_copy(const CUDA_MEMCPY3D_BATCH_OP& op) {
  if (op.src.type != CU_MEMCPY_OPERAND_TYPE_POINTER || op.dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER) {
    return UnmodelledRequest{kArrayCopy};
  }
  const auto& source = op.src.op.ptr;
  const auto& target = op.dst.op.ptr;
  return pitched_copy(CUDA_MEMCPY3D{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                    .srcDevice = source.ptr,
                                    .srcPitch = source.rowLength,
                                    .srcHeight = source.layerHeight,
                                    .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                    .dstDevice = target.ptr,
                                    .dstPitch = target.rowLength,
                                    .dstHeight = target.layerHeight,
                                    .WidthInBytes = op.extent.width,
                                    .Height = op.extent.height,
                                    .Depth = op.extent.depth});
}

template <typename Parameters>
Request launch_of(const Parameters& p, Modules& modules) {
  if constexpr (requires { p.config; }) {
    const CUlaunchConfig& c = *p.config;
    const LaunchShape shape{
        {c.gridDimX, c.gridDimY, c.gridDimZ}, {c.blockDimX, c.blockDimY, c.blockDimZ}, c.sharedMemBytes};
    return launch_request(modules, p.f, shape, {c.attrs, c.numAttrs}, p.kernelParams, p.extra);
  } else {
    LaunchShape shape{
        {p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
    if constexpr (requires { p.extra; }) {
      return launch_request(modules, p.f, shape, {}, p.kernelParams, p.extra);
    } else {
      shape.cooperative = true;
      return launch_request(modules, p.f, shape, {}, p.kernelParams, nullptr);
    }
  }
}

template <typename Parameters>
Request fill_of(const Parameters& p) {
  const auto value = [&] {
    if constexpr (requires { p.uc; }) return p.uc;
    if constexpr (requires { p.us; }) return p.us;
    if constexpr (requires { p.ui; }) return p.ui;
  }();
  if constexpr (requires { p.N; }) {
    return fill_request(p.dstDevice, value, sizeof(value), p.N);
  } else {
    return fill_request(p.dstDevice, value, sizeof(value), p.Width, p.Height, p.dstPitch);
  }
}

template <typename Parameters>
Request linear_copy_of(const Parameters& p) {
  CopyRequest copy{.pattern = {p.ByteCount}};
  if constexpr (requires { p.src; }) copy.source = number(p.src);
  if constexpr (requires { p.srcHost; }) copy.source = number(p.srcHost);
  if constexpr (requires { p.srcDevice; }) copy.source = number(p.srcDevice);
  if constexpr (requires { p.dst; }) copy.target = number(p.dst);
  if constexpr (requires { p.dstHost; }) copy.target = number(p.dstHost);
  if constexpr (requires { p.dstDevice; }) copy.target = number(p.dstDevice);
  return copy;
}

/// The driver's parameter structs name like things alike, so their members say what a function does.
template <typename Parameters>
Batch batch_of(const ApiCall& call, Modules& modules) {
  const auto& p = *static_cast<const Parameters*>(call.parameters);
  Batch batch{call.stream(), {}, true};
  if constexpr (requires { p.hStream; }) batch = {call.stream(p.hStream)};
  if constexpr (requires { p.config; }) batch = {call.stream(p.config->hStream)};

  if constexpr (requires { p.kernelParams; }) {
    batch.requests.push_back(launch_of(p, modules));
  } else if constexpr (requires { p.ByteCount; }) {
    batch.requests.push_back(linear_copy_of(p));
  } else if constexpr (requires { p.pCopy; }) {
    batch.requests.push_back(pitched_copy(*p.pCopy));
  } else if constexpr (requires { p.sizes; }) {
    for (size_t i = 0; i < p.count; ++i)
      batch.requests.emplace_back(CopyRequest{p.srcs[i], p.dsts[i], {p.sizes[i]}});
  } else if constexpr (requires { p.opList; }) {
    for (size_t i = 0; i < p.numOps; ++i) batch.requests.push_back(batched_copy(p.opList[i]));
  } else {
    batch.requests.push_back(fill_of(p));
  }
  return batch;
}

using Decoder = Batch (*)(const ApiCall&, Modules&);

/// The parameters of cuMemcpyWithAttributesAsync. As in a batch, the attributes are hints, or allow the
/// driver to read the source earlier than the stream would.
struct CopyWithAttributes {
  CUdeviceptr dst;
  CUdeviceptr src;
  size_t ByteCount;  // NOLINT(readability-identifier-naming): `batch_of` goes by the driver's names
  const void* attributes;
  CUstream hStream;  // NOLINT(readability-identifier-naming)
};

/// The parameters of cuMemcpy3DWithAttributesAsync.
struct PitchedCopyWithAttributes {
  const CUDA_MEMCPY3D_BATCH_OP* op;
  unsigned long long flags;
  CUstream stream;
};

Batch pitched_batch_of(const ApiCall& call, Modules& /*modules*/) {
  const auto& p = *static_cast<const PitchedCopyWithAttributes*>(call.parameters);
  return {call.stream(p.stream), {batched_copy(*p.op)}};
}

/// For the functions that are newer than this build's CUPTI, which has neither their ids nor their
/// parameters.
Decoder decoder_by_name(std::string_view name) {
  if (name.ends_with("_ptsz")) name = name.substr(0, name.rfind('_'));
  if (name == "cuMemcpyWithAttributesAsync") return batch_of<CopyWithAttributes>;
  return name == "cuMemcpy3DWithAttributesAsync" ? pitched_batch_of : nullptr;
}

Decoder decoder_for(const ApiCall& call) {
  // Each function has a twin for the per-thread default stream, with the same parameters.
#define LEAPP_DECODE(function, twin)       \
  case CUPTI_DRIVER_TRACE_CBID_##function: \
  case CUPTI_DRIVER_TRACE_CBID_##function##twin: return batch_of<function##_params>;
  switch (call.id) {
    LEAPP_DECODE(cuLaunchKernel, _ptsz)
    LEAPP_DECODE(cuLaunchKernelEx, _ptsz)
    LEAPP_DECODE(cuLaunchCooperativeKernel, _ptsz)
    LEAPP_DECODE(cuMemcpy, _ptds)
    LEAPP_DECODE(cuMemcpyPeer, _ptds)
    LEAPP_DECODE(cuMemcpyHtoD_v2, _ptds)
    LEAPP_DECODE(cuMemcpyDtoH_v2, _ptds)
    LEAPP_DECODE(cuMemcpyDtoD_v2, _ptds)
    LEAPP_DECODE(cuMemcpy2D_v2, _ptds)
    LEAPP_DECODE(cuMemcpy2DUnaligned_v2, _ptds)
    LEAPP_DECODE(cuMemcpy3D_v2, _ptds)
    LEAPP_DECODE(cuMemcpy3DPeer, _ptds)
    LEAPP_DECODE(cuMemcpyAsync, _ptsz)
    LEAPP_DECODE(cuMemcpyPeerAsync, _ptsz)
    LEAPP_DECODE(cuMemcpyHtoDAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpyDtoHAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpyDtoDAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpy2DAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpy3DAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpy3DPeerAsync, _ptsz)
    LEAPP_DECODE(cuMemcpyBatchAsync, _ptsz)
    LEAPP_DECODE(cuMemcpyBatchAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemcpy3DBatchAsync, _ptsz)
    LEAPP_DECODE(cuMemcpy3DBatchAsync_v2, _ptsz)
    LEAPP_DECODE(cuMemsetD8_v2, _ptds)
    LEAPP_DECODE(cuMemsetD16_v2, _ptds)
    LEAPP_DECODE(cuMemsetD32_v2, _ptds)
    LEAPP_DECODE(cuMemsetD2D8_v2, _ptds)
    LEAPP_DECODE(cuMemsetD2D16_v2, _ptds)
    LEAPP_DECODE(cuMemsetD2D32_v2, _ptds)
    LEAPP_DECODE(cuMemsetD8Async, _ptsz)
    LEAPP_DECODE(cuMemsetD16Async, _ptsz)
    LEAPP_DECODE(cuMemsetD32Async, _ptsz)
    LEAPP_DECODE(cuMemsetD2D8Async, _ptsz)
    LEAPP_DECODE(cuMemsetD2D16Async, _ptsz)
    LEAPP_DECODE(cuMemsetD2D32Async, _ptsz)
    default: return decoder_by_name(call.name);
  }
#undef LEAPP_DECODE
}

}  // namespace

bool submits_work(const ApiCall& call) { return decoder_for(call) != nullptr; }

Batch decode(const ApiCall& call, Modules& modules) { return decoder_for(call)(call, modules); }

Request launch_request(Modules& modules, CUfunction handle, LaunchShape shape,
                       std::span<const CUlaunchAttribute> attributes, void** arguments, void** extra) {
  const std::shared_ptr<LiveKernel> kernel = modules.kernel(handle);
  if (!kernel) return UnmodelledRequest{"a kernel that the driver does not describe"};
  if (!kernel->module)
    return UnmodelledRequest{formatted("the kernel {}, whose code was not seen", kernel->identity)};
  apply_function_attributes(kernel->function, shape);
  for (const CUlaunchAttribute& attribute : attributes) {
    if (apply(attribute, shape)) continue;
    return UnmodelledRequest{
        formatted("launch attribute {} on {}", static_cast<int>(attribute.id), kernel->identity)};
  }
  for (Dim3* cluster : {&shape.cluster, &shape.preferred_cluster}) {
    if (std::ranges::count(*cluster, 0) != 0) *cluster = {};
  }
  std::optional<Bytes> parameters = read_parameters(kernel->parameters, arguments, extra);
  if (!parameters)
    return UnmodelledRequest{formatted("an unknown way to pass arguments to {}", kernel->identity)};
  return LaunchRequest{kernel, shape, std::move(*parameters)};
}

Request copy_request(const CUDA_MEMCPY3D& copy) { return pitched_copy(copy); }

Request fill_request(uint64_t target, uint32_t value, uint32_t element_bytes, uint64_t columns, uint64_t rows,
                     uint64_t pitch_bytes) {
  return FillRequest{target, {{}, value, element_bytes, columns, rows, rows > 1 ? pitch_bytes : 0}};
}

}  // namespace leapp::record
