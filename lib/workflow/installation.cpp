#include "workflow/installation.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/toolkit.h"
#include "journal/settings.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

bool is_file(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

std::optional<fs::path> find_library(const char* title, const char* name, const char* override_variable) {
  if (const char* chosen = std::getenv(override_variable)) {
    if (is_file(chosen)) return fs::absolute(chosen);
    throw Error{{.code = ExitCode::kNoGpu,
                 .summary = formatted("cannot find {}", title),
                 .cause = formatted("{} is '{}', which is not a file", override_variable, chosen),
                 .remedy = formatted("set it to the path of {}, or unset it", name)}};
  }
  if (std::optional<fs::path> path = find_by_loader(name)) return path;
  for (const fs::path& toolkit : toolkit_folders()) {
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      if (is_file(toolkit / folder / name)) return fs::absolute(toolkit / folder / name);
    }
  }
  return std::nullopt;
}

struct AdapterNames {
  const char* host;
  const char* file;
  const char* symbol;  ///< tells it from other libraries
  const char* override_variable;
  const char* how_to_build;
};

AdapterNames names_of(Adapter adapter) {
  if (adapter == Adapter::kTorch) {
    return {"PyTorch", "libleapp_torch.so", "leapp_torch_release", "LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY",
            "run `pip install 'torch>=2.10'` or set TORCH_ROOT"};
  }
  return {"ONNX Runtime", "libleapp_onnxruntime.so", "RegisterCustomOps", "LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY",
          "set ONNXRUNTIME_ROOT to a release of ONNX Runtime or let scripts/setup.sh fetch its headers"};
}

/// Empty for a library that names the adapter's symbol. It is not loaded, as PyTorch's needs its host for
/// that.
std::string fault_of(const fs::path& path, const AdapterNames& names) {
  if (!is_file(path)) return "is not a file";
  const SharedBytes file = map_file(path);
  const std::string_view bytes = text_of(file.bytes);
  if (!bytes.starts_with(ELFMAG)) return "is not a library";
  if (bytes.find(std::string{names.symbol} + '\0') != std::string_view::npos) return "";
  return formatted("is another library, without {}", names.symbol);
}

}  // namespace

std::optional<fs::path> find_by_loader(const char* name) {
  void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  link_map* entry = nullptr;
  std::optional<fs::path> path;
  if (dlinfo(library, RTLD_DI_LINKMAP, &entry) == 0) path = fs::absolute(entry->l_name);
  dlclose(library);
  return path;
}

fs::path library_folder() { return own_prefix() / "lib"; }

fs::path recorder_path() { return library_folder() / "libleapp_record.so"; }

fs::path tap_path() { return library_folder() / "libleapp_tap.so"; }

fs::path python_folder() { return library_folder() / "python"; }

fs::path find_adapter(Adapter adapter) {
  const AdapterNames names = names_of(adapter);
  const std::string summary = formatted("cannot find the adapter for {}", names.host);
  if (const char* chosen = std::getenv(names.override_variable)) {
    const std::string fault = fault_of(chosen, names);
    if (fault.empty()) return fs::absolute(chosen);
    throw Error{{.summary = summary,
                 .cause = formatted("{} is '{}', which {}", names.override_variable, chosen, fault),
                 .remedy = formatted("set it to the path of {}, or unset it", names.file)}};
  }
  fs::path installed = library_folder() / names.file;
  const std::string fault = fault_of(installed, names);
  if (fault.empty()) return installed;
  throw Error{{.summary = summary,
               .cause = is_file(installed) ? formatted("'{}' {}", installed.string(), fault)
                                           : formatted("there is no '{}'", installed.string()),
               .remedy = formatted("{}, then build and install leapp again; or set {}", names.how_to_build,
                                   names.override_variable)}};
}

std::optional<fs::path> find_cupti() {
  return find_library("CUPTI", "libcupti.so.13", journal::kCuptiVariable);
}

fs::path require_nvrtc() {
  if (std::optional<fs::path> path = find_library("NVRTC", "libnvrtc.so.13", "LEAPP_NVRTC")) return *path;
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = "cannot find NVRTC, which compiles the kernel of a model's guards",
               .cause = "libnvrtc.so.13 was not found",
               .remedy = "install the CUDA Toolkit 13, or NVIDIA's nvidia-cuda-nvrtc wheel and set "
                         "LEAPP_NVRTC to its library"}};
}

}  // namespace leapp
