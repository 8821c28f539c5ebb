#pragma once

#include <sys/types.h>

#include <filesystem>

#include "base/file.h"

namespace leapp {

/// Removes a folder when this object is destroyed or when the process ends, even by SIGKILL. It is for
/// temporary files that need names. A child process does the removing, so this process must have one thread.
class FolderRemover {
 public:
  explicit FolderRemover(const std::filesystem::path& folder);
  FolderRemover(const FolderRemover&) = delete;
  FolderRemover& operator=(const FolderRemover&) = delete;
  ~FolderRemover();

 private:
  Descriptor socket_;  ///< the child acts when this is shut down or closed
  pid_t child_ = -1;
};

}  // namespace leapp
