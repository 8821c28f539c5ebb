#pragma once

// Reading a file that another process may rewrite in place, as `cp` does.
//
// Touching a mapping beyond the end of a truncated file raises SIGBUS, which a library cannot handle on
// behalf of its host. Reading the whole file instead would put gigabytes of constants in anonymous memory. So
// the file is mapped, spans of the mapping identify its parts, and `read_part` fetches a part with `pread`.

#include <filesystem>

#include "base/blob.h"
#include "base/error.h"
#include "base/file.h"

namespace leapp {

/// Bytes that an open file should hold are gone or damaged.
class DataLost : public Error {
 public:
  using Error::Error;
};

/// As map_file, but a regular file stays open for the functions below. Those functions accept any other
/// SharedBytes too, and any subspan that has the same owner.
SharedBytes map_shared_file(const std::filesystem::path& path);

/// The contents of `part`, which lies within `file`. The result is either `part` itself or a copy in
/// `buffer`. Throws DataLost if the file has been truncated.
ByteSpan read_part(const SharedBytes& file, ByteSpan part, Bytes& buffer);

/// The same for the first `size_bytes` of the file, or all of a shorter file.
ByteSpan read_start(const SharedBytes& file, uint64_t size_bytes, Bytes& buffer);

/// Passes on all of the file, in bounded memory.
void stream_file(const SharedBytes& file, const ByteSink& sink);

/// Throws DataLost if the file has been written since it was opened. Parts that were read before this check
/// therefore come from one version of the file.
void require_unchanged(const SharedBytes& file);

/// The same bytes where no other process can change them: in memory or, if they are many, in a temporary file
/// that has no name.
SharedBytes private_copy(const SharedBytes& file);

}  // namespace leapp
