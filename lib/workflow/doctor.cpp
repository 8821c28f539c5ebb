#include "workflow/doctor.h"

#include <dlfcn.h>

#include <algorithm>
#include <functional>

#include "base/child.h"
#include "base/error.h"
#include "base/text.h"
#include "code/effects.h"
#include "code/nvrtc.h"
#include "cuda/device.h"
#include "report/summary.h"
#include "workflow/installation.h"
#include "workflow/onnxruntime.h"
#include "workflow/pictures.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

Error missing(std::string cause, std::string remedy) {
  return Error{{.cause = std::move(cause), .remedy = std::move(remedy)}};
}

/// `find` describes the part, or throws why it cannot.
Finding look_for(std::string part, std::string needed_for, const std::function<std::string()>& find) {
  Finding finding{.part = std::move(part), .needed_for = std::move(needed_for)};
  try {
    finding.detail = find();
    finding.found = true;
  } catch (...) {
    Problem problem = current_problem();
    finding.detail = problem.summary.empty() ? problem.cause : problem.summary + ": " + problem.cause;
    finding.remedy = std::move(problem.remedy);
  }
  return finding;
}

std::string driver_detail() { return "for CUDA " + cuda_version_text(driver_version()); }

std::string own_file(const fs::path& path) {
  if (fs::is_regular_file(path)) return path.lexically_normal().string();
  throw missing(formatted("there is no '{}'", path.lexically_normal().string()),
                "build and install all of leapp, and keep its bin and lib folders side by side");
}

std::string cupti_detail() {
  constexpr const char* kRemedy =
      "install the CUDA Toolkit 13, or NVIDIA's nvidia-cuda-cupti wheel and set LEAPP_CUPTI to its library";
  const std::optional<fs::path> path = find_cupti();
  if (!path) throw missing("libcupti.so.13 was not found", kRemedy);
  if (dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL) == nullptr) throw missing(dlerror(), kRemedy);
  return path->string();
}

std::string nvdisasm_detail() {
  constexpr const char* kRemedy =
      "install the CUDA Toolkit 13, or NVIDIA's nvidia-cuda-nvdisasm wheel and set LEAPP_NVDISASM to it";
  const std::optional<fs::path> path = find_nvdisasm();
  if (!path) throw missing("it was not found", kRemedy);
  const ChildResult result = run_tool({path->string(), "--version"}, std::chrono::seconds{10});
  if (!result.succeeded()) throw missing(formatted("'{}' {}", path->string(), result.ending()), kRemedy);
  return path->string();
}

std::string nvrtc_detail() {
  const fs::path path = require_nvrtc();
  const Nvrtc loaded{path};
  return path.string();
}

std::string adapter_detail(Adapter adapter) { return find_adapter(adapter).string(); }

std::string torch_detail() {
  // It does not import the package, which takes seconds, nor anything from the working folder.
  constexpr const char* kScript = R"(
import sys
sys.path[:] = filter(None, sys.path)
import importlib.metadata
release = importlib.metadata.version("torch")
print(release, "in", sys.executable, end="")
sys.exit(tuple(map(int, release.split(".")[:2])) < (2, 10))
)";
  const ChildResult result = run_tool({"python3", "-c", kScript}, std::chrono::seconds{30});
  if (result.succeeded()) return result.output;
  throw missing(result.output.empty() ? "no python3 on PATH has it" : result.output + " is too old",
                "run `pip install 'torch>=2.10'`");
}

}  // namespace

DoctorReport examine_installation() {
  DoctorReport report{.version = LEAPP_VERSION};
  const auto gpu_detail = [&] {
    report.devices = list_devices();
    return counted(report.devices.size(), "GPU");
  };
  constexpr const char* kRunning = "trace, validate, replay and profile";
  constexpr const char* kInTorch = "running models in PyTorch and in .pt2 files";
  const Finding driver = look_for("driver", kRunning, driver_detail);
  const Finding gpu = look_for("gpu", kRunning, gpu_detail);
  const Finding cupti = look_for("cupti", "trace", [&] {
    if (driver.found) require_tracing_driver(driver_version());
    return cupti_detail();
  });
  const Finding recorder = look_for("recorder", "trace", [] { return own_file(recorder_path()); });
  report.can_replay = driver.found && gpu.found;
  report.can_trace = report.can_replay && cupti.found && recorder.found;
  report.findings = {
      driver,
      gpu,
      cupti,
      recorder,
      look_for("tap", "validate MODEL -- PROGRAM", [] { return own_file(tap_path()); }),
      look_for("nvdisasm", "finding what kernels write; without it prune removes less", nvdisasm_detail),
      look_for("nvrtc", "exporting a program that has guards", nvrtc_detail),
      look_for("python-package", "tracing Python programs",
               [] { return own_file(python_folder() / "leapp_cuda" / "__init__.py"); }),
      look_for("runtime", "running models through <leapp/runtime.h>",
               [] { return own_file(library_folder() / "libleapp_runtime.so"); }),
      look_for("onnxruntime-adapter", "running models in ONNX Runtime and Triton",
               [] { return adapter_detail(Adapter::kOnnxRuntime); }),
      look_for("onnxruntime", "validate --runtime onnxruntime", [] { return find_onnxruntime().string(); }),
      look_for("torch-adapter", kInTorch, [] { return adapter_detail(Adapter::kTorch); }),
      look_for("torch", kInTorch, torch_detail),
      look_for("graphviz", "inspect --svg", [] { return require_graphviz().string(); })};
  return report;
}

}  // namespace leapp
