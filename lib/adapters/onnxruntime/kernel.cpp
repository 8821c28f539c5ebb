#include "adapters/onnxruntime/kernel.h"

#include <algorithm>
#include <span>

namespace leapp::ort {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check_opening(leapp_status status) {
  if (status == LEAPP_OK) return;
  throw Failure{status == LEAPP_BAD_INPUT ? ORT_INVALID_GRAPH : ORT_FAIL, leapp_last_error()};
}

Failure bad_node(const std::string& cause, const std::string& remedy) {
  return {ORT_INVALID_GRAPH, "cannot load a WrpRunner node: " + cause + "; " + remedy};
}

std::span<const int64_t> shape_of(const leapp_port& port) {
  return {port.shape, static_cast<size_t>(port.rank)};
}

std::string type_text(int dtype, std::span<const int64_t> shape) {
  std::string extents;
  for (const int64_t extent : shape) {
    extents += (extents.empty() ? "" : ",") + (extent < 0 ? "?" : std::to_string(extent));
  }
  return "ONNX type " + std::to_string(dtype) + " and shape [" + extents + "]";
}

std::string mismatch_text(const leapp_port& port, int dtype, std::span<const int64_t> shape) {
  return "'" + std::string{port.name} + "' has " + type_text(dtype, shape) + ", but was traced with " +
         type_text(port.dtype, shape_of(port));
}

/// ONNX Runtime describes a value of unknown rank as it does a scalar.
bool may_become(std::span<const int64_t> declared, std::span<const int64_t> shape) {
  const auto fits = [](int64_t extent, int64_t traced) { return extent < 0 || extent == traced; };
  return declared.empty() || std::ranges::equal(declared, shape, fits);
}

}  // namespace

Kernel::Kernel(const OrtApi& api, const OrtKernelInfo* info, Provider provider)
    : api_(api), provider_(provider) {
  size_t input_count = 0;
  size_t output_count = 0;
  check(api_.KernelInfo_GetInputCount(info, &input_count));
  check(api_.KernelInfo_GetOutputCount(info, &output_count));
  open_bundle(info, --input_count);
  check_connections(info, LEAPP_ROLE_INPUT, input_count);
  check_connections(info, LEAPP_ROLE_OUTPUT, output_count);
  inputs_.resize(input_count);
  outputs_.resize(output_count);

  leapp_session* session = nullptr;
  check_opening(leapp_session_create(model_.get(), &session));
  session_.reset(session);
}

void Kernel::check(OrtStatus* status) const {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned{status, api_.ReleaseStatus};
  throw Failure{api_.GetErrorCode(status), api_.GetErrorMessage(status)};
}

void Kernel::describe(const OrtTensorTypeAndShapeInfo* info, Description& description) const {
  size_t rank = 0;
  check(api_.GetTensorElementType(info, &description.dtype));
  check(api_.GetDimensionsCount(info, &rank));
  description.shape.resize(rank);
  check(api_.GetDimensions(info, description.shape.data(), rank));
}

void Kernel::describe(const OrtValue* tensor, Description& description) const {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api_.GetTensorTypeAndShape(tensor, &info));
  const Owned<OrtTensorTypeAndShapeInfo> owned{info, api_.ReleaseTensorTypeAndShapeInfo};
  describe(info, description);
}

std::string Kernel::read_metadata(const OrtKernelInfo* info) const {
  constexpr const char* kName = "runtime_metadata";
  size_t size = 0;  // with the terminator
  if (OrtStatus* status = api_.KernelInfoGetAttribute_string(info, kName, nullptr, &size)) {
    api_.ReleaseStatus(status);
    throw bad_node("it has no string attribute 'runtime_metadata'", "keep the one that export wrote");
  }
  std::string metadata(size, '\0');
  check(api_.KernelInfoGetAttribute_string(info, kName, metadata.data(), &size));
  return metadata;
}

