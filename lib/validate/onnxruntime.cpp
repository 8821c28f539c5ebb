#include "validate/onnxruntime.h"

#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace leapp {
namespace {

constexpr uint32_t kApiVersion = 17;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const OrtApiBase& load_library(const std::filesystem::path& path) {
  // Its official builds upload usage events, which nobody asks for by validating a model.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  const OrtApiBase* base = entry != nullptr ? reinterpret_cast<decltype(&OrtGetApiBase)>(entry)() : nullptr;
  if (base != nullptr && base->GetApi(kApiVersion) != nullptr) return *base;
  throw Error{{.summary = formatted("cannot use '{}'", path.string()),
               .cause = base != nullptr ? formatted("it is ONNX Runtime {}", base->GetVersionString())
                                        : std::string{dlerror()},
               .remedy = "set LEAPP_ONNXRUNTIME to the library of ONNX Runtime 1.17 or later"}};
}

/// ONNX Runtime's messages hold the adapter's, which take several lines.
std::string one_line(std::string message) {
  while (message.ends_with('\n')) message.pop_back();
  for (size_t at = 0; (at = message.find('\n', at)) != std::string::npos;) {
    message.replace(at, message.find_first_not_of(" \n", at) - at, "; ");
  }
  return message;
}

class OnnxRuntimeSession : public EngineSession {
 public:
  OnnxRuntimeSession(const OrtApiBase& base, const OnnxRuntimeSetup& setup)
      : api_(*base.GetApi(kApiVersion)),
        runtime_{"onnxruntime", base.GetVersionString(), setup.provider, setup.library.string()} {
    environment_ = make(api_.ReleaseEnv, api_.CreateEnv, ORT_LOGGING_LEVEL_FATAL, "leapp");
    memory_ = make(api_.ReleaseMemoryInfo, api_.CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault);
    const auto options = make(api_.ReleaseSessionOptions, api_.CreateSessionOptions);
    check(api_.SetIntraOpNumThreads(options.get(), 1));
    check(api_.RegisterCustomOpsLibrary_V2(options.get(), setup.adapter.c_str()));
    if (runtime_.provider.empty()) runtime_.provider = has_cuda() ? "cuda" : "cpu";
    if (runtime_.provider == "cuda") use_cuda(options.get(), setup.device);

    session_ = setup.model_path ? make(api_.ReleaseSession, api_.CreateSession, environment_.get(),
                                       setup.model_path->c_str(), options.get())
                                : make(api_.ReleaseSession, api_.CreateSessionFromArray, environment_.get(),
                                       setup.model.bytes.data(), setup.model.bytes.size(), options.get());
  }

  EngineInfo runtime() const override { return runtime_; }

  std::map<std::string, Bytes> run(const NamedTensors& inputs,
                                   const std::vector<std::string>& names) override {
    std::vector<Bytes> storage;
    std::vector<Owned<OrtValue>> owned;
    std::vector<const char*> input_names;
    std::vector<const OrtValue*> values;
    for (const auto& [name, tensor] : inputs) {
      Bytes& bytes = storage.emplace_back(tensor.data.bytes());
      const Shape& shape = tensor.type.shape;
      owned.push_back(make(api_.ReleaseValue, api_.CreateTensorWithDataAsOrtValue, memory_.get(),
                           bytes.data(), bytes.size(), shape.data(), shape.size(),
                           static_cast<ONNXTensorElementDataType>(tensor.type.dtype)));
      input_names.push_back(name.c_str());
      values.push_back(owned.back().get());
    }
    std::vector<const char*> output_names(names.size());
    std::ranges::transform(names, output_names.begin(), &std::string::c_str);
    std::vector<OrtValue*> results(names.size());
    check_call(api_.Run(session_.get(), nullptr, input_names.data(), values.data(), values.size(),
                        output_names.data(), output_names.size(), results.data()));
    for (OrtValue* result : results) owned.emplace_back(result, api_.ReleaseValue);
    std::map<std::string, Bytes> outputs;
    for (size_t index = 0; index < results.size(); ++index)
      outputs[output_names[index]] = copy(results[index]);
    return outputs;
  }

