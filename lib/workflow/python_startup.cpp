#include "workflow/python_startup.h"

#include "workflow/installation.h"

namespace leapp {
namespace fs = std::filesystem;

void import_package_at_startup(const fs::path& folder, std::map<std::string, std::string>& environment) {
  const fs::path modules = folder / "python";
  if (!fs::create_directory(modules)) return;  // another option has asked for this already
  fs::create_symlink(python_folder() / "leapp_cuda" / "_sitecustomize.py", modules / "sitecustomize.py");
  environment.at("PYTHONPATH").insert(0, modules.string() + ":");
}

void replace_nvidia_leapp(const fs::path& folder, std::map<std::string, std::string>& environment) {
  import_package_at_startup(folder, environment);
  environment["LEAPP_NVIDIA_SCRIPT"] = "1";
}

}  // namespace leapp