void Kernel::open_bundle(const OrtKernelInfo* info, size_t index) {
  int is_constant = 0;
  const OrtValue* bundle = nullptr;
  check(api_.KernelInfoGetConstantInput_tensor(info, index, &is_constant, &bundle));
  if (is_constant == 0) {
    throw bad_node("its last input, the bundle, is not a constant",
                   "make that an initializer, and do not list it among the graph's inputs");
  }
  describe(bundle, given_);
  if (given_.dtype != ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 || given_.shape.size() != 1) {
    throw bad_node("its last input is not a uint8 vector", "connect the bundle after the other inputs");
  }
  void* bytes = nullptr;
  check(api_.GetTensorMutableData(const_cast<OrtValue*>(bundle), &bytes));

  // The CUDA provider has put the bundle on its own GPU, which is how that GPU comes to be chosen.
  leapp_model* model = nullptr;
  check_opening(leapp_model_open_node(bytes, static_cast<size_t>(given_.shape[0]),
                                      read_metadata(info).c_str(), LEAPP_DEVICE_CURRENT, &model));
  model_.reset(model);
}

void Kernel::check_connections(const OrtKernelInfo* info, leapp_role role, size_t count) const {
  const bool is_input = role == LEAPP_ROLE_INPUT;
  const std::string remedy = "connect it as export did";
  if (const size_t ports = leapp_model_port_count(model_.get(), role); count != ports) {
    throw bad_node(std::string{is_input ? "its inputs" : "its outputs"} + " number " + std::to_string(count) +
                       ", and its bundle's " + std::to_string(ports),
                   remedy);
  }
  const auto get_type = is_input ? api_.KernelInfo_GetInputTypeInfo : api_.KernelInfo_GetOutputTypeInfo;
  for (size_t index = 0; index < count; ++index) {
    OrtTypeInfo* type = nullptr;
    check(get_type(info, index, &type));
    const Owned<OrtTypeInfo> owned{type, api_.ReleaseTypeInfo};
    const OrtTensorTypeAndShapeInfo* tensor = nullptr;
    check(api_.CastTypeInfoToTensorInfo(type, &tensor));
    Description declared;
    if (tensor != nullptr) describe(tensor, declared);
    const leapp_port& port = *leapp_model_port(model_.get(), role, index);
    if (declared.dtype == port.dtype && may_become(declared.shape, shape_of(port))) continue;
    throw bad_node(mismatch_text(port, declared.dtype, declared.shape), remedy);
  }
}

void* Kernel::data_of(const OrtValue* tensor, const leapp_port& port) {
  describe(tensor, given_);
  if (given_.dtype != port.dtype || !std::ranges::equal(given_.shape, shape_of(port))) {
    throw Failure{ORT_INVALID_ARGUMENT, mismatch_text(port, given_.dtype, given_.shape) +
                                            "; a model's shapes are fixed, batch included"};
  }
  void* data = nullptr;
  check(api_.GetTensorMutableData(const_cast<OrtValue*>(tensor), &data));
  return data;
}

void Kernel::report_failed_call(leapp_status status) const {
  const std::string message = leapp_last_error();
  const bool can_go_on = status == LEAPP_BAD_INPUT ||
                         (status == LEAPP_CALL_FAILED && leapp_session_wait(session_.get()) == LEAPP_OK);
  throw Failure{can_go_on ? ORT_INVALID_ARGUMENT : ORT_FAIL, message};
}

void Kernel::compute(OrtKernelContext* context) {
  if (!process_.is_current()) throw Failure{ORT_FAIL, kInheritedModel};
  const std::scoped_lock lock{mutex_};
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const OrtValue* tensor = nullptr;
    check(api_.KernelContext_GetInput(context, index, &tensor));
    inputs_[index] = data_of(tensor, *leapp_model_port(model_.get(), LEAPP_ROLE_INPUT, index));
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const leapp_port& port = *leapp_model_port(model_.get(), LEAPP_ROLE_OUTPUT, index);
    OrtValue* tensor = nullptr;
    check(api_.KernelContext_GetOutput(context, index, port.shape, shape_of(port).size(), &tensor));
    outputs_[index] = data_of(tensor, port);
  }

  // Each concurrent Run has a stream of its own.
  void* stream = nullptr;
  if (provider_ == Provider::kCuda) check(api_.KernelContext_GetGPUComputeStream(context, &stream));
  leapp_status status = leapp_session_run(session_.get(), inputs_.data(), inputs_.size(), outputs_.data(),
                                          outputs_.size(), stream);
  // A CPU tensor may be pinned memory, which a call uses in stream order.
  if (status == LEAPP_OK && provider_ == Provider::kCpu) status = leapp_session_wait(session_.get());
  if (status != LEAPP_OK) report_failed_call(status);
}

}  // namespace leapp::ort
