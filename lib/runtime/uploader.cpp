#include "runtime/uploader.h"

#include <algorithm>

namespace leapp {
namespace {

constexpr std::string_view kAction = "copy initial values to the GPU";

// Pinning takes time in proportion to the size, and larger pieces are copied no faster.
constexpr uint64_t kMaxHalfBytes = uint64_t{1} << 20;
constexpr uint64_t kMinHalfBytes = 4096;

/// Applies the patches that touch `piece`, which lies at `position`, and drops those that end within it.
void apply(std::span<const AddressPatch>& patches, uint64_t position, std::span<std::byte> piece) {
  const uint64_t piece_end = position + piece.size();
  while (!patches.empty() && patches.front().at < piece_end) {
    const AddressPatch& patch = patches.front();
    const uint64_t patch_end = patch.at + sizeof patch.value;
    const uint64_t begin = std::max(patch.at, position);
    std::memcpy(&piece[begin - position],
                reinterpret_cast<const std::byte*>(&patch.value) + (begin - patch.at),
                std::min(patch_end, piece_end) - begin);
    if (patch_end > piece_end) return;
    patches = patches.subspan(1);
  }
}

}  // namespace

Uploader::Uploader(uint64_t expected_bytes)
    : half_bytes_(std::clamp(expected_bytes, kMinHalfBytes, kMaxHalfBytes)) {
  if (expected_bytes == 0) return;
  memory_ = allocate_pinned(2 * half_bytes_);
  drained_ = {make_event(), make_event()};
}

std::span<std::byte> Uploader::reserve(uint64_t wanted_bytes, CUstream stream) {
  assert(memory_);
  if (used_bytes_ == half_bytes_) {
    check(driver().cuEventRecord(drained_[half_].get(), stream), kAction);
    check(driver().cuEventSynchronize(drained_[1 - half_].get()), kAction);
    half_ = 1 - half_;
    used_bytes_ = 0;
  }
  const std::span<std::byte> piece{memory_.get() + half_ * half_bytes_ + used_bytes_,
                                   std::min(wanted_bytes, half_bytes_ - used_bytes_)};
  used_bytes_ += piece.size();
  return piece;
}

void Uploader::upload(CUdeviceptr target, const Blob& blob, uint64_t size_bytes,
                      std::span<const AddressPatch> patches, CUstream stream) {
  uint64_t position = 0;
  const auto send = [&](std::span<std::byte> piece) {
    assert(fits(position, piece.size(), size_bytes));
    apply(patches, position, piece);
    check(driver().cuMemcpyHtoDAsync(target + position, piece.data(), piece.size(), stream), kAction);
    position += piece.size();
  };
  blob.stream([&](ByteSpan bytes) {
    while (!bytes.empty()) {
      const std::span<std::byte> piece = reserve(bytes.size(), stream);
      std::memcpy(piece.data(), bytes.data(), piece.size());
      bytes = bytes.subspan(piece.size());
      send(piece);
    }
  });
  while (position < size_bytes) {
    const std::span<std::byte> piece = reserve(size_bytes - position, stream);
    std::memset(piece.data(), 0, piece.size());
    send(piece);
  }
}

}  // namespace leapp
