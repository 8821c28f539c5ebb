#pragma once

// The part of a file that follows its index: the blobs' chunks, a table of those chunks, and an end mark.
//
// A writer must work in one pass, to a pipe, in bounded memory, so stored sizes cannot be in the index. A
// header before each chunk would do, but would break up a raw blob and make opening a file touch all of it.
// Hence the table at the end, whose length follows from the index.

#include <span>
#include <string>
#include <vector>

#include "base/blob.h"
#include "base/file.h"

namespace leapp {

constexpr uint64_t kChunkBytes = uint64_t{4} << 20;

/// A blob as the index lists it.
struct BlobEntry {
  uint64_t size_bytes = 0;
  Digest digest;
};

/// `position` is the number of bytes that the file already has.
void write_blob_section(std::span<const Blob> blobs, uint64_t position, const ByteSink& sink);

/// Blobs that decode from `file` on demand, and check each chunk before they pass it on. Throws Error unless
/// the section that starts at `position` fills the rest of the file exactly.
std::vector<Blob> read_blob_section(const SharedBytes& file, uint64_t position,
                                    std::span<const BlobEntry> entries, const std::string& name);

/// What the blob takes in the file that it came from; its size if it came from none.
uint64_t stored_size(const Blob& blob);

/// Streams a blob that came from a file, and throws Error unless it has the digest that the index gave it.
void verify_stored(const Blob& blob);

}  // namespace leapp
