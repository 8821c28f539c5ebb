#pragma once

#include <leapp/runtime.h>
#include <onnxruntime_c_api.h>

#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/owning_process.h"

namespace leapp::ort {

/// Becomes the status that ONNX Runtime is given. ORT_INVALID_ARGUMENT means that the session can go on.
struct Failure : std::runtime_error {
  Failure(OrtErrorCode error_code, const std::string& message)
      : std::runtime_error(message), code(error_code) {}

  OrtErrorCode code;
};

enum class Provider { kCpu, kCuda };

/// One WrpRunner node of one InferenceSession.
///
/// It has a single leapp session, which concurrent calls take in turn. A pool would overlap them on the GPU,
/// but would give each call whichever copy of the model's lasting buffers was free, where eager has one.
class Kernel {
 public:
  /// Loads the node's bundle. Throws Failure if that is bad, or is not connected as its ports are.
  Kernel(const OrtApi& api, const OrtKernelInfo* info, Provider provider);

  /// On the CUDA provider it only orders the call on that provider's stream. Any thread may call it.
  void compute(OrtKernelContext* context);

  const OrtApi& api() const { return api_; }

 private:
  /// An input or output, as ONNX Runtime describes it. An extent that it does not know is negative.
  struct Description {
    ONNXTensorElementDataType dtype = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    std::vector<int64_t> shape;
  };

  void check(OrtStatus* status) const;
  void describe(const OrtTensorTypeAndShapeInfo* info, Description& description) const;
  void describe(const OrtValue* tensor, Description& description) const;
  std::string read_metadata(const OrtKernelInfo* info) const;
  void open_bundle(const OrtKernelInfo* info, size_t index);
  void check_connections(const OrtKernelInfo* info, leapp_role role, size_t count) const;
  void* data_of(const OrtValue* tensor, const leapp_port& port);
  [[noreturn]] void report_failed_call(leapp_status status) const;

  const OrtApi& api_;
  Provider provider_;
  OwningProcess process_;
  std::unique_ptr<leapp_model, decltype(&leapp_model_close)> model_{nullptr, leapp_model_close};

  std::mutex mutex_;  ///< over all that follows
  std::unique_ptr<leapp_session, decltype(&leapp_session_close)> session_{nullptr, leapp_session_close};
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  Description given_;  ///< kept so that its memory is reused
};

}  // namespace leapp::ort
