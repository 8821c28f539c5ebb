#pragma once

#include <filesystem>
#include <vector>

namespace leapp {

/// The folder that holds this executable's `bin`, in a build tree or an installed one.
std::filesystem::path own_prefix();

/// Where parts of the CUDA Toolkit may be, best first: CUDA_HOME, CUDA_PATH, what this tree was given of the
/// toolkit that built it, NVIDIA's wheels beside a leapp that pip installed, and /usr/local/cuda. They are
/// absolute, and may not exist.
std::vector<std::filesystem::path> toolkit_folders();

}  // namespace leapp
