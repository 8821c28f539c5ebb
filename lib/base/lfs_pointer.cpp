#include "base/lfs_pointer.h"

#include "base/error.h"

namespace leapp {

void refuse_lfs_pointer(const SharedBytes& file, const std::string& name) {
  constexpr size_t kLongestPointerBytes = 1024;  // the limit of its specification
  if (file.bytes.size() > kLongestPointerBytes ||
      !text_of(file.bytes).starts_with("version https://git-lfs."))
    return;
  throw Error{{.summary = "cannot read " + name,
               .cause = "it is a Git LFS pointer, not the file that the pointer stands for",
               .remedy = "install Git LFS, and run `git lfs pull` in the repository that it came from"}};
}

}  // namespace leapp
