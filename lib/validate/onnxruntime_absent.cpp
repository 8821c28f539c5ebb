#include "validate/onnxruntime.h"

namespace leapp {

std::unique_ptr<EngineSession> open_in_onnxruntime(const OnnxRuntimeSetup&) {
  throw Error{{.summary = "cannot validate in ONNX Runtime",
               .cause = "this leapp was built without its headers",
               .remedy = "build leapp again with -DONNXRUNTIME_ROOT=DIR, where DIR holds them"}};
}

}  // namespace leapp
