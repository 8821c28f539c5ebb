#include "code/elf_writer.h"

#include <algorithm>
#include <numeric>

#include "code/cubin_sections.h"

namespace leapp {
namespace {

constexpr uint64_t kMostAlignment = 1 << 16;
constexpr uint64_t kMercuryFlag = 0x10000000;

uint64_t aligned(uint64_t offset, const Elf64_Shdr& header) {
  if (header.sh_addralign > kMostAlignment) reject_cubin("a section's alignment is too large");
  return round_up(offset, std::max<uint64_t>(header.sh_addralign, 1));
}

template <typename T>
uint64_t append_table(Bytes& image, const std::vector<T>& entries) {
  const uint64_t offset = round_up(image.size(), 8);
  const ByteSpan bytes = std::as_bytes(std::span{entries});
  image.resize(offset);
  image.insert(image.end(), bytes.begin(), bytes.end());
  return offset;
}

/// Appends the contents to `image`, and returns the headers as they are then.
std::vector<Elf64_Shdr> place(const std::vector<NewSection>& sections, Bytes& image, uint64_t most_bytes) {
  std::vector<uint32_t> order(sections.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, {}, [&](uint32_t index) { return sections[index].header.sh_offset; });
  std::vector<Elf64_Shdr> headers(sections.size());
  uint32_t previous = 0;  // the last with any bytes
  for (const uint32_t index : order) {
    const auto& [old, contents] = sections[index];
    Elf64_Shdr& header = headers[index] = old;
    if (takes_room(old.sh_type)) header.sh_size = contents.size();
    if (!contents.empty() && old.sh_offset == sections[previous].header.sh_offset &&
        contents == sections[previous].contents) {
      header.sh_offset = headers[previous].sh_offset;
      continue;
    }
    header.sh_offset = aligned(image.size(), old);
    if (header.sh_offset > most_bytes) reject_cubin("its sections overlap or are not aligned");
    image.resize(header.sh_offset);
    image.insert(image.end(), contents.begin(), contents.end());
    if (!contents.empty()) previous = index;
  }
  return headers;
}

/// The segment over what is left of its sections. The writable one ends with those that take no room.
Elf64_Phdr shrunk(const Elf64_Phdr& old, const std::vector<NewSection>& sections,
                  const std::vector<Elf64_Shdr>& headers) {
  Elf64_Phdr segment = old;
  segment.p_offset = segment.p_filesz = segment.p_memsz = 0;
  for (size_t index = 1; index < sections.size(); ++index) {
    const Elf64_Shdr& before = sections[index].header;
    const Elf64_Shdr& now = headers[index];
    if ((now.sh_flags & (SHF_ALLOC | kMercuryFlag)) != SHF_ALLOC) continue;
    const bool stored = takes_room(now.sh_type);
    const bool inside = stored ? before.sh_size > 0 && before.sh_offset >= old.p_offset &&
                                     fits(before.sh_offset - old.p_offset, before.sh_size, old.p_filesz)
                               : (old.p_flags & PF_W) != 0;
    if (!inside) continue;
    if (segment.p_offset == 0) segment.p_offset = now.sh_offset;
    if (stored) segment.p_filesz = now.sh_offset + now.sh_size - segment.p_offset;
    segment.p_memsz = stored ? segment.p_filesz : aligned(segment.p_memsz, now) + now.sh_size;
  }
  return segment;
}

std::vector<Elf64_Phdr> segments_at(uint64_t offset, ByteSpan original,
                                    const std::vector<NewSection>& sections,
                                    const std::vector<Elf64_Shdr>& headers) {
  constexpr uint16_t kMostSegments = 64;
  const auto header = load<Elf64_Ehdr>(original, 0);
  if (header.e_phnum == 0) return {};
  if (header.e_phnum > kMostSegments || header.e_phentsize != sizeof(Elf64_Phdr) ||
      !fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), original.size())) {
    reject_cubin("its table of segments is malformed");
  }
  std::vector<Elf64_Phdr> segments;
  std::vector<size_t> of_the_table;
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto old = load<Elf64_Phdr>(original, header.e_phoff + index * sizeof(Elf64_Phdr));
    if (old.p_offset == header.e_phoff) {
      of_the_table.push_back(segments.size());
      segments.push_back(old);
    } else if (const Elf64_Phdr segment = shrunk(old, sections, headers); segment.p_offset != 0) {
      segments.push_back(segment);
    }
  }
  for (const size_t index : of_the_table) {
    segments[index].p_offset = offset;
    segments[index].p_filesz = segments[index].p_memsz = segments.size() * sizeof(Elf64_Phdr);
  }
  return segments;
}

}  // namespace

std::vector<NewSection> sections_of(const ElfImage& image) {
  const uint64_t table = load<Elf64_Ehdr>(image.bytes(), 0).e_shoff;
  std::vector<NewSection> sections(1);
  uint64_t total_bytes = 0;
  for (size_t index = 1; index < image.sections().size(); ++index) {
    const ElfSection& section = image.sections()[index];
    const ByteSpan contents = takes_room(section.type) ? image.contents(section) : ByteSpan{};
    total_bytes += contents.size();
    if (total_bytes > 2 * image.bytes().size()) reject_cubin("its sections overlap");
    sections.push_back({load<Elf64_Shdr>(image.bytes(), table + index * sizeof(Elf64_Shdr)),
                        {contents.begin(), contents.end()}});
  }
  return sections;
}

Bytes write_elf(const ElfImage& original, const std::vector<NewSection>& sections, uint32_t names_index) {
  auto header = load<Elf64_Ehdr>(original.bytes(), 0);
  Bytes image(sizeof(header));
  uint64_t most_bytes = 2 * original.bytes().size();
  for (const auto& [old, contents] : sections)
    most_bytes += contents.size() - std::min(contents.size(), old.sh_size);
  std::vector<Elf64_Shdr> headers = place(sections, image, most_bytes);

  // Numbers that do not fit the header's 16 bits are kept in the null section.
  header.e_shnum = headers.size() < SHN_LORESERVE ? headers.size() : 0;
  header.e_shstrndx = names_index < SHN_LORESERVE ? names_index : SHN_XINDEX;
  if (header.e_shnum == 0) headers[0].sh_size = headers.size();
  if (header.e_shstrndx == SHN_XINDEX) headers[0].sh_link = names_index;
  header.e_shoff = append_table(image, headers);

  const std::vector<Elf64_Phdr> segments = segments_at(image.size(), original.bytes(), sections, headers);
  header.e_phnum = segments.size();
  header.e_phoff = segments.empty() ? 0 : append_table(image, segments);
  store(image, 0, header);
  return image;
}

}  // namespace leapp
