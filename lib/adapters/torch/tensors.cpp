#include "adapters/torch/tensors.h"

#include <torch/csrc/stable/ops.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "tensor/type.h"

namespace leapp {
namespace {

using torch::stable::detail::from;
using torch::stable::detail::to;

struct DtypeCode {
  Dtype dtype;
  int32_t (*torch_code)();
};

constexpr std::array<DtypeCode, 13> kDtypeCodes{{{Dtype::kFloat32, aoti_torch_dtype_float32},
                                                 {Dtype::kFloat16, aoti_torch_dtype_float16},
                                                 {Dtype::kBfloat16, aoti_torch_dtype_bfloat16},
                                                 {Dtype::kFloat64, aoti_torch_dtype_float64},
                                                 {Dtype::kBool, aoti_torch_dtype_bool},
                                                 {Dtype::kInt8, aoti_torch_dtype_int8},
                                                 {Dtype::kInt16, aoti_torch_dtype_int16},
                                                 {Dtype::kInt32, aoti_torch_dtype_int32},
                                                 {Dtype::kInt64, aoti_torch_dtype_int64},
                                                 {Dtype::kUint8, aoti_torch_dtype_uint8},
                                                 {Dtype::kUint16, aoti_torch_dtype_uint16},
                                                 {Dtype::kUint32, aoti_torch_dtype_uint32},
                                                 {Dtype::kUint64, aoti_torch_dtype_uint64}}};

int32_t torch_code_of(const leapp_port& port) {
  return std::ranges::find(kDtypeCodes, static_cast<Dtype>(port.dtype), &DtypeCode::dtype)->torch_code();
}

int32_t torch_code_of(const TorchTensor& tensor) {
  int32_t code = 0;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(tensor.get(), &code));
  return code;
}

std::span<const int64_t> shape_of(const leapp_port& port) { return {port.shape, port.shape + port.rank}; }

std::string type_text(const leapp_port& port) {
  return to_string({static_cast<Dtype>(port.dtype), {port.shape, port.shape + port.rank}});
}

std::string type_text(const TorchTensor& tensor) {
  const auto sizes = tensor.sizes();
  for (const auto& [dtype, torch_code] : kDtypeCodes) {
    if (torch_code() == torch_code_of(tensor)) return to_string({dtype, {sizes.begin(), sizes.end()}});
  }
  return formatted("{} tensor", torch::headeronly::toString(tensor.scalar_type()));
}

/// The one result of an operator that the stable ABI has no function for.
template <typename Result, typename... Arguments>
Result call_operator(const char* name, const Arguments&... arguments) {
  std::array stack{from(arguments)...};
  TORCH_ERROR_CODE_CHECK(torch_call_dispatcher(name, "", stack.data(), TORCH_ABI_VERSION));
  return to<Result>(stack[0]);
}

}  // namespace

int common_device(std::span<const TorchTensor> inputs, const TorchTensor& bundle) {
  int device = bundle.is_cuda() ? bundle.get_device_index() : kOnHost;
  for (const TorchTensor& input : inputs) {
    if (!input.is_cuda()) continue;
    const int other = input.get_device_index();
    if (device != kOnHost && device != other) {
      throw Error{{.summary = "cannot run the model",
                   .cause = formatted("its tensors are on both cuda:{} and cuda:{}", device, other),
                   .remedy = "move the module and its inputs to one GPU"}};
    }
    device = other;
  }
  return device;
}

void require_bundle(const TorchTensor& bundle) {
  const bool dense = bundle.is_contiguous();
  if (dense && bundle.dim() == 1 && torch_code_of(bundle) == aoti_torch_dtype_uint8()) return;
  throw Error{{.summary = "cannot read the bundle",
               .cause = formatted("it is a {}{}", dense ? "" : "strided ", type_text(bundle)),
               .remedy = "pass the node's last input as a contiguous uint8 tensor of one dimension"}};
}

TorchTensor dense_input(const TorchTensor& tensor, const leapp_port& port) {
  if (torch_code_of(tensor) != torch_code_of(port) || !std::ranges::equal(tensor.sizes(), shape_of(port))) {
    throw Error{{.summary = "cannot run the model",
                 .cause = formatted("input '{}' is a {}, but was given a {}", port.name, type_text(port),
                                    type_text(tensor)),
                 .remedy = "pass the type and shape that were traced, which are fixed"}};
  }
  return tensor.is_contiguous() ? tensor : torch::stable::contiguous(tensor);
}

TorchTensor new_output(const leapp_port& port, int device) {
  std::array<int64_t, kMaxRank> strides{};
  int64_t stride = 1;
  for (int axis = port.rank - 1; axis >= 0; --axis) {
    strides.at(axis) = stride;
    stride *= std::max<int64_t>(port.shape[axis], 1);
  }
  const bool on_host = device == kOnHost;
  AtenTensorHandle handle = nullptr;
  if (aoti_torch_empty_strided(port.rank, port.shape, strides.data(), torch_code_of(port),
                               on_host ? aoti_torch_device_type_cpu() : aoti_torch_device_type_cuda(),
                               on_host ? 0 : device, &handle) != AOTI_TORCH_SUCCESS) {
    throw Error{
        {.summary = "cannot run the model",
         .cause = formatted("PyTorch could not allocate output '{}', a {}", port.name, type_text(port)),
         .remedy = "see its reason on standard error"}};
  }
  return TorchTensor{handle};
}

Digest digest_of_contents(TorchTensor bundle) {
  constexpr int64_t kPieceBytes = int64_t{64} << 20;
  Hasher hasher;
  for (int64_t offset = 0; offset < bundle.numel(); offset += kPieceBytes) {
    const int64_t size_bytes = std::min(kPieceBytes, bundle.numel() - offset);
    const TorchTensor piece = torch::stable::to(torch::stable::narrow(bundle, 0, offset, size_bytes),
                                                torch::stable::Device{torch::stable::DeviceType::CPU});
    hasher.add({static_cast<const std::byte*>(piece.const_data_ptr()), static_cast<size_t>(size_bytes)});
  }
  return hasher.digest();
}

int64_t version_of(const TorchTensor& tensor) {
  if (call_operator<bool>("aten::is_inference", tensor)) return 0;
  return call_operator<int64_t>("aten::_version", tensor);
}

bool is_same_view(const TorchTensor& first, const TorchTensor& second) {
  return call_operator<bool>("aten::is_set_to", first, second);
}

}  // namespace leapp
