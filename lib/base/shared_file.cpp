#include "base/shared_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/lfs_pointer.h"
#include "base/text.h"

namespace leapp {
namespace {

/// A smaller file is read at once, so that a pipeline of many small models needs few descriptors.
constexpr uint64_t kSmallestMappedBytes = uint64_t{1} << 20;
constexpr uint64_t kMaxCopyInMemoryBytes = uint64_t{256} << 20;
constexpr uint64_t kPieceBytes = uint64_t{4} << 20;

/// The deleter of a SharedBytes' owner, through which std::get_deleter leads from the bytes to their file.
struct OpenFile {
  SharedBytes mapping;
  Descriptor descriptor;
  struct stat status{};
  std::string name;

  void operator()(const void* /*data*/) { mapping = {}; }
};

const OpenFile* open_file_of(const SharedBytes& file) { return std::get_deleter<OpenFile>(file.owner); }

Problem read_problem(const std::string& name) {
  return errno_error("cannot read " + name, "check the path and its permissions").problem();
}

DataLost rewritten(const OpenFile& file) {
  return DataLost{{.summary = "cannot read " + file.name,
                   .cause = "another process rewrote the file while it was open",
                   .remedy = "open it again; to replace a file that is in use, rename the new file over it"}};
}

}  // namespace

SharedBytes map_shared_file(const std::filesystem::path& path) {
  OpenFile file;
  file.name = formatted("'{}'", path.string());
  file.descriptor = Descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file.descriptor || fstat(file.descriptor.get(), &file.status) != 0)
    throw Error{read_problem(file.name)};
  file.mapping = map_descriptor(file.descriptor.get(), file.name);
  if (!S_ISREG(file.status.st_mode)) return file.mapping;
  const ByteSpan bytes = file.mapping.bytes;
  const std::string name = file.name;
  SharedBytes shared{bytes, std::shared_ptr<const void>{bytes.data(), std::move(file)}};
  if (bytes.size() < kSmallestMappedBytes) shared = private_copy(shared);
  refuse_lfs_pointer(shared, name);
  return shared;
}

ByteSpan read_part(const SharedBytes& file, ByteSpan part, Bytes& buffer) {
  const OpenFile* source = open_file_of(file);
  if (source == nullptr) return part;
  buffer.resize(part.size());
  const off_t start = part.data() - source->mapping.bytes.data();
  for (size_t done = 0; done < part.size();) {
    const ssize_t count =
        pread(source->descriptor.get(), &buffer[done], part.size() - done, start + static_cast<off_t>(done));
    if (count == 0) throw rewritten(*source);
    if (count < 0 && errno != EINTR) throw DataLost{read_problem(source->name)};
    if (count > 0) done += count;
  }
  return buffer;
}

ByteSpan read_start(const SharedBytes& file, uint64_t size_bytes, Bytes& buffer) {
  return read_part(file, file.bytes.first(std::min<uint64_t>(size_bytes, file.bytes.size())), buffer);
}

void stream_file(const SharedBytes& file, const ByteSink& sink) {
  Bytes buffer;
  for (uint64_t done = 0; done < file.bytes.size(); done += kPieceBytes)
    sink(read_start({file.bytes.subspan(done), file.owner}, kPieceBytes, buffer));
}

void require_unchanged(const SharedBytes& file) {
  const OpenFile* source = open_file_of(file);
  if (source == nullptr) return;
  struct stat now{};
  if (fstat(source->descriptor.get(), &now) != 0) throw DataLost{read_problem(source->name)};
  // The change time is no guide: renaming another file over this one moves it, and harms nothing.
  const struct stat& before = source->status;
  if (now.st_size != before.st_size || now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != before.st_mtim.tv_nsec) {
    throw rewritten(*source);
  }
}

SharedBytes private_copy(const SharedBytes& file) {
  const OpenFile* source = open_file_of(file);
  if (source == nullptr) return file;
  SharedBytes copy;
  if (file.bytes.size() <= kMaxCopyInMemoryBytes) {
    const auto memory = std::make_shared<Bytes>();
    copy = {read_part(file, file.bytes, *memory), memory};
  } else {
    const std::string name = "a temporary copy of " + source->name;
    const Descriptor temporary = nameless_file();
    stream_file(file, [&](ByteSpan piece) { write_all(temporary.get(), piece, name); });
    copy = map_descriptor(temporary.get(), name);
  }
  require_unchanged(file);
  return copy;
}

}  // namespace leapp
