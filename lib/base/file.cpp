#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

#include "base/error.h"
#include "base/links.h"
#include "base/progress.h"
#include "base/text.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

Error read_error(const std::string& name) {
  return errno_error("cannot read " + name, "check the path and its permissions");
}

Error write_error(const std::string& name) {
  const char* remedy = errno == EPIPE ? "check the command that reads it"
                                      : "check that the folder exists, can be written and has free space";
  return errno_error("cannot write " + name, remedy);
}

std::string temporary_pattern() {
  const char* folder = std::getenv("TMPDIR");
  return (fs::absolute(folder != nullptr && *folder != '\0' ? folder : "/tmp") / "leapp-XXXXXX").string();
}

Error temporary_error(const std::string& pattern) {
  return errno_error(formatted("cannot write in '{}'", fs::path{pattern}.parent_path().string()),
                     "set TMPDIR to a folder that can be written");
}

Descriptor drain(int descriptor, const std::string& name) {
  Descriptor copy = nameless_file();
  Bytes piece(size_t{1} << 20);
  while (const ssize_t count = read(descriptor, piece.data(), piece.size())) {
    if (count < 0 && errno != EINTR) throw read_error(name);
    if (count > 0) write_all(copy.get(), ByteSpan{piece}.first(count), "a temporary copy of " + name);
  }
  return copy;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void write_all(int descriptor, ByteSpan bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw write_error(name);
    if (count > 0) bytes = bytes.subspan(count);
  }
  refresh_progress();
}

SharedBytes map_file(const fs::path& path) {
  const std::string name = formatted("'{}'", path.string());
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) throw read_error(name);
  return map_descriptor(file.get(), name);
}

SharedBytes map_descriptor(int descriptor, const std::string& name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw read_error(name);
  if (S_ISDIR(status.st_mode)) {
    throw Error{{.summary = "cannot read " + name, .cause = "it is a folder", .remedy = "name a file"}};
  }
  // A device such as /dev/zero would never end.
  if (S_ISCHR(status.st_mode)) return {};
  if (!S_ISREG(status.st_mode)) return map_descriptor(drain(descriptor, name).get(), name);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) throw read_error(name);
  return {{static_cast<const std::byte*>(data), size},
          std::shared_ptr<void>{data, [size](void* mapping) { munmap(mapping, size); }}};
}

Descriptor nameless_file() {
  std::string pattern = temporary_pattern();
  Descriptor file{open(fs::path{pattern}.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
  if (file) return file;
  file = Descriptor{mkostemp(pattern.data(), O_CLOEXEC)};
  if (!file) throw temporary_error(pattern);
  unlink(pattern.c_str());
  return file;
}

AtomicFile::AtomicFile(fs::path path) : name_(formatted("'{}'", path.string())), path_(std::move(path)) {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  direct_ = (exists && !S_ISREG(status.st_mode)) || path_.empty();
  if (direct_) {
    file_ = Descriptor{open(path_.c_str(), O_WRONLY | O_CLOEXEC)};
  } else {
    path_ = exists ? fs::canonical(path_) : fs::absolute(follow_links(path_));
    file_ = Descriptor{open(path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
    // A nameless file gets its name through /proc.
    if (!file_ || access("/proc/self/fd", X_OK) != 0) {
      temporary_ = temporary_name();
      file_ = Descriptor{open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)};
    }
  }
  if (!file_) throw write_error(name_);
  if (exists && !direct_) fchmod(file_.get(), status.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

fs::path AtomicFile::temporary_name() const {
  std::random_device random;
  return path_.parent_path() / formatted(".leapp-{:08x}{:08x}", random(), random());
}

void AtomicFile::write(ByteSpan bytes) { write_all(file_.get(), bytes, name_); }

void AtomicFile::commit() {
  if (direct_) return;
  // Some file systems report a full disk only here.
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) throw write_error(name_);
  if (temporary_.empty()) {
    temporary_ = temporary_name();
    const std::string self = formatted("/proc/self/fd/{}", file_.get());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw write_error(name_);
    }
  }
  if (rename(temporary_.c_str(), path_.c_str()) != 0) throw write_error(name_);
  temporary_.clear();
}

void write_file(const fs::path& path, ByteSpan bytes) {
  AtomicFile file{path};
  file.write(bytes);
  file.commit();
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = temporary_pattern();
  if (mkdtemp(pattern.data()) == nullptr) throw temporary_error(pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace leapp
