#include "container/blob_section.h"

#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/shared_file.h"
#include "base/text.h"
#include "container/frame.h"
#include "program/program.h"

namespace leapp {
namespace {

constexpr std::string_view kEndMark = "LEAPPEND";
constexpr int kCompressionLevel = 3;

/// Padding would outweigh a raw chunk much smaller than this.
constexpr uint64_t kSmallestAlignedChunk = 4096;

/// A row of the table. A chunk is raw if it is stored in as many bytes as it holds, and a zstd frame if in
/// fewer.
struct ChunkRow {
  uint64_t stored_bytes = 0;
  Digest checksum;  ///< of the stored bytes
};
static_assert(sizeof(ChunkRow) == 24);

struct Chunk {
  ByteSpan stored;
  uint64_t size_bytes = 0;
  Digest checksum;

  bool raw() const { return stored.size() == size_bytes; }
};

uint64_t padding_before(uint64_t position, uint64_t stored_bytes, uint64_t size_bytes) {
  const bool aligned = stored_bytes == size_bytes && size_bytes >= kSmallestAlignedChunk;
  return aligned ? round_up(position, kBufferAlignment) - position : 0;
}

struct OpenFile {
  SharedBytes contents;
  std::string name;
};

class StoredBlob : public BlobSource {
 public:
  StoredBlob(std::shared_ptr<const OpenFile> file, std::vector<Chunk> chunks)
      : file_(std::move(file)), chunks_(std::move(chunks)) {}

  const std::vector<Chunk>& chunks() const { return chunks_; }

  DataLost damage(const Chunk& chunk, std::string_view complaint) const {
    const ptrdiff_t at = chunk.stored.data() - file_->contents.bytes.data();
    return DataLost{
        damaged_file(file_->name, formatted("it is damaged: the data at byte {} {}", at, complaint))};
  }

  /// The chunk with its stored bytes checked. They may have been copied to `buffer`.
  Chunk read(const Chunk& chunk, Bytes& buffer) const {
    const ByteSpan stored = read_part(file_->contents, chunk.stored, buffer);
    if (digest_of(stored) == chunk.checksum) return {stored, chunk.size_bytes, chunk.checksum};
    require_unchanged(file_->contents);
    throw damage(chunk, "does not match its checksum");
  }

  void stream(const ByteSink& sink) const override {
    Bytes buffer;
    Bytes decoded;
    for (const Chunk& chunk : chunks_) {
      const ByteSpan stored = read(chunk, buffer).stored;
      if (chunk.raw()) {
        sink(stored);
        continue;
      }
      // Decoding in one step needs no window, so a frame cannot ask for memory.
      decoded.resize(chunk.size_bytes);
      if (ZSTD_decompress(decoded.data(), decoded.size(), stored.data(), stored.size()) != decoded.size()) {
        throw damage(chunk, formatted("does not expand to the {} bytes declared", decoded.size()));
      }
      sink(decoded);
    }
  }

 private:
  std::shared_ptr<const OpenFile> file_;
  std::vector<Chunk> chunks_;
};

const StoredBlob* as_stored(const Blob& blob) { return dynamic_cast<const StoredBlob*>(blob.source()); }

class Compressor {
 public:
  Compressor() {
    if (!context_) throw std::bad_alloc{};
  }

  /// The bytes to store: `chunk` itself, or a frame that is valid until the next call.
  ByteSpan encode(ByteSpan chunk) {
    constexpr size_t kSlices = 16;
    constexpr size_t kSliceBytes = 4096;
    if (chunk.size() <= 2 * kSlices * kSliceBytes) return shrunk(chunk);
    // Most weights barely compress, and a sample shows that at a small part of the cost.
    Bytes sample(kSlices * kSliceBytes);
    for (size_t slice = 0; slice < kSlices; ++slice) {
      std::memcpy(&sample[slice * kSliceBytes], &chunk[chunk.size() / kSlices * slice], kSliceBytes);
    }
    return shrunk(sample).size() < sample.size() ? shrunk(chunk) : chunk;
  }

 private:
  /// Raw bytes load faster, so compression must save a quarter.
  ByteSpan shrunk(ByteSpan bytes) {
    frame_.resize(std::max(frame_.size(), ZSTD_compressBound(bytes.size())));
    const size_t size = ZSTD_compressCCtx(context_.get(), frame_.data(), frame_.size(), bytes.data(),
                                          bytes.size(), kCompressionLevel);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc{};  // with room for any frame, nothing else can fail
    return size <= bytes.size() / 4 * 3 ? ByteSpan{frame_}.first(size) : bytes;
  }

  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  Bytes frame_;
};

class SectionWriter {
 public:
  SectionWriter(uint64_t position, const ByteSink& sink) : position_(position), sink_(sink) {}

