#pragma once

#include <filesystem>
#include <vector>

namespace leapp {

/// Every name that leads to the file when the last component of `path` is a symbolic link: the final target
/// first, and `path` itself last. The final target need not exist.
std::vector<std::filesystem::path> link_chain(const std::filesystem::path& path);

/// The first of those names, which is `path` itself unless `path` is a symbolic link.
std::filesystem::path follow_links(const std::filesystem::path& path);

}  // namespace leapp
