#pragma once

#include <csignal>
#include <filesystem>
#include <list>
#include <vector>

namespace leapp {

/// While it exists, no other leapp process holds any of the folders, and this thread's signals are blocked.
///
/// Each lock is an `flock` on the file `.leapp-lock`, which is removed again. Locking the folder itself would
/// not work across NFS clients, and would deadlock under `flock FOLDER leapp ...`.
class FolderLocks {
 public:
  /// Waits for all of the folders, and can be interrupted while it waits. Throws Error if a folder cannot be
  /// written. A folder may be listed several times, under different names.
  explicit FolderLocks(const std::vector<std::filesystem::path>& folders);
  FolderLocks(const FolderLocks&) = delete;
  FolderLocks& operator=(const FolderLocks&) = delete;
  ~FolderLocks();

 private:
  class Lock;

  void release();

  sigset_t previous_mask_{};
  std::list<Lock> locks_;
};

}  // namespace leapp
