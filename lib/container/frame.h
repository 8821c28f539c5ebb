#pragma once

// How traces, bundles and error records all begin: magic, format version, and checksummed JSON.

#include <optional>
#include <string>

#include "base/blob.h"
#include "base/error.h"
#include "base/file.h"

namespace leapp {

enum class FrameKind { kTrace, kBundle, kErrorRecord };

/// The version that this build writes. It reads every version from 1 to this one.
constexpr uint32_t kFormatVersion = 2;

constexpr uint64_t kFrameHeaderBytes = 40;
constexpr uint64_t kMaxIndexBytes = uint64_t{512} << 20;

/// The Problem of a file that cannot be trusted. `name` is for the message.
Problem damaged_file(const std::string& name, std::string cause);

/// Going by the magic alone.
std::optional<FrameKind> frame_kind(ByteSpan file);

/// What a file's header says, unchecked. The numbers are zeros if the file is too short to have a header.
struct FrameStart {
  std::optional<FrameKind> kind;
  uint64_t version = 0;
  uint64_t index_bytes = 0;
  Digest checksum;  ///< of the index
};

/// Like the next function, it reads through read_part, and so survives the truncation of a shared file.
FrameStart peek_frame(const SharedBytes& file);

/// As much of `file` as read_frame needs. The result may be in `buffer`.
ByteSpan frame_bytes(const SharedBytes& file, Bytes& buffer);

/// Returns the number of bytes written. Throws Error, having written nothing, if `index` is beyond the limit.
uint64_t write_frame(FrameKind kind, std::string_view index, const ByteSink& sink);

struct Frame {
  uint64_t version = 0;
  std::string_view index;  ///< the JSON, within the file
};

/// `file` has one of the magics. Throws Error for an unknown version, and for damage.
Frame read_frame(ByteSpan file, const std::string& name);

}  // namespace leapp