 private:
  std::string take_message(OrtStatus* status) const {
    const Owned<OrtStatus> owned{status, api_.ReleaseStatus};
    return one_line(api_.GetErrorMessage(status));
  }

  void check(OrtStatus* status) const {
    if (status == nullptr) return;
    throw Error{{.summary = formatted("ONNX Runtime {} refused the model", runtime_.version),
                 .cause = take_message(status),
                 .remedy = "use the adapter of the leapp that exported it, or export it again"}};
  }

  void check_call(OrtStatus* status) const {
    if (status == nullptr) return;
    const bool can_go_on = api_.GetErrorCode(status) == ORT_INVALID_ARGUMENT;
    Problem problem{.code = ExitCode::kDiffers,
                    .summary = "the call failed in ONNX Runtime",
                    .cause = take_message(status),
                    .remedy = "validate without --runtime, to see whether the model fails by itself"};
    if (can_go_on) throw RefusedCall{std::move(problem)};
    throw Error{std::move(problem)};
  }

  /// Calls a function whose last parameter receives a new object.
  template <typename T, typename Create, typename... Arguments>
  Owned<T> make(void (*release)(T*), Create create, Arguments... arguments) const {
    T* made = nullptr;
    check(create(arguments..., &made));
    return {made, release};
  }

  bool has_cuda() const {
    char** names = nullptr;
    int count = 0;
    check(api_.GetAvailableProviders(&names, &count));
    const bool found =
        std::find(names, names + count, std::string_view{"CUDAExecutionProvider"}) != names + count;
    check(api_.ReleaseAvailableProviders(names, count));
    return found;
  }

  void use_cuda(OrtSessionOptions* options, int device) const {
    Problem problem{.code = ExitCode::kNoGpu, .summary = "cannot use ONNX Runtime's CUDA provider"};
    if (!has_cuda()) {
      problem.cause = formatted("'{}' was built without it", runtime_.library);
      problem.remedy = "install onnxruntime-gpu, or use --provider cpu";
      throw Error{problem};
    }
    const auto cuda = make(api_.ReleaseCUDAProviderOptions, api_.CreateCUDAProviderOptions);
    const std::string number = std::to_string(device);
    const char* key = "device_id";
    const char* value = number.c_str();
    OrtStatus* status = api_.UpdateCUDAProviderOptions(cuda.get(), &key, &value, 1);
    if (status == nullptr) status = api_.SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda.get());
    if (status != nullptr) {
      problem.cause = take_message(status);
      problem.remedy = "put the CUDA libraries that it needs on LD_LIBRARY_PATH, or use --provider cpu";
      throw Error{problem};
    }
    // Or a node that the provider did not take would pass on the CPU one.
    check(api_.AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
  }

  Bytes copy(OrtValue* tensor) const {
    const auto info = make(api_.ReleaseTensorTypeAndShapeInfo, api_.GetTensorTypeAndShape, tensor);
    ONNXTensorElementDataType dtype{};
    size_t count = 0;
    void* data = nullptr;
    check(api_.GetTensorElementType(info.get(), &dtype));
    check(api_.GetTensorShapeElementCount(info.get(), &count));
    check(api_.GetTensorMutableData(tensor, &data));
    const auto* first = static_cast<const std::byte*>(data);
    return {first, first + count * size_of(dtype_of_code(dtype).value())};
  }

  const OrtApi& api_;
  EngineInfo runtime_;
  Owned<OrtEnv> environment_{nullptr, nullptr};
  Owned<OrtMemoryInfo> memory_{nullptr, nullptr};
  Owned<OrtSession> session_{nullptr, nullptr};
};

}  // namespace

std::unique_ptr<EngineSession> open_in_onnxruntime(const OnnxRuntimeSetup& setup) {
  return std::make_unique<OnnxRuntimeSession>(load_library(setup.library), setup);
}

}  // namespace leapp