  void add(const Blob& blob) {
    if (const StoredBlob* stored = as_stored(blob)) {
      Bytes buffer;
      for (const Chunk& chunk : stored->chunks()) write(stored->read(chunk, buffer));
      return;
    }
    // Chunks end at fixed places, whatever pieces the source gives, so that the file depends on content
    // alone.
    uint64_t left = blob.size();
    blob.stream([&](ByteSpan piece) {
      assert(pending_.size() + piece.size() <= left);
      while (!piece.empty()) {
        const uint64_t wanted = std::min(left, kChunkBytes);
        ByteSpan part = piece.first(std::min(piece.size(), wanted - pending_.size()));
        piece = piece.subspan(part.size());
        if (part.size() < wanted) {
          pending_.insert(pending_.end(), part.begin(), part.end());
          part = pending_;
        }
        if (part.size() < wanted) return;
        const ByteSpan encoded = compressor_.encode(part);
        write({encoded, wanted, digest_of(encoded)});
        pending_.clear();
        left -= wanted;
      }
    });
    assert(left == 0);
  }

  void finish() {
    sink_(std::as_bytes(std::span{rows_}));
    sink_(bytes_of(kEndMark));
  }

 private:
  void write(const Chunk& chunk) {
    static constexpr std::array<std::byte, kBufferAlignment> kZeros{};
    const uint64_t padding = padding_before(position_, chunk.stored.size(), chunk.size_bytes);
    if (padding > 0) sink_(ByteSpan{kZeros}.first(padding));
    sink_(chunk.stored);
    position_ += padding + chunk.stored.size();
    rows_.push_back({chunk.stored.size(), chunk.checksum});
  }

  uint64_t position_;
  const ByteSink& sink_;
  Compressor compressor_;
  Bytes pending_;
  std::vector<ChunkRow> rows_;
};

/// Where the table starts.
uint64_t find_table(const SharedBytes& file, uint64_t position, std::span<const BlobEntry> entries,
                    const std::string& name) {
  Bytes buffer;
  if (file.bytes.size() - position < kEndMark.size() ||
      text_of(read_part(file, file.bytes.last(kEndMark.size()), buffer)) != kEndMark) {
    throw Error{damaged_file(name, "it is cut short or has bytes added: its end mark is missing")};
  }
  uint64_t table = file.bytes.size() - kEndMark.size();
  for (const BlobEntry& entry : entries) {
    const uint64_t count = entry.size_bytes / kChunkBytes + (entry.size_bytes % kChunkBytes != 0 ? 1 : 0);
    if (count > (table - position) / sizeof(ChunkRow)) {
      throw Error{damaged_file(name, formatted("it is too short for the blob of {} that it declares",
                                               size_text(entry.size_bytes)))};
    }
    table -= count * sizeof(ChunkRow);
  }
  return table;
}

}  // namespace

void write_blob_section(std::span<const Blob> blobs, uint64_t position, const ByteSink& sink) {
  SectionWriter writer{position, sink};
  for (const Blob& blob : blobs) writer.add(blob);
  writer.finish();
}

std::vector<Blob> read_blob_section(const SharedBytes& file, uint64_t position,
                                    std::span<const BlobEntry> entries, const std::string& name) {
  const auto require = [&](bool holds) {
    if (!holds) throw Error{damaged_file(name, "it is damaged: its data does not match its table of chunks")};
  };
  const uint64_t table = find_table(file, position, entries, name);
  const auto shared = std::make_shared<const OpenFile>(OpenFile{file, name});
  Bytes table_buffer;
  Bytes padding_buffer;
  const ByteSpan rows = read_part(file, file.bytes.subspan(table), table_buffer);
  require_unchanged(file);  // or the table could be another file's than the index
  uint64_t row_at = 0;
  std::vector<Blob> blobs;
  for (const BlobEntry& entry : entries) {
    std::vector<Chunk> chunks;
    for (uint64_t done = 0; done < entry.size_bytes; done += kChunkBytes, row_at += sizeof(ChunkRow)) {
      const auto row = load<ChunkRow>(rows, row_at);
      const uint64_t size = std::min(kChunkBytes, entry.size_bytes - done);
      const uint64_t padding = padding_before(position, row.stored_bytes, size);
      require(row.stored_bytes > 0 && row.stored_bytes <= size &&
              fits(position + padding, row.stored_bytes, table));
      const ByteSpan zeros = read_part(file, file.bytes.subspan(position, padding), padding_buffer);
      require(text_of(zeros).find_first_not_of('\0') == std::string_view::npos);
      chunks.push_back({file.bytes.subspan(position + padding, row.stored_bytes), size, row.checksum});
      position += padding + row.stored_bytes;
    }
    blobs.emplace_back(std::make_shared<StoredBlob>(shared, std::move(chunks)), entry.size_bytes,
                       entry.digest);
  }
  require(position == table);
  return blobs;
}

uint64_t stored_size(const Blob& blob) {
  const StoredBlob* stored = as_stored(blob);
  if (stored == nullptr) return blob.size();
  uint64_t size = 0;
  for (const Chunk& chunk : stored->chunks()) size += chunk.stored.size();
  return size;
}

void verify_stored(const Blob& blob) {
  const StoredBlob* stored = as_stored(blob);
  if (stored == nullptr) return;
  Hasher hasher;
  blob.stream([&](ByteSpan piece) { hasher.add(piece); });
  if (hasher.digest() != blob.digest()) {
    throw stored->damage(stored->chunks().front(), "is not what the index says");
  }
}

}  // namespace leapp
