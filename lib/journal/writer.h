#pragma once

#include <set>

#include "base/file.h"
#include "journal/events.h"

namespace leapp::journal {

/// Appends events to a journal. Nothing is buffered, so a crash loses at most the record being written. A
/// failure to write throws Error.
class Writer {
 public:
  /// Writes the journal's header to `file`, which must be empty.
  explicit Writer(Descriptor file);

  /// Appends an event. Any blob that the event holds is written first, unless the journal has it already.
  void write(const Event& event);

  /// Appends a count if `position` is empty. Otherwise overwrites the count of the same region that is at
  /// `position`. Returns the position to pass the next time.
  uint64_t write_or_update(const WatchCount& count, std::optional<uint64_t> position);

  /// Writes a blob now, unless the journal has it already. Use this when the blob's bytes are about to
  /// change. The result has the blob's size and digest but no bytes, and serves only to refer to the blob in
  /// later events.
  Blob keep(const Blob& blob);

 private:
  void write_header(uint8_t tag, uint64_t size_bytes);
  void append(ByteSpan bytes);

  Descriptor file_;
  uint64_t size_bytes_ = 0;
  std::set<Digest> written_;  ///< the blobs that the journal has
};

}  // namespace leapp::journal
