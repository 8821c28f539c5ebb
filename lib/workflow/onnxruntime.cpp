#include "workflow/onnxruntime.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/child.h"
#include "base/links.h"
#include "base/text.h"
#include "container/model_nodes.h"
#include "validate/onnxruntime.h"
#include "workflow/installation.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kVariable = "LEAPP_ONNXRUNTIME";
constexpr std::chrono::minutes kTimeLimit{1};

/// It imports neither the package, which is slow, nor anything from the working folder.
constexpr const char* kPrintWheelLibrary = R"(
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, pathlib
folder = pathlib.Path(importlib.util.find_spec("onnxruntime").origin).parent
sys.stdout.buffer.write(bytes(max(folder.glob("capi/libonnxruntime.so*"))))
)";

/// Tries it in a child process, since the loader crashes on a file that was cut short.
void require_library(const fs::path& path, const char* symbol, const std::string& remedy) {
  const ChildResult result = run_forked(
      [&]() -> std::string {
        void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        return library != nullptr && dlsym(library, symbol) != nullptr ? "" : dlerror();
      },
      kTimeLimit);
  if (result.succeeded() && result.output.empty()) return;
  throw Error{{.summary = formatted("cannot load '{}'", path.string()),
               .cause = result.succeeded() ? result.output : "it is damaged: the loader " + result.ending(),
               .remedy = remedy}};
}

/// ONNX Runtime looks for external data beside the path that it is given, which may be a symbolic link.
fs::path path_beside_data(const Input& model) {
  const ModelNode node = read_model_layout(model.bytes, model.name, model.path).nodes.front();
  for (const fs::path& name : link_chain(*model.path)) {
    if (node.external && name.parent_path() / node.location == node.data_file) return name;
  }
  return *model.path;
}

}  // namespace

fs::path find_onnxruntime() {
  Problem problem{.summary = "cannot find ONNX Runtime"};
  if (const char* chosen = std::getenv(kVariable)) {
    std::error_code unknown;
    if (fs::is_regular_file(chosen, unknown)) return fs::absolute(chosen);
    problem.cause = formatted("{} is '{}', which is not a file", kVariable, chosen);
    problem.remedy = "set it to the path of libonnxruntime.so, or unset it";
    throw Error{problem};
  }
  for (const char* name : {"libonnxruntime.so.1", "libonnxruntime.so"}) {
    if (std::optional<fs::path> path = find_by_loader(name)) return *path;
  }
  const ChildResult wheel = run_tool({"python3", "-c", kPrintWheelLibrary}, kTimeLimit);
  if (wheel.succeeded()) return fs::absolute(wheel.output);
  problem.cause = "libonnxruntime.so is not on the loader's path, nor in a package of the python3 on PATH";
  problem.remedy = formatted("run `pip install onnxruntime`, or set {} to the library's path", kVariable);
  throw Error{problem};
}

Validation validate_in_onnxruntime(const Input& model, const ValidateOptions& options,
                                   const std::string& provider) {
  if (model.file.kind != FileKind::kModel) {
    throw Error{{.summary = formatted("cannot validate {} in ONNX Runtime", model.name),
                 .cause = formatted("it is a {}, not an ONNX model", name_of(model.file.kind)),
                 .remedy = "name the model that leapp export-onnx writes, or leave out --runtime"}};
  }
  std::error_code unknown;
  const bool can_reopen = model.path && fs::is_regular_file(*model.path, unknown);
  const OnnxRuntimeSetup setup{
      .library = find_onnxruntime(),
      .adapter = find_adapter(Adapter::kOnnxRuntime),
      .provider = provider,
      .device = options.device,
      .model_path = can_reopen ? std::optional{path_beside_data(model)} : std::nullopt,
      .model = model.bytes};
  require_library(setup.library, "OrtGetApiBase",
                  formatted("set {} to the path of libonnxruntime.so", kVariable));
  require_library(setup.adapter, "RegisterCustomOps",
                  "install leapp again, or set LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY to a whole "
                  "libleapp_onnxruntime.so that has libleapp_runtime.so beside it");
  return validate_in_engine(model.file.program, options, [&] { return open_in_onnxruntime(setup); });
}

}  // namespace leapp
