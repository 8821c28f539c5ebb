// Registers com.nvidia.warp::WrpRunner for the CPU and CUDA providers. No exception leaves this file.
//
// It uses the C API directly: the C++ wrapper stamps its own header's version on an operator, which every
// older release then refuses.

#include <map>

#include "adapters/onnxruntime/kernel.h"

namespace leapp::ort {
namespace {

constexpr uint32_t kApiVersion = 17;

template <typename Function>
OrtStatus* guarded(const OrtApi& api, const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (const Failure& failure) {
    return api.CreateStatus(failure.code, failure.what());
  } catch (const std::exception& error) {
    return api.CreateStatus(ORT_FAIL, error.what());
  }
}

template <Provider kProvider>
OrtStatus* create_kernel(const OrtCustomOp*, const OrtApi* api, const OrtKernelInfo* info,
                         void** kernel) noexcept {
  return guarded(*api, [&] { *kernel = std::make_unique<Kernel>(*api, info, kProvider).release(); });
}

OrtStatus* compute(void* opaque, OrtKernelContext* context) noexcept {
  Kernel& kernel = *static_cast<Kernel*>(opaque);
  return guarded(kernel.api(), [&] { kernel.compute(context); });
}

/// One variadic input and one variadic output, each of any types.
template <Provider kProvider>
constexpr OrtCustomOp describe_operator() {
  OrtCustomOp op{};
  op.version = kApiVersion;
  op.GetName = [](const OrtCustomOp*) { return "WrpRunner"; };
  op.GetExecutionProviderType = [](const OrtCustomOp*) {
    return kProvider == Provider::kCuda ? "CUDAExecutionProvider" : "CPUExecutionProvider";
  };
  op.GetInputTypeCount = op.GetOutputTypeCount = [](const OrtCustomOp*) -> size_t { return 1; };
  op.GetInputType =
      op.GetOutputType = [](const OrtCustomOp*, size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; };
  op.GetInputCharacteristic =
      op.GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_VARIADIC; };
  op.GetVariadicInputMinArity = op.GetVariadicOutputMinArity = [](const OrtCustomOp*) { return 1; };
  op.GetVariadicInputHomogeneity = op.GetVariadicOutputHomogeneity = [](const OrtCustomOp*) { return 0; };
  op.GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };
  op.CreateKernelV2 = create_kernel<kProvider>;
  op.KernelComputeV2 = compute;
  op.KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return op;
}

constexpr OrtCustomOp kCpuOperator = describe_operator<Provider::kCpu>();
constexpr OrtCustomOp kCudaOperator = describe_operator<Provider::kCuda>();

OrtStatus* make_domain(const OrtApi& api, OrtCustomOpDomain*& made) {
  OrtCustomOpDomain* domain = nullptr;
  OrtStatus* status = api.CreateCustomOpDomain("com.nvidia.warp", &domain);
  if (status == nullptr) status = api.CustomOpDomain_Add(domain, &kCpuOperator);
  if (status == nullptr) status = api.CustomOpDomain_Add(domain, &kCudaOperator);
  if (status == nullptr) {
    made = domain;
  } else {
    api.ReleaseCustomOpDomain(domain);
  }
  return status;
}

/// A domain must outlive every session that uses it, so each copy of ONNX Runtime in the process gets one for
/// good.
OrtStatus* add_domain(const OrtApi& api, OrtSessionOptions* options) {
  static std::mutex mutex;
  static auto& domains = *new std::map<const OrtApi*, OrtCustomOpDomain*>;
  const std::scoped_lock lock{mutex};
  OrtCustomOpDomain*& domain = domains[&api];
  if (domain == nullptr) {
    if (OrtStatus* status = make_domain(api, domain)) return status;
  }
  return api.AddCustomOpDomain(options, domain);
}

}  // namespace
}  // namespace leapp::ort

extern "C" LEAPP_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                  const OrtApiBase* base) noexcept {
  using namespace leapp::ort;
  const OrtApi* api = base->GetApi(kApiVersion);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "leapp needs ONNX Runtime 1.17 or later");
  OrtStatus* status = nullptr;
  OrtStatus* thrown = guarded(*api, [&] { status = add_domain(*api, options); });
  return thrown != nullptr ? thrown : status;
}
