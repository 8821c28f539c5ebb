#include "base/toolkit.h"

#include <cstdlib>

namespace leapp {
namespace fs = std::filesystem;

fs::path own_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder == '/') folders.emplace_back(folder);
  }
  const fs::path prefix = own_prefix();
  folders.push_back(prefix / "libexec/leapp/cuda");
  // pip's tree is site-packages/leapp_cuda/_native.
  if (prefix.filename() == "_native") folders.push_back(prefix.parent_path().parent_path() / "nvidia/cu13");
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

}  // namespace leapp
