#pragma once

#include <filesystem>
#include <optional>

namespace leapp {

/// Where the dynamic loader finds a library of that name, which it loads to find out.
std::optional<std::filesystem::path> find_by_loader(const char* name);

/// The `lib` folder beside the executable's `bin`, in a build tree or an installed one.
std::filesystem::path library_folder();

/// Where the parts of this installation belong. They may be missing.
std::filesystem::path recorder_path();
std::filesystem::path tap_path();       ///< what the markers load under `leapp validate MODEL -- PROGRAM`
std::filesystem::path python_folder();  ///< holds the package `leapp_cuda`

/// A library that lets a host run models.
enum class Adapter { kOnnxRuntime, kTorch };

/// The adapter's library, as an absolute path: the file that its variable names if that is set
/// (LEAPP_WARP_ONNX_CUSTOM_OP_LIBRARY, LEAPP_WARP_PT2_CUSTOM_OP_LIBRARY), else the one in `library_folder()`.
/// Throws Error if it is not there. A wrong value never falls back on the installed library.
std::filesystem::path find_adapter(Adapter adapter);

/// The CUPTI library that the recorder is to load: LEAPP_CUPTI if set (a wrong value throws), else the first
/// found on the loader's search path or in `toolkit_folders()`.
std::optional<std::filesystem::path> find_cupti();

/// NVRTC: LEAPP_NVRTC if set, else the first found in the same places. Throws Error if there is none.
std::filesystem::path require_nvrtc();

}  // namespace leapp
