#include "base/links.h"

#include <sys/stat.h>

#include <cerrno>

namespace leapp {
namespace fs = std::filesystem;

std::vector<fs::path> link_chain(const fs::path& path) {
  constexpr size_t kMaxLinks = 40;  // as in Linux
  std::vector<fs::path> names{path};
  // A link that the kernel refuses to follow, such as a stranger's in /tmp, is not followed here either.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 && errno != ENOENT) return names;
  while (names.size() <= kMaxLinks) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(names.front(), not_a_link);
    if (not_a_link) break;
    const fs::path next = names.front().parent_path() / target;
    names.insert(names.begin(), next.has_filename() ? next : next.parent_path());
  }
  return names;
}

fs::path follow_links(const fs::path& path) { return link_chain(path).front(); }

}  // namespace leapp
