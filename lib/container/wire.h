#pragma once

// Enough of protobuf's wire format to find a few fields. The runtime cannot use the library: it is loaded
// into hosts that bring their own copy, and parsing would copy gigabytes of constants.

#include <optional>
#include <string>

#include "base/file.h"

namespace leapp {

struct WireField {
  uint64_t number = 0;
  uint64_t integer = 0;  ///< a varint's value; 0 for any other field
  ByteSpan bytes;        ///< the contents of a string or a message; empty for any other field
};

/// Walks the fields of one message, without descending into them.
class WireReader {
 public:
  /// `name` is the file's, for messages. With the `file` that holds `message`, tags and lengths are fetched
  /// through read_part. Both must outlive the reader.
  WireReader(ByteSpan message, const std::string& name, const SharedBytes* file = nullptr)
      : rest_(message), name_(name), file_(file) {}

  /// Throws Error if the field is malformed or runs past the end of the message.
  std::optional<WireField> next();

 private:
  uint64_t varint();
  ByteSpan take(uint64_t size_bytes);

  ByteSpan rest_;
  const std::string& name_;
  const SharedBytes* file_;
  Bytes buffer_;
};

}  // namespace leapp
