#include "container/frame.h"

#include <array>

#include "base/shared_file.h"
#include "base/text.h"

namespace leapp {
namespace {

/// In the order of FrameKind. No ONNX file starts with `L`, which protobuf reads as the end of a group.
constexpr std::array<std::string_view, 3> kMagics{"LEAPPTRC", "LEAPPBND", "LEAPPERR"};

struct FrameHeader {
  std::array<char, 8> magic{};
  uint64_t version = kFormatVersion;
  uint64_t index_bytes = 0;
  Digest checksum;
};
static_assert(sizeof(FrameHeader) == kFrameHeaderBytes);

}  // namespace

Problem damaged_file(const std::string& name, std::string cause) {
  return {.summary = "cannot read " + name,
          .cause = std::move(cause),
          .remedy = "copy the file again, or make it again with leapp trace or leapp export-onnx"};
}

std::optional<FrameKind> frame_kind(ByteSpan file) {
  for (size_t kind = 0; kind < kMagics.size(); ++kind) {
    if (text_of(file).starts_with(kMagics[kind])) return static_cast<FrameKind>(kind);
  }
  return std::nullopt;
}

FrameStart peek_frame(const SharedBytes& file) {
  Bytes buffer;
  const ByteSpan start = read_start(file, kFrameHeaderBytes, buffer);
  if (start.size() < kFrameHeaderBytes) return {.kind = frame_kind(start)};
  const auto header = load<FrameHeader>(start, 0);
  return {frame_kind(start), header.version, header.index_bytes, header.checksum};
}

ByteSpan frame_bytes(const SharedBytes& file, Bytes& buffer) {
  const uint64_t index_bytes = peek_frame(file).index_bytes;
  const ByteSpan frame =
      read_start(file, kFrameHeaderBytes + (index_bytes <= kMaxIndexBytes ? index_bytes : 0), buffer);
  require_unchanged(file);
  return frame;
}

uint64_t write_frame(FrameKind kind, std::string_view index, const ByteSink& sink) {
  if (index.size() > kMaxIndexBytes) {
    throw Error{{.summary = "cannot write the program",
                 .cause = formatted("its index takes {}, and the limit is {}", size_text(index.size()),
                                    size_text(kMaxIndexBytes)),
                 .remedy = "mark a smaller region, or keep fewer calls"}};
  }
  FrameHeader header{.index_bytes = index.size(), .checksum = digest_of(bytes_of(index))};
  kMagics.at(static_cast<size_t>(kind)).copy(header.magic.data(), header.magic.size());
  sink(std::as_bytes(std::span{&header, 1}));
  sink(bytes_of(index));
  return sizeof header + index.size();
}

Frame read_frame(ByteSpan file, const std::string& name) {
  if (file.size() < kFrameHeaderBytes) throw Error{damaged_file(name, "it is cut short, within its header")};
  const auto header = load<FrameHeader>(file, 0);
  if (header.version == 0 || header.version > kFormatVersion) {
    throw Error{{.summary = "cannot read " + name,
                 .cause = formatted("it has format version {}; this build reads versions 1 to {}",
                                    header.version, kFormatVersion),
                 .remedy = "upgrade leapp, or trace the program again with this build"}};
  }
  if (header.index_bytes > kMaxIndexBytes) {
    throw Error{damaged_file(name, formatted("it declares an index of {}, and the limit is {}",
                                             size_text(header.index_bytes), size_text(kMaxIndexBytes)))};
  }
  if (!fits(sizeof header, header.index_bytes, file.size())) {
    throw Error{damaged_file(name, "it is cut short, within its index")};
  }
  const ByteSpan index = file.subspan(sizeof header, header.index_bytes);
  if (digest_of(index) != header.checksum) {
    throw Error{damaged_file(name, "it is damaged: its index does not match its checksum")};
  }
  return {header.version, text_of(index)};
}

}  // namespace leapp
