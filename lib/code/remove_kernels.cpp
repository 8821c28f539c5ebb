// Sections, symbols and strings are all named by their place in a table, so removing one renumbers the rest,
// and every such number in the image has to be found. Leaving null entries in their places would spare that,
// but the tables of one PyTorch module alone run to megabytes.

#include "code/remove_kernels.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "code/attributes.h"
#include "code/cubin.h"
#include "code/cubin_sections.h"
#include "code/debug_tables.h"
#include "code/elf_writer.h"

namespace leapp {
namespace {

template <typename T>
void append(Bytes& bytes, const T& value, size_t size = sizeof(T)) {
  const ByteSpan added = std::as_bytes(std::span{&value, 1}).first(size);
  bytes.insert(bytes.end(), added.begin(), added.end());
}

/// How many of the 32-bit words at the start of an attribute's value are symbols.
size_t symbols_in(const Attribute& attribute) {
  constexpr uint8_t kExterns = 0x0f;
  // The parameter bank, the sizes of frames and stacks, the caching mode and the register count.
  constexpr std::array<uint8_t, 7> kOfOneSymbol = {0x0a, 0x11, 0x12, 0x23, 0x26, 0x2f, 0x3b};
  // Parameters, launch bounds, versions, the language, workarounds, statistics and lists of instructions.
  constexpr std::array<uint8_t, 34> kOfNoSymbol = {
      0x05, 0x0c, 0x0d, 0x10, 0x17, 0x1c, 0x1d, 0x1e, 0x25, 0x27, 0x28, 0x29, 0x2d, 0x2e, 0x31, 0x33, 0x34,
      0x36, 0x37, 0x39, 0x3a, 0x3d, 0x3f, 0x40, 0x42, 0x44, 0x45, 0x46, 0x47, 0x4f, 0x55, 0x57, 0x5a, 0x66};
  const size_t words = attribute.value.size() / sizeof(uint32_t);
  if (words == 0 || std::ranges::count(kOfNoSymbol, attribute.number) > 0) return 0;
  if (attribute.number == kExterns) return words;
  if (std::ranges::count(kOfOneSymbol, attribute.number) > 0) return 1;
  reject_cubin(formatted("it has an attribute numbered {:#x}", attribute.number));
}

/// The new places of a table's entries.
class Numbering {
 public:
  void add(bool kept) { kept_before_.push_back(kept_before_.back() + (kept ? 1 : 0)); }

  uint32_t kept_before(uint64_t old) const { return kept_before_[std::min(old, kept_before_.size() - 1)]; }
  bool keeps(uint64_t old) const { return kept_before(old + 1) > kept_before(old); }
  uint32_t operator[](uint64_t old) const {
    if (!keeps(old)) reject_cubin("something that stays refers to a part of an unused kernel");
    return kept_before(old);
  }

 private:
  std::vector<uint32_t> kept_before_{0};
};

/// Code finds a variable's address in this constant bank, which has an entry for each, used or not.
constexpr std::string_view kAddressBank = ".nv.constant4";

/// The symbols of those `unused` variables that only the bank of addresses refers to, and that hold no
/// address. An image with a second symbol table keeps all its variables.
std::set<uint64_t> removable_variables(const ElfImage& image, const CubinSections& parts,
                                       const std::set<std::string>& unused) {
  if (unused.empty() || parts.tables().size() != 1) return {};
  const std::vector<ElfSymbol>& symbols = parts.tables().begin()->second;
  std::set<uint64_t> named;
  std::set<std::pair<uint32_t, uint64_t>> patched;  // sections, and offsets in those
  for (uint32_t index = 0; index < image.sections().size(); ++index) {
    if (parts.kind(index) != SectionKind::kRelocations) continue;
    const uint32_t target = image.sections()[index].info;
    if (image.sections()[target].name == kAddressBank) continue;
    for (const Elf64_Rela& entry : parts.relocations(index)) {
      named.insert(ELF64_R_SYM(entry.r_info));
      patched.emplace(target, entry.r_offset);
    }
  }
  std::set<uint64_t> removable;
  for (uint64_t number = 0; number < symbols.size(); ++number) {
    const ElfSymbol& symbol = symbols[number];
    if (image.is_variable(symbol) && image.sections()[symbol.section].name.starts_with(".nv.global") &&
        unused.contains(std::string{symbol.name}) && !named.contains(number) &&
        patched.lower_bound({symbol.section, symbol.value}) ==
            patched.lower_bound({symbol.section, symbol.value + symbol.size_bytes}))
      removable.insert(number);
  }
  return removable;
}

/// A cubin with line tables holds its PTX, with a zero byte after each line. This empties the lines that
/// declare variables, which may be most of it. Every line keeps its number.
Bytes without_declarations(ByteSpan text) {
  Bytes kept;
  for (const auto each : std::views::split(text, std::byte{0})) {
    const std::string_view line = text_of(ByteSpan{each.begin(), each.end()});
    if (!line.starts_with(".global ") && !line.starts_with(".weak .global "))
      kept.insert(kept.end(), each.begin(), each.end());
    kept.emplace_back();
  }
  if (!kept.empty()) kept.pop_back();
  return kept;
}

class Rewrite {
 public:
  Rewrite(const ElfImage& image, const CubinSections& parts, const std::vector<bool>& needed,
          std::set<uint64_t> removed_variables);

