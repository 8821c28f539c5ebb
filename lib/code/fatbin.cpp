#include "code/fatbin.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "code/elf_image.h"

namespace leapp {
namespace {

constexpr std::string_view kMagic = "\x50\xed\x55\xba";
constexpr uint64_t kMostUnpackedBytes = uint64_t{1} << 30;

struct Header {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entry_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_bytes;
};

constexpr uint16_t kPtxKind = 1;
constexpr uint16_t kCubinKind = 2;

constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kZstd = 0x8000;
constexpr uint64_t kOneArchitecture = 0x100000;
constexpr uint64_t kOneFamily = 0x200000;

[[noreturn]] void reject(std::string cause) {
  throw Error{{.summary = "cannot read a fat binary", .cause = std::move(cause), .remedy = "build it again"}};
}

char suffix_of(uint64_t flags) {
  if ((flags & kOneArchitecture) != 0) return 'a';
  return (flags & kOneFamily) != 0 ? 'f' : '\0';
}

/// The architecture of the PTX that the cubin was compiled from, or 0. Up to CUDA 12.7 it was in the header.
uint32_t virtual_architecture(const ElfImage& image) {
  constexpr size_t kOffsetInNote = 26;
  for (const std::string_view name : {".note.nv.cuinfo", ".note.nv.cuver"}) {
    const ElfSection* note = image.find_section(name);
    if (note == nullptr || image.contents(*note).size() < kOffsetInNote + 2) continue;
    return load<uint16_t>(image.contents(*note), kOffsetInNote);
  }
  const auto header = load<Elf64_Ehdr>(image.bytes(), 0);
  return (header.e_flags >> 16) & 0xff;
}

}  // namespace

ByteSpan fatbin_at(const void* start) {
  // It stops at the end of a short text.
  if (std::strncmp(static_cast<const char*>(start), kMagic.data(), kMagic.size()) != 0) return {};
  const auto* bytes = static_cast<const std::byte*>(start);
  const auto header = load<Header>({bytes, sizeof(Header)}, 0);
  return {bytes, header.header_bytes + header.entry_bytes};
}

std::vector<FatbinEntry> read_fatbin(ByteSpan fatbin) {
  if (fatbin.size() < sizeof(Header) || !text_of(fatbin).starts_with(kMagic)) reject("it has no header");
  const auto header = load<Header>(fatbin, 0);
  if (!fits(header.header_bytes, header.entry_bytes, fatbin.size())) reject("it is cut short");
  std::vector<FatbinEntry> entries;
  for (ByteSpan rest = fatbin.subspan(header.header_bytes, header.entry_bytes); !rest.empty();) {
    const auto entry = rest.size() < sizeof(EntryHeader) ? EntryHeader{} : load<EntryHeader>(rest, 0);
    const bool compressed = (entry.flags & (kLz4 | kZstd)) != 0;
    if (entry.header_bytes < sizeof(EntryHeader) ||
        !fits(entry.header_bytes, entry.padded_bytes, rest.size()) ||
        (compressed && entry.compressed_bytes > entry.padded_bytes)) {
      reject("an entry is cut short");
    }
    if (entry.kind == kPtxKind || entry.kind == kCubinKind) {
      entries.push_back({.ptx = entry.kind == kPtxKind,
                         .architecture = entry.architecture,
                         .suffix = suffix_of(entry.flags),
                         .flags = entry.flags,
                         .stored = rest.subspan(entry.header_bytes,
                                                compressed ? entry.compressed_bytes : entry.padded_bytes),
                         .size_bytes = compressed ? entry.unpacked_bytes : entry.padded_bytes});
    }
    rest = rest.subspan(entry.header_bytes + entry.padded_bytes);
  }
  return entries;
}

Bytes unpack(const FatbinEntry& entry) {
  if ((entry.flags & (kLz4 | kZstd)) == 0) return {entry.stored.begin(), entry.stored.end()};
  if (std::max(entry.size_bytes, entry.stored.size()) > kMostUnpackedBytes) reject("an entry is too large");
  Bytes bytes(entry.size_bytes);
  const size_t size_bytes =
      (entry.flags & kZstd) != 0
          ? ZSTD_decompress(bytes.data(), bytes.size(), entry.stored.data(), entry.stored.size())
          : LZ4_decompress_safe(reinterpret_cast<const char*>(entry.stored.data()),
                                reinterpret_cast<char*>(bytes.data()), static_cast<int>(entry.stored.size()),
                                static_cast<int>(bytes.size()));
  if (size_bytes != bytes.size()) reject("an entry does not unpack to its size");
  return bytes;
}

std::string ptx_behind(ByteSpan cubin, ByteSpan fatbin) {
  const std::vector<FatbinEntry> entries = read_fatbin(fatbin);
  if (std::ranges::none_of(entries, &FatbinEntry::ptx)) return {};
  const ElfImage image{cubin};
  const uint32_t source = virtual_architecture(image);
  // The driver prefers code for one architecture, then for one family. The cubin does not say which it is.
  char suffix = 0;
  for (const FatbinEntry& entry : entries) {
    const bool rival = entry.architecture == image.architecture() || entry.architecture == source;
    if (rival && entry.suffix != 0 && suffix != 'a') suffix = entry.suffix;
  }
  for (const FatbinEntry& entry : entries) {
    if (!entry.ptx || entry.architecture != source || entry.suffix != suffix) continue;
    const Bytes bytes = unpack(entry);
    return std::string{text_of(bytes).substr(0, text_of(bytes).find('\0'))};
  }
  return {};
}

}  // namespace leapp
