#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "base/bytes.h"

namespace leapp {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Writes every byte or throws the system's reason. `name` is for that message: "'a.leapp'", "standard
/// output".
void write_all(int descriptor, ByteSpan bytes, const std::string& name);

/// Read-only bytes, and whatever keeps them alive.
struct SharedBytes {
  ByteSpan bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a file. A pipe is first drained into a nameless temporary file, so it costs no anonymous memory.
SharedBytes map_file(const std::filesystem::path& path);
SharedBytes map_descriptor(int descriptor, const std::string& name);

/// A file in the temporary folder that has no name, and so cannot be left behind.
Descriptor nameless_file();

/// A file that appears at its path, whole, on `commit`, or not at all. Until then an older file there is
/// intact. Where the file system allows it has no name meanwhile, so even SIGKILL leaves nothing behind.
/// A symbolic link is followed; a device or a pipe is written directly.
class AtomicFile {
 public:
  /// Throws at once if the path cannot be written.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(ByteSpan bytes);
  void commit();

  /// Open for reading too, unless the path is a device or a pipe.
  int descriptor() const { return file_.get(); }

 private:
  std::filesystem::path temporary_name() const;

  std::string name_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< empty while the file has no name
  Descriptor file_;
  bool direct_ = false;
};

/// Writes `bytes` through an AtomicFile.
void write_file(const std::filesystem::path& path, ByteSpan bytes);

/// A private folder that is removed, with its contents, on destruction.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace leapp