  Bytes run();

 private:
  const Numbering& symbols_for(uint32_t section) const { return symbols_.at(parts_.table_of(section)); }
  bool names_removed(uint32_t section, uint64_t symbol) const {
    return !sections_.keeps(parts_.symbol(section, symbol).section);
  }
  ByteSpan contents(uint32_t section) const { return image_.contents(image_.sections()[section]); }

  uint32_t add_string(uint32_t table, std::string_view text);
  void cut_debug_tables();
  Elf64_Shdr new_header(uint32_t section);
  Bytes new_contents(uint32_t section);
  Bytes new_symbols(uint32_t table);
  Bytes new_symbol_sections(uint32_t section) const;
  Bytes new_relocations(uint32_t section) const;
  Bytes new_attributes(uint32_t section) const;
  Bytes new_calls(uint32_t section);

  struct Strings {
    std::string text{'\0'};
    std::map<std::string_view, uint32_t> offsets{{"", 0}};
  };

  const ElfImage& image_;
  const CubinSections& parts_;
  std::set<uint64_t> removed_variables_;  ///< by their symbols
  Numbering sections_;
  std::map<uint32_t, Numbering> symbols_;  ///< these three by their old section
  std::map<uint32_t, Strings> strings_;
  std::map<uint32_t, Excerpt> excerpts_;
};

Rewrite::Rewrite(const ElfImage& image, const CubinSections& parts, const std::vector<bool>& needed,
                 std::set<uint64_t> removed_variables)
    : image_(image), parts_(parts), removed_variables_(std::move(removed_variables)) {
  for (const bool kept : needed) sections_.add(kept);
  for (const auto& [table, symbols] : parts.tables()) {
    Numbering& numbering = symbols_[table];
    for (size_t number = 0; number < symbols.size(); ++number)
      numbering.add(needed[symbols[number].section] && !removed_variables_.contains(number));
  }
}

uint32_t Rewrite::add_string(uint32_t table, std::string_view text) {
  if (parts_.kind(table) != SectionKind::kStrings) reject_cubin("its names are not in a string table");
  Strings& strings = strings_[table];
  const auto [entry, added] = strings.offsets.emplace(text, strings.text.size());
  if (added) strings.text.append(text).push_back('\0');
  if (strings.text.size() > image_.bytes().size()) reject_cubin("its names overlap");
  return entry->second;
}

void Rewrite::cut_debug_tables() {
  std::map<uint32_t, std::set<uint64_t>> unwanted;
  for (uint32_t index = 0; index < image_.sections().size(); ++index) {
    if (parts_.kind(index) != SectionKind::kRelocations || !sections_.keeps(index)) continue;
    for (const Elf64_Rela& entry : parts_.relocations(index)) {
      if (!names_removed(index, ELF64_R_SYM(entry.r_info))) continue;
      unwanted[image_.sections()[index].info].insert(entry.r_offset);
    }
  }
  // The relocations of any other section have kept what they name.
  for (const auto& [index, offsets] : unwanted) {
    const auto cut = parts_.kind(index) == SectionKind::kFrames ? frames_without : lines_without;
    excerpts_[index] = cut(contents(index), offsets);
  }
}

Bytes Rewrite::new_symbols(uint32_t table) {
  const std::vector<ElfSymbol>& symbols = parts_.tables().at(table);
  Bytes bytes;
  for (size_t index = 0; index < symbols.size(); ++index) {
    const ElfSymbol& symbol = symbols[index];
    if (!symbols_.at(table).keeps(index)) continue;
    auto entry = load<Elf64_Sym>(contents(table), index * sizeof(Elf64_Sym));
    entry.st_name = add_string(image_.sections()[table].link, symbol.name);
    if (entry.st_shndx < SHN_LORESERVE || entry.st_shndx == SHN_XINDEX) {
      entry.st_shndx = sections_[symbol.section] < SHN_LORESERVE ? sections_[symbol.section] : SHN_XINDEX;
    }
    append(bytes, entry);
  }
  return bytes;
}

Bytes Rewrite::new_symbol_sections(uint32_t section) const {
  Bytes bytes;
  const std::vector<ElfSymbol>& symbols = parts_.tables().at(parts_.table_of(section));
  for (size_t index = 0; index < symbols.size(); ++index) {
    const ElfSymbol& symbol = symbols[index];
    if (!symbols_for(section).keeps(index)) continue;
    append<uint32_t>(bytes, sections_[symbol.section] < SHN_LORESERVE ? 0 : sections_[symbol.section]);
  }
  if (bytes.size() > contents(section).size()) reject_cubin("its symbols' section numbers are cut short");
  return bytes;
}

Bytes Rewrite::new_relocations(uint32_t section) const {
  const ElfSection& table = image_.sections()[section];
  const auto cut = excerpts_.find(table.info);
  Bytes bytes;
  for (Elf64_Rela entry : parts_.relocations(section)) {
    const uint64_t symbol = ELF64_R_SYM(entry.r_info);
    if (removed_variables_.contains(symbol)) continue;
    if (cut != excerpts_.end()) {
      const std::optional<uint64_t> offset = cut->second.moved(entry.r_offset);
      if (!offset) continue;
      entry.r_offset = *offset;
      // Before linking, a call frame names its common entry this way.
      if (parts_.symbol(section, symbol).section == table.info) {
        entry.r_addend = static_cast<int64_t>(cut->second.moved(entry.r_addend).value_or(0));
      }
    }
    entry.r_info = ELF64_R_INFO(symbols_for(section)[symbol], ELF64_R_TYPE(entry.r_info));
    append(bytes, entry, table.type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela));
  }
  return bytes;
}

Bytes Rewrite::new_attributes(uint32_t section) const {
  const bool of_module = image_.sections()[section].info == 0;
  Bytes bytes;
  for (const Attribute& attribute : read_attributes(contents(section))) {
    const size_t count = symbols_in(attribute);
    if (of_module && count == 1 && names_removed(section, load<uint32_t>(attribute.value, 0))) continue;
    bytes.insert(bytes.end(), attribute.record.begin(), attribute.record.end());
    const auto value = std::span{bytes}.last(attribute.value.size());
    for (size_t offset = 0; offset < count * sizeof(uint32_t); offset += sizeof(uint32_t)) {
      store(value, offset, symbols_for(section)[load<uint32_t>(value, offset)]);
    }
  }
  return bytes;
}

Bytes Rewrite::new_calls(uint32_t section) {
  const uint32_t names = image_.sections()[parts_.table_of(section)].link;
  Bytes bytes;
  for (CallEntry entry : parts_.calls(section)) {
    if (names_removed(section, entry.function)) continue;
    if (entry.meaning == CallEntry::Second::kSymbol) entry.second = symbols_for(section)[entry.second];
    if (entry.meaning == CallEntry::Second::kPrototype) {
      entry.second = add_string(names, string_in(contents(names), entry.second));
    }
    append(bytes, std::array{symbols_for(section)[entry.function], entry.second});
  }
  return bytes;
}

Bytes Rewrite::new_contents(uint32_t section) {
  if (const auto cut = excerpts_.find(section); cut != excerpts_.end()) return cut->second.bytes();
  if (!takes_room(image_.sections()[section].type)) return {};
  if (!removed_variables_.empty() && image_.sections()[section].name.starts_with(".nv_debug_ptx_txt"))
    return without_declarations(contents(section));
  Bytes bytes;
  switch (parts_.kind(section)) {
    case SectionKind::kSymbols: return new_symbols(section);
    case SectionKind::kSymbolSections: return new_symbol_sections(section);
    case SectionKind::kRelocations: return new_relocations(section);
    case SectionKind::kAttributes: return new_attributes(section);
    case SectionKind::kCallGraph:
    case SectionKind::kPrototypes: return new_calls(section);
    case SectionKind::kStrings: add_string(section, ""); return {};
    default: bytes.assign(contents(section).begin(), contents(section).end());
  }
  if (parts_.kind(section) == SectionKind::kCapsule) store(bytes, 0, sections_[load<uint32_t>(bytes, 0)]);
  return bytes;
}

Elf64_Shdr Rewrite::new_header(uint32_t section) {
  const uint64_t table = load<Elf64_Ehdr>(image_.bytes(), 0).e_shoff;
  auto header = load<Elf64_Shdr>(image_.bytes(), table + section * sizeof(Elf64_Shdr));
  header.sh_name = add_string(image_.names_index(), image_.sections()[section].name);
  header.sh_link = sections_.keeps(header.sh_link) ? sections_[header.sh_link] : 0;  // it may be stale
  const SectionKind kind = parts_.kind(section);
  if (kind == SectionKind::kCode || kind == SectionKind::kCapsule) {
    header.sh_info =
        (header.sh_info & ~kCodeSymbolMask) | symbols_for(section)[header.sh_info & kCodeSymbolMask];
  } else if (kind == SectionKind::kSymbols) {
    header.sh_info = symbols_.at(section).kept_before(header.sh_info);  // where the local symbols end
  } else if (header.sh_info != kNoSection) {
    header.sh_info = sections_[header.sh_info];
  }
  return header;
}

Bytes Rewrite::run() {
  cut_debug_tables();
  std::vector<NewSection> sections(1);
  uint64_t total_bytes = 0;
  for (uint32_t index = 1; index < image_.sections().size(); ++index) {
    if (!sections_.keeps(index)) continue;
    sections.push_back({.header = new_header(index), .contents = new_contents(index)});
    total_bytes += sections.back().contents.size();
    if (total_bytes > 2 * image_.bytes().size()) reject_cubin("its sections overlap");
  }
  for (const auto& [table, strings] : strings_) {
    const ByteSpan text = bytes_of(strings.text);
    sections[sections_[table]].contents.assign(text.begin(), text.end());
  }
  return write_elf(image_, sections, sections_[image_.names_index()]);
}

Bytes rewritten(const ElfImage& image, const std::set<std::string>& keep,
                const std::set<std::string>& unused) {
  const auto is_unwanted = [&](const ElfSymbol& symbol) {
    return symbol.kernel && !keep.contains(std::string{symbol.name});
  };
  if (!unused.empty() || std::ranges::any_of(image.symbols(), is_unwanted)) {
    const CubinSections parts{image};
    const std::vector<bool> needed = parts.needed_by(keep);
    std::set<uint64_t> variables = removable_variables(image, parts, unused);
    if (!variables.empty() || std::ranges::count(needed, false) > 0) {
      Bytes result = Rewrite{image, parts, needed, std::move(variables)}.run();
      const ElfImage readable{result};
      return result;
    }
  }
  return {image.bytes().begin(), image.bytes().end()};
}

}  // namespace

SlimCubin remove_other_kernels(ByteSpan cubin, const std::set<std::string>& keep,
                               const std::set<std::string>& unused) {
  const ElfImage image{cubin};
  try {
    return {.image = rewritten(image, keep, unused)};
  } catch (const Error& unknown) {
    return {.image = blank_other_kernels(cubin, keep), .blanked_because = unknown.problem().cause};
  }
}

}  // namespace leapp
