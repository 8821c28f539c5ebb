#include "base/folder_locks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <thread>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

using FileIdentity = std::pair<dev_t, ino_t>;

FileIdentity identity_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

Error folder_error(const fs::path& folder) {
  return errno_error(formatted("cannot write in '{}'", folder.string()),
                     "check that the folder exists, can be written and has free space");
}

}  // namespace

/// One attempt to lock one folder.
class FolderLocks::Lock {
 public:
  explicit Lock(const fs::path& folder) : path_(folder / ".leapp-lock") {
    constexpr int kFlags = O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    int number = open(path_.c_str(), O_WRONLY | kFlags, 0666);
    // Another user's lock file may be read-only, which is enough for `flock` on a local file system.
    if (number < 0 && errno == EACCES) number = open(path_.c_str(), O_RDONLY | kFlags, 0666);
    if (number < 0) throw folder_error(folder);
    file_ = Descriptor{number};
    // Any other failure means that the file system has no locks, and the export goes ahead without one.
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
    // The previous holder may have removed the file since it was opened.
    struct stat opened{};
    struct stat named{};
    held_ = fstat(file_.get(), &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
            identity_of(opened) == identity_of(named);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held_) unlink(path_.c_str());
  }

  bool held() const { return held_; }

 private:
  fs::path path_;
  Descriptor file_;
  bool held_ = false;
};

FolderLocks::FolderLocks(const std::vector<fs::path>& folders) {
  std::map<FileIdentity, fs::path> distinct;  // in the same order for every process
  for (const fs::path& folder : folders) {
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0) throw folder_error(folder);
    distinct.emplace(identity_of(status), folder);
  }
  sigset_t all;
  sigfillset(&all);
  const auto take = [&](const auto& entry) { return locks_.emplace_back(entry.second).held(); };
  while (true) {
    pthread_sigmask(SIG_BLOCK, &all, &previous_mask_);
    try {
      if (std::ranges::all_of(distinct, take)) return;
    } catch (...) {
      release();
      throw;
    }
    // Holding nothing while waiting means that an interruption leaves no lock file behind.
    release();
    refresh_progress();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

FolderLocks::~FolderLocks() { release(); }

void FolderLocks::release() {
  locks_.clear();
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

}  // namespace leapp
