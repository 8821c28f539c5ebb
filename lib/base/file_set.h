#pragma once

// Replacing several files that belong together.
//
// Other programs find the files by fixed names, and no system call replaces several names at once. So every
// file is written and flushed before any appears, the renames run under a lock with signals blocked, and a
// failure undoes the earlier renames. Only SIGKILL or a crash can stop the renames halfway. For that case
// each replaced file keeps a hidden name until the last rename is done, and readers look there through
// `versions_of`.

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "base/blob.h"
#include "base/file.h"

namespace leapp {

/// A regular file that is being written, and is not visible yet. A symbolic link is followed.
class PendingFile {
 public:
  /// Throws Error at once if the path cannot be written.
  explicit PendingFile(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Appends to the file. The sink must not outlive this object.
  ByteSink sink();

  uint64_t size_bytes() const { return size_bytes_; }
  SharedBytes contents() const { return map_descriptor(file_.get(), name_); }

 private:
  friend class FileSet;

  void flush() const;
  void give_name(const std::filesystem::path& path);

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;  ///< empty where the file system has nameless files
  Descriptor file_;
  uint64_t size_bytes_ = 0;
};

/// Files and folders that replace their predecessors all together on `commit`, or not at all. They appear in
/// the order in which they were added, so add a file after the files that it refers to.
class FileSet {
 public:
  using FillFolder = std::function<void(const std::filesystem::path&)>;

  /// Raises the process's limit on descriptors as far as is allowed, because every pending file needs one.
  FileSet();

  /// Throws Error if the set already has that file, under whatever name.
  PendingFile& add(std::unique_ptr<PendingFile> file);
  PendingFile& add(const std::filesystem::path& path) { return add(std::make_unique<PendingFile>(path)); }

  /// `fill` makes the folder under the hidden name that it is given. It runs under the lock, before any
  /// rename.
  void add_folder(const std::filesystem::path& path, FillFolder fill);

  /// Removes a file that belongs only to the older set. `is_stale` is asked under the lock, before any
  /// rename.
  void remove_if(const std::filesystem::path& path, std::function<bool()> is_stale);

  void commit();

 private:
  struct Member {
    std::filesystem::path target;
    std::unique_ptr<PendingFile> file;  ///< null for a folder
    FillFolder fill;
  };
  struct Removal {
    std::filesystem::path path;
    std::function<bool()> is_stale;
  };

  void replace_members();

  std::vector<Member> members_;
  std::vector<Removal> removals_;
};

/// The regular file at `path`, if there is one, and then the earlier versions that killed commits left under
/// hidden names, oldest first. A reader picks the version that has the contents it expects.
std::vector<std::filesystem::path> versions_of(const std::filesystem::path& path);

}  // namespace leapp
