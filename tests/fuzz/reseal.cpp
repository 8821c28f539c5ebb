#include "fuzz/reseal.h"

#include <algorithm>

#include "container/blob_section.h"
#include "container/frame.h"
#include "fuzz/outcome.h"
#include "program/program.h"
#include "tensor/json_reader.h"

namespace leapp::fuzz {
namespace {

constexpr size_t kIndexSizeAt = 16;
constexpr size_t kIndexChecksumAt = 24;
constexpr size_t kRowBytes = 24;
constexpr size_t kEndMarkBytes = 8;
constexpr uint64_t kSmallestAlignedChunk = 4096;

/// Up to the brace that closes the first, so that a mutation may change the index's length.
std::string_view leading_object(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_string = !in_string;
    if (in_string) {
      if (text[at] == '\\') ++at;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      return text.substr(0, at + 1);
    }
  }
  return text;
}

/// What each chunk expands to. It stops after `most`.
std::vector<uint64_t> chunk_sizes(std::string_view index, size_t most) {
  const JsonDocument document{index, {}};
  std::vector<uint64_t> sizes;
  for (const JsonValue& blob : document.root()["blobs"].items()) {
    auto left = blob["size_bytes"].integer<uint64_t>();
    for (; left > 0 && sizes.size() < most; left -= sizes.back())
      sizes.push_back(std::min(left, kChunkBytes));
  }
  return sizes;
}

void reseal_chunks(std::span<std::byte> archive, std::string_view index) {
  uint64_t position = kFrameHeaderBytes + index.size();
  if (!fits(position, kEndMarkBytes, archive.size())) return;
  const size_t end = archive.size() - kEndMarkBytes;
  const std::vector<uint64_t> sizes = chunk_sizes(index, (end - position) / kRowBytes);
  const size_t table = end - sizes.size() * kRowBytes;
  for (size_t chunk = 0; chunk < sizes.size(); ++chunk) {
    const size_t row = table + chunk * kRowBytes;
    const auto stored = load<uint64_t>(archive, row);
    if (stored == sizes[chunk] && stored >= kSmallestAlignedChunk)
      position = round_up(position, kBufferAlignment);
    if (!fits(position, stored, table)) return;
    store(archive, row + sizeof stored, digest_of(archive.subspan(position, stored)));
    position += stored;
  }
}

}  // namespace

void reseal(std::span<std::byte> archive) {
  if (archive.size() < kFrameHeaderBytes) return;
  const std::string_view index = leading_object(text_of(archive.subspan(kFrameHeaderBytes)));
  store<uint64_t>(archive, kIndexSizeAt, index.size());
  store(archive, kIndexChecksumAt, digest_of(bytes_of(index)));
  succeeds([&] { reseal_chunks(archive, index); });
}

}  // namespace leapp::fuzz
