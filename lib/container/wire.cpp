#include "container/wire.h"

#include <algorithm>

#include "base/shared_file.h"
#include "container/frame.h"

namespace leapp {
namespace {

enum WireType : uint64_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

Error malformed(const std::string& name) {
  return Error{damaged_file(name, "it is damaged, or is not an ONNX model")};
}

}  // namespace

ByteSpan WireReader::take(uint64_t size_bytes) {
  if (size_bytes > rest_.size()) {
    throw Error{damaged_file(name_, "it is cut short or damaged: an ONNX field runs past its end")};
  }
  const ByteSpan taken = rest_.first(size_bytes);
  rest_ = rest_.subspan(size_bytes);
  return taken;
}

uint64_t WireReader::varint() {
  constexpr size_t kLongest = 10;
  ByteSpan bytes = rest_.first(std::min(kLongest, rest_.size()));
  if (file_ != nullptr) bytes = read_part(*file_, bytes, buffer_);
  uint64_t value = 0;
  for (size_t index = 0; index < kLongest; ++index) {
    take(1);
    const auto byte = std::to_integer<uint64_t>(bytes[index]);
    value |= (byte & 0x7F) << (7 * index);
    if (byte < 0x80) return value;
  }
  throw malformed(name_);
}

std::optional<WireField> WireReader::next() {
  if (rest_.empty()) return std::nullopt;
  const uint64_t tag = varint();
  WireField field{.number = tag >> 3};
  if (field.number == 0) throw malformed(name_);
  switch (tag & 7) {
    case kVarint: field.integer = varint(); break;
    case kFixed64: take(8); break;
    case kDelimited: field.bytes = take(varint()); break;
    case kFixed32: take(4); break;
    default: throw malformed(name_);
  }
  return field;
}

}  // namespace leapp
