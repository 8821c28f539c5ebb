#include "tap/channel.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/text.h"

namespace leapp::tap {

/// The start of the file, which begins as zeros. The names of the regions follow, each ended by a zero byte.
struct SharedMemory {
  static constexpr uint64_t kRingBytes = uint64_t{8} << 20;

  uint64_t skip;
  uint64_t calls;
  std::atomic<pid_t> sender;
  std::atomic<bool> closed;
  std::atomic<bool> had_other_process;
  std::atomic<bool> has_other_region;
  std::array<char, 256> other_region;

  /// These only grow. Each message in the ring follows its size in bytes, and may be larger than the ring.
  std::atomic<uint64_t> written_bytes;
  std::atomic<uint64_t> read_bytes;
  std::array<std::byte, kRingBytes> ring;

  /// The part of the ring from `position` on, up to its end and of at most `size_bytes`.
  std::span<std::byte> piece_at(uint64_t position, uint64_t size_bytes) {
    const uint64_t offset = position % kRingBytes;
    return std::span{ring}.subspan(offset, std::min(size_bytes, kRingBytes - offset));
  }
};

namespace {

static_assert(std::atomic<uint64_t>::is_always_lock_free, "an atomic with a lock cannot serve two processes");

Error unusable(const std::filesystem::path& path) {
  return errno_error(formatted("cannot share '{}' between leapp and the program", path.string()),
                     "set TMPDIR to a local folder that both can write, with 8 MiB free");
}

std::shared_ptr<SharedMemory> map_shared_memory(const Descriptor& file, const std::filesystem::path& path) {
  void* memory = mmap(nullptr, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw unusable(path);
  return {static_cast<SharedMemory*>(memory), [](SharedMemory* mapped) { munmap(mapped, sizeof *mapped); }};
}

}  // namespace

Receiver::Receiver(const std::filesystem::path& path, const Settings& settings)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
  if (!file_ || lockf(file_.get(), F_TLOCK, 0) != 0) throw unusable(path);
  // The blocks are reserved now, because a write to a mapped hole on a full disk would kill the program.
  errno = posix_fallocate(file_.get(), 0, sizeof(SharedMemory));
  if (errno != 0 || lseek(file_.get(), sizeof(SharedMemory), SEEK_SET) < 0) throw unusable(path);
  for (const std::string& region : settings.regions)
    write_all(file_.get(), bytes_of(region + '\0'), formatted("'{}'", path.string()));
  shared_ = map_shared_memory(file_, path);
  shared_->skip = settings.skip;
  shared_->calls = settings.calls;
}

bool Receiver::fill(uint64_t size_bytes) {
  while (pending_.size() < size_bytes) {
    const uint64_t position = shared_->read_bytes;
    const ByteSpan piece = shared_->piece_at(
        position, std::min(shared_->written_bytes - position, size_bytes - pending_.size()));
    if (piece.empty()) return false;
    pending_.insert(pending_.end(), piece.begin(), piece.end());
    shared_->read_bytes += piece.size();
  }
  return true;
}

std::optional<Message> Receiver::receive() {
  constexpr size_t kSizeBytes = sizeof(uint64_t);
  if (!fill(kSizeBytes) || !fill(kSizeBytes + load<uint64_t>(pending_, 0))) return std::nullopt;
  Message message = decode(ByteSpan{pending_}.subspan(kSizeBytes));
  pending_.clear();
  return message;
}

void Receiver::close() { shared_->closed = true; }

std::string Receiver::other_region() const {
  return {shared_->other_region.data(), strnlen(shared_->other_region.data(), shared_->other_region.size())};
}

bool Receiver::had_other_process() const { return shared_->had_other_process; }

Sender::Sender(std::filesystem::path path) : path_(std::move(path)) {
  const Descriptor file{open(path_.c_str(), O_RDWR | O_CLOEXEC)};
  if (!file) throw unusable(path_);
  const SharedBytes whole = map_descriptor(file.get(), formatted("'{}'", path_.string()));
  errno = EINVAL;
  if (whole.bytes.size() < sizeof(SharedMemory)) throw unusable(path_);
  shared_ = map_shared_memory(file, path_);
  settings_ = {.skip = shared_->skip, .calls = shared_->calls};
  for (std::string_view names = text_of(whole.bytes.subspan(sizeof(SharedMemory))); !names.empty();) {
    const std::string& name = settings_.regions.emplace_back(names.substr(0, names.find('\0')));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
}

bool Sender::claim() {
  pid_t nobody = 0;
  shared_->sender.compare_exchange_strong(nobody, getpid());
  if (is_claimed_here()) return true;
  shared_->had_other_process = true;
  return false;
}

bool Sender::is_claimed_here() const { return shared_->sender == getpid(); }

void Sender::note_other_region(std::string_view name) {
  if (!shared_->has_other_region.exchange(true))
    name.copy(shared_->other_region.data(), shared_->other_region.size());
}

bool Sender::is_closed() const { return shared_->closed; }

void Sender::send(const Message& message) {
  const Bytes bytes = encode(message);
  const uint64_t size_bytes = bytes.size();
  write(std::as_bytes(std::span{&size_bytes, 1}));
  write(bytes);
}

void Sender::write(ByteSpan bytes) {
  while (!bytes.empty() && !is_closed()) {
    const uint64_t position = shared_->written_bytes;
    const uint64_t room = SharedMemory::kRingBytes - (position - shared_->read_bytes);
    const std::span<std::byte> piece = shared_->piece_at(position, std::min<uint64_t>(room, bytes.size()));
    if (piece.empty()) pause();
    std::ranges::copy(bytes.first(piece.size()), piece.begin());
    bytes = bytes.subspan(piece.size());
    shared_->written_bytes += piece.size();
  }
}

void Sender::wait_until_closed() {
  while (!is_closed()) pause();
}

void Sender::pause() {
  std::this_thread::sleep_for(std::chrono::milliseconds{2});
  const Descriptor file{open(path_.c_str(), O_RDWR | O_CLOEXEC)};
  const bool receiver_is_gone = file ? lockf(file.get(), F_TEST, 0) == 0 : errno == ENOENT;
  if (receiver_is_gone) shared_->closed = true;
}

}  // namespace leapp::tap
