#pragma once

#include <set>

#include "base/file.h"
#include "journal/events.h"

namespace leapp::journal {

/// Appends events to a journal, unbuffered, so that a crash loses at most the record being written.
class Writer {
 public:
  explicit Writer(Descriptor file);

  /// Blobs that the event holds are written before it, each only once in the journal.
  void write(const Event& event);

  /// Writes a blob now, for one whose source will not keep its bytes. Gives a blob that only names it.
  Blob keep(const Blob& blob);

 private:
  void write_header(uint8_t tag, uint64_t size_bytes);
  void append(ByteSpan bytes);

  Descriptor file_;
  std::set<Digest> written_;
};

}  // namespace leapp::journal
