#include "base/file_set.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <ranges>

#include "base/error.h"
#include "base/folder_locks.h"
#include "base/links.h"
#include "base/text.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

std::string quoted_name(const fs::path& path) { return formatted("'{}'", path.string()); }

Error write_error(const std::string& name) {
  return errno_error("cannot write " + name,
                     "check that the folder exists, can be written and has free space");
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool is_present(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

/// The name depends only on its arguments, so that readers and later commits can find what a killed one left.
fs::path hidden_name(const fs::path& target, std::string_view role) {
  constexpr size_t kLongestName = 200;
  const std::string name = target.filename();
  return target.parent_path() /
         formatted(".leapp-{}-{}", role,
                   name.size() <= kLongestName ? name : to_hex(digest_of(bytes_of(name))));
}

fs::path staged_name(const fs::path& target) { return hidden_name(target, "new"); }

fs::path backup_name(const fs::path& target, size_t number) {
  return hidden_name(target, formatted("old{}", number));
}

/// Backups are numbered because the old set may still need the backup that an earlier killed commit made.
size_t count_backups(const fs::path& target) {
  size_t count = 0;
  while (is_present(backup_name(target, count))) ++count;
  return count;
}

void discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void discard_hidden_files(const fs::path& target) {
  discard(staged_name(target));
  for (size_t count = count_backups(target); count > 0; --count) discard(backup_name(target, count - 1));
}

bool exchange(const fs::path& one, const fs::path& other) {
  return renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

using UndoSteps = std::vector<std::function<void()>>;

/// Moves the staged file or folder to `target`, and notes how to reverse each step.
void install(const fs::path& target, bool is_folder, UndoSteps& undo) {
  const fs::path staged = staged_name(target);
  const bool replaces = is_present(target);
  if (replaces && is_folder && exchange(staged, target)) {
    undo.emplace_back([=] { exchange(staged, target); });
    return;
  }
  if (replaces) {
    const fs::path backup = backup_name(target, count_backups(target));
    // A hard link keeps the name in use throughout. A folder cannot have one, and neither can a file on FAT.
    if (link(target.c_str(), backup.c_str()) != 0 && rename(target.c_str(), backup.c_str()) != 0)
      throw write_error(quoted_name(target));
    // Renaming one hard link over another of the same file succeeds, and leaves both.
    undo.emplace_back([=] {
      if (rename(backup.c_str(), target.c_str()) == 0) unlink(backup.c_str());
    });
  }
  if (rename(staged.c_str(), target.c_str()) != 0) throw write_error(quoted_name(target));
  if (is_folder || !replaces) undo.emplace_back([=] { discard(target); });
}

}  // namespace

PendingFile::PendingFile(const fs::path& path) : name_(quoted_name(path)), target_(follow_links(path)) {
  struct stat status{};
  const bool exists = stat(target_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) throw write_error(name_);
  if (exists && !S_ISREG(status.st_mode)) {
    throw Error{{.summary = "cannot write " + name_,
                 .cause = "it is a folder, a device or a pipe, and an export is several files side by side",
                 .remedy = "name a file in a folder that can be written"}};
  }
  file_ = Descriptor{open(folder_of(target_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
  // A nameless file gets its name through /proc.
  if (!file_ || access("/proc/self/fd", X_OK) != 0) {
    std::random_device random;
    temporary_ = folder_of(target_) / formatted(".leapp-{:08x}{:08x}", random(), random());
    file_ = Descriptor{open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)};
  }
  if (!file_) throw write_error(name_);
  if (exists) fchmod(file_.get(), status.st_mode & 0777);
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

ByteSink PendingFile::sink() {
  return [this](ByteSpan piece) {
    write_all(file_.get(), piece, name_);
    size_bytes_ += piece.size();
  };
}

void PendingFile::flush() const {
  // Some file systems report a full disk only here.
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) throw write_error(name_);
}

void PendingFile::give_name(const fs::path& path) {
  const std::string self = formatted("/proc/self/fd/{}", file_.get());
  const int result = temporary_.empty()
                         ? linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW)
                         : rename(temporary_.c_str(), path.c_str());
  if (result != 0) throw write_error(name_);
  temporary_.clear();
}

FileSet::FileSet() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

PendingFile& FileSet::add(std::unique_ptr<PendingFile> file) {
  const fs::path target = file->target_;
  for (const Member& other : members_) {
    if (other.target.filename().native() != target.filename().native() ||
        !fs::equivalent(folder_of(other.target), folder_of(target))) {
      continue;
    }
    throw Error{
        {.summary = "will not write " + file->name_,
         .cause = formatted("it leads to {}, and so does another file of this export", quoted_name(target)),
         .remedy = "remove the symbolic link, or choose another path"}};
  }
  return *members_.emplace_back(Member{.target = target, .file = std::move(file)}).file;
}

void FileSet::add_folder(const fs::path& path, FillFolder fill) {
  members_.push_back({.target = follow_links(path), .fill = std::move(fill)});
}

void FileSet::remove_if(const fs::path& path, std::function<bool()> is_stale) {
  removals_.push_back({path, std::move(is_stale)});
}

void FileSet::replace_members() {
  UndoSteps undo;
  try {
    // Filling a folder is slow, so the files stay nameless until that is done.
    for (const Member& member : members_) {
      discard(staged_name(member.target));
      if (member.fill) member.fill(staged_name(member.target));
    }
    for (const Member& member : members_) {
      if (member.file) member.file->give_name(staged_name(member.target));
    }
    for (const Member& member : members_) install(member.target, member.file == nullptr, undo);
  } catch (...) {
    for (const auto& step : std::views::reverse(undo)) step();
    for (const Member& member : members_) discard(staged_name(member.target));
    throw;
  }
}

void FileSet::commit() {
  std::vector<fs::path> folders;
  for (const Member& member : members_) {
    if (member.file) member.file->flush();
    folders.push_back(folder_of(member.target));
  }
  const FolderLocks locks{folders};
  std::vector<fs::path> stale;
  for (const Removal& removal : removals_) {
    if (removal.is_stale()) stale.push_back(removal.path);
  }
  replace_members();
  for (const Member& member : members_) discard_hidden_files(member.target);
  for (const Removal& removal : removals_) discard_hidden_files(follow_links(removal.path));
  for (const fs::path& path : stale) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) continue;
    throw errno_error(formatted("cannot remove {}, which an earlier export left", quoted_name(path)),
                      "remove it yourself: it does not belong to the new model");
  }
}

std::vector<fs::path> versions_of(const fs::path& path) {
  std::vector<fs::path> versions{path};
  const fs::path target = follow_links(path);
  const size_t count = count_backups(target);
  for (size_t number = 0; number < count; ++number) versions.push_back(backup_name(target, number));
  std::erase_if(versions, [](const fs::path& version) {
    std::error_code unknown;
    return !fs::is_regular_file(version, unknown);
  });
  return versions;
}

}  // namespace leapp
