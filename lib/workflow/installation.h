#pragma once

#include <filesystem>
#include <optional>

namespace leapp {

/// The `lib` folder beside the executable's `bin`, in a build tree or an installed one.
std::filesystem::path library_folder();

/// Where the parts of this installation belong. They may be missing.
std::filesystem::path recorder_path();
std::filesystem::path python_folder();  ///< holds the package `leapp_cuda`

/// The CUPTI library that the recorder is to load: LEAPP_CUPTI if set (a wrong value throws), else the first
/// found on the loader's search path, under CUDA_HOME or CUDA_PATH, in the toolkit that leapp was built with,
/// and in /usr/local/cuda.
std::optional<std::filesystem::path> find_cupti();

/// NVRTC: LEAPP_NVRTC if set, else the first found in the same places. Throws Error if there is none.
std::filesystem::path require_nvrtc();

}  // namespace leapp
