#pragma once

// Makes the Python of a traced or validated program import leapp_cuda before it runs the program.

#include <filesystem>
#include <map>
#include <string>

namespace leapp {

/// Puts a `sitecustomize` module in `folder`, and on the PYTHONPATH that `environment` must already have.
void import_package_at_startup(const std::filesystem::path& folder,
                               std::map<std::string, std::string>& environment);

/// Does the same, and has `import leapp` give leapp_cuda's replacement for NVIDIA's package.
void replace_nvidia_leapp(const std::filesystem::path& folder,
                          std::map<std::string, std::string>& environment);

}  // namespace leapp
