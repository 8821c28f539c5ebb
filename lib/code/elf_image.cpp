#include "code/elf_image.h"

#include <elf.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

constexpr uint8_t kEntryPoint = 0x10;  // in st_other
constexpr uint8_t kCudaObject = 13;    // the type of a variable in an image that is not linked yet

// The architecture is the low byte of e_flags up to this ABI version, and the next byte after it.
constexpr uint8_t kLastLowByteAbi = 7;

// Names may share bytes, so without a bound a small image could name gigabytes.
constexpr uint64_t kMostNameBytesPerByte = 16;

ByteSpan slice(ByteSpan image, uint64_t offset, uint64_t size, std::string_view what) {
  if (!fits(offset, size, image.size())) {
    reject_cubin(
        formatted("{} ({} bytes at {}) lies outside its {} bytes", what, size, offset, image.size()));
  }
  return image.subspan(offset, size);
}

}  // namespace

void reject_cubin(std::string cause) {
  throw Error{{.summary = "cannot read a cubin",
               .cause = std::move(cause),
               .remedy = "the file that holds it is damaged; trace the program again"}};
}

ElfImage::ElfImage(ByteSpan image) : image_(image) {
  if (!text_of(image).starts_with(ELFMAG)) reject_cubin("it is not an ELF image");
  const auto header = load<Elf64_Ehdr>(slice(image, 0, sizeof(Elf64_Ehdr), "the header"), 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_CUDA) {
    reject_cubin("it is an ELF image, but not of 64-bit CUDA code");
  }
  architecture_ = (header.e_flags >> (header.e_ident[EI_ABIVERSION] <= kLastLowByteAbi ? 0 : 8)) & 0xff;
  read_sections();
  const auto table = std::ranges::find(sections_, SHT_SYMTAB, &ElfSection::type);
  if (table != sections_.end()) symbols_ = symbols_in(*table);
}

std::string_view string_in(ByteSpan table, uint32_t offset) {
  const std::string_view text = text_of(table);
  const size_t end = text.find('\0', offset);
  if (end == std::string_view::npos) reject_cubin("a name lies outside its string table");
  return text.substr(offset, end - offset);
}

std::string_view ElfImage::name_at(ByteSpan table, uint32_t offset, uint64_t& total_bytes) const {
  const std::string_view name = string_in(table, offset);
  total_bytes += name.size();
  if (total_bytes > kMostNameBytesPerByte * image_.size())
    reject_cubin(formatted("its names add up to more than {} times its size", kMostNameBytesPerByte));
  return name;
}

void ElfImage::read_sections() {
  const auto header = load<Elf64_Ehdr>(image_, 0);
  if (header.e_shoff == 0 || header.e_shentsize != sizeof(Elf64_Shdr))
    reject_cubin("it has no section table");

  // Numbers that do not fit the header's 16 bits are kept in the null section.
  const auto first =
      load<Elf64_Shdr>(slice(image_, header.e_shoff, sizeof(Elf64_Shdr), "the section table"), 0);
  const uint64_t count = header.e_shnum == 0 ? first.sh_size : header.e_shnum;
  names_index_ = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
  if (count > image_.size()) reject_cubin(formatted("it declares {} sections", count));
  if (names_index_ >= count) reject_cubin("it has no table of section names");
  const ByteSpan table = slice(image_, header.e_shoff, count * sizeof(Elf64_Shdr), "the section table");
  const auto names_header = load<Elf64_Shdr>(table, names_index_ * sizeof(Elf64_Shdr));
  const ByteSpan names = slice(image_, names_header.sh_offset, names_header.sh_size, "a string table");

  sections_.resize(count);
  uint64_t name_bytes = 0;
  for (size_t index = 1; index < count; ++index) {
    const auto entry = load<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr));
    sections_[index] = {.name = name_at(names, entry.sh_name, name_bytes),
                        .type = entry.sh_type,
                        .flags = entry.sh_flags,
                        .link = entry.sh_link,
                        .info = entry.sh_info,
                        .offset = entry.sh_offset,
                        .size_bytes = entry.sh_size};
    // Some of NVIDIA's own types take no room in the file, so those are checked only when they are read.
    if (entry.sh_type < SHT_LOOS) contents(sections_[index]);
  }
}

std::vector<ElfSymbol> ElfImage::symbols_in(const ElfSection& table) const {
  if (table.link >= sections_.size()) reject_cubin("it has no table of symbol names");
  const ByteSpan entries = contents(table);
  const ByteSpan names = contents(sections_[table.link]);
  const auto extension = std::ranges::find_if(sections_, [&](const ElfSection& section) {
    return section.type == SHT_SYMTAB_SHNDX && section.link == &table - sections_.data();
  });
  const ByteSpan wide_indices = extension == sections_.end() ? ByteSpan{} : contents(*extension);

  std::vector<ElfSymbol> symbols;
  uint64_t name_bytes = 0;
  for (size_t index = 0; index < entries.size() / sizeof(Elf64_Sym); ++index) {
    const auto entry = load<Elf64_Sym>(entries, index * sizeof(Elf64_Sym));
    uint32_t section = entry.st_shndx >= SHN_LORESERVE ? 0 : entry.st_shndx;
    if (entry.st_shndx == SHN_XINDEX) {
      section = load<uint32_t>(slice(wide_indices, index * 4, 4, "a symbol's section number"), 0);
    }
    if (section >= sections_.size())
      reject_cubin(formatted("a symbol is in the missing section {}", section));
    const int type = ELF64_ST_TYPE(entry.st_info);
    symbols.push_back({.name = name_at(names, entry.st_name, name_bytes),
                       .section = section,
                       .value = entry.st_value,
                       .size_bytes = entry.st_size,
                       .function = type == STT_FUNC,
                       .kernel = type == STT_FUNC && (entry.st_other & kEntryPoint) != 0 && section != 0,
                       .object = type == STT_OBJECT || type == kCudaObject});
  }
  return symbols;
}

const ElfSection* ElfImage::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

ByteSpan ElfImage::contents(const ElfSection& section) const {
  if (section.type == SHT_NOBITS || section.type == SHT_NULL) return {};
  return slice(image_, section.offset, section.size_bytes, "a section");
}

std::vector<ElfRelocation> ElfImage::relocations_of(const ElfSection& section) const {
  std::vector<ElfRelocation> relocations;
  for (const ElfSection& table : sections_) {
    if ((table.type != SHT_REL && table.type != SHT_RELA) || table.info != &section - sections_.data())
      continue;
    const size_t stride = table.type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    const ByteSpan entries = contents(table);
    for (size_t offset = 0; fits(offset, stride, entries.size()); offset += stride) {
      const auto entry = load<Elf64_Rel>(entries, offset);
      const auto symbol = static_cast<uint32_t>(ELF64_R_SYM(entry.r_info));
      if (symbol >= symbols_.size())
        reject_cubin(formatted("a relocation names the missing symbol {}", symbol));
      relocations.push_back({.offset = entry.r_offset, .symbol = symbol});
    }
  }
  return relocations;
}

bool ElfImage::is_variable(const ElfSymbol& symbol) const {
  const std::string_view section = sections_[symbol.section].name;
  return symbol.object && symbol.size_bytes > 0 &&
         (section == ".nv.global" || section == ".nv.global.init" || section == ".nv.constant3");
}

}  // namespace leapp
