#include "code/cubin_sections.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace leapp {
namespace {

// NVIDIA's section types, counted from SHT_LOPROC.
enum : uint8_t {
  kInfo = 0x00,
  kCalls = 0x01,
  kPrototypeList = 0x02,
  kGlobal = 0x07,
  kGlobalInit = 0x08,
  kLocal = 0x09,
  kShared = 0x0a,
  kRelocationActions = 0x0b,
  kReservedShared = 0x15,
  kMercuryCode = 0x16,
  kFirstConstantBank = 0x64,
  kLastConstantBank = 0x7e,
  kMercuryRelocations = 0x82,
  kMercuryInfo = 0x83,
  kMercuryConstants = 0x84,
  kMercurySymbols = 0x85,
  kCompatibility = 0x86,
  kMercuryCalls = 0x8a,
  kMercuryPrototypes = 0x8b,
};

std::optional<SectionKind> kind_by_name(std::string_view name) {
  constexpr std::string_view kMercury = ".nv.merc";
  if (name.starts_with(kMercury)) name.remove_prefix(kMercury.size());
  if (name == ".debug_frame") return SectionKind::kFrames;
  if (name == ".debug_line" || name == ".nv_debug_line_sass") return SectionKind::kLines;
  if (name == ".debug_str" || name.starts_with(".nv_debug_ptx_txt")) return SectionKind::kPlain;
  return std::nullopt;
}

std::optional<SectionKind> kind_of(const ElfSection& section) {
  using enum SectionKind;
  static const std::map<uint32_t, SectionKind> by_type = {{SHT_NULL, kPlain},
                                                          {SHT_NOBITS, kPlain},
                                                          {SHT_NOTE, kPlain},
                                                          {SHT_STRTAB, kStrings},
                                                          {SHT_SYMTAB, kSymbols},
                                                          {SHT_SYMTAB_SHNDX, kSymbolSections},
                                                          {SHT_REL, kRelocations},
                                                          {SHT_RELA, kRelocations},
                                                          {SHT_LOPROC + kInfo, kAttributes},
                                                          {SHT_LOPROC + kCalls, kCallGraph},
                                                          {SHT_LOPROC + kPrototypeList, kPrototypes},
                                                          {SHT_LOPROC + kGlobal, kPlain},
                                                          {SHT_LOPROC + kGlobalInit, kPlain},
                                                          {SHT_LOPROC + kLocal, kPlain},
                                                          {SHT_LOPROC + kShared, kPlain},
                                                          {SHT_LOPROC + kRelocationActions, kPlain},
                                                          {SHT_LOPROC + kReservedShared, kPlain},
                                                          {SHT_LOPROC + kMercuryCode, kCapsule},
                                                          {SHT_LOPROC + kMercuryRelocations, kRelocations},
                                                          {SHT_LOPROC + kMercuryInfo, kAttributes},
                                                          {SHT_LOPROC + kMercuryConstants, kPlain},
                                                          {SHT_LOPROC + kMercurySymbols, kSymbols},
                                                          {SHT_LOPROC + kCompatibility, kPlain},
                                                          {SHT_LOPROC + kMercuryCalls, kCallGraph},
                                                          {SHT_LOPROC + kMercuryPrototypes, kPrototypes}};
  if (section.type == SHT_PROGBITS) {
    if ((section.flags & SHF_EXECINSTR) != 0) return kCode;
    return (section.flags & SHF_ALLOC) != 0 ? kPlain : kind_by_name(section.name);
  }
  if (section.type >= SHT_LOPROC + kFirstConstantBank && section.type <= SHT_LOPROC + kLastConstantBank) {
    return kPlain;
  }
  const auto found = by_type.find(section.type);
  return found == by_type.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace

bool takes_room(uint32_t type) {
  constexpr std::array<uint32_t, 5> kEmpty = {SHT_NULL, SHT_NOBITS, SHT_LOPROC + kGlobal, SHT_LOPROC + kLocal,
                                              SHT_LOPROC + kShared};
  return std::ranges::count(kEmpty, type) == 0;
}

CubinSections::CubinSections(const ElfImage& image) : image_(image) {
  const std::vector<ElfSection>& sections = image.sections();
  uint64_t table_bytes = 0;
  for (uint32_t index = 0; index < sections.size(); ++index) {
    const ElfSection& section = sections[index];
    const std::optional<SectionKind> found = kind_of(section);
    if (!found) reject_cubin(formatted("it has a section '{}' of type {:#x}", section.name, section.type));
    if (section.link >= sections.size()) reject_cubin("a section is linked to a missing one");
    kinds_.push_back(*found);
    // Only plain sections share their bytes. Tables that did could make a small image slow to read.
    if (*found != SectionKind::kPlain) table_bytes += image.contents(section).size();
    if (table_bytes > image.bytes().size()) reject_cubin("its tables overlap");
    if (*found != SectionKind::kSymbols) continue;
    if (tables_.size() == 2) reject_cubin("it has more than two symbol tables");
    tables_[index] = image.symbols_in(section);
    if (main_table_ == 0 && section.type == SHT_SYMTAB) main_table_ = index;
  }
  if (main_table_ == 0) reject_cubin("it has no symbol table");
  for (uint32_t index = 0; index < sections.size(); ++index) {
    owners_.push_back(find_owner(index));
    // The driver may go by names, so those must agree with the numbers: `.nv.info.f` belongs to `.text.f`.
    const std::string_view code = sections[owners_.back()].name;
    if (!sections[index].name.ends_with(code.substr(std::min(code.find('.', 1), code.size())))) {
      reject_cubin("a section is not named after the function that it belongs to");
    }
  }
}

// The longest chain of `info` fields leads from relocations through a constant bank and a capsule to the
// code.
uint32_t CubinSections::find_owner(uint32_t section) const {
  constexpr int kLongestChain = 4;
  for (int step = 0; step < kLongestChain; ++step) {
    const ElfSection& current = image_.sections()[section];
    if (section == 0 || kinds_[section] == SectionKind::kCode) return section;
    if (kinds_[section] == SectionKind::kSymbols) return 0;
    if (current.type == SHT_NOTE && current.info == kNoSection) return 0;
    uint32_t next = current.info;
    if (kinds_[section] == SectionKind::kCapsule) {
      const ByteSpan capsule = image_.contents(current);
      next = capsule.size() < sizeof(next) ? 0 : load<uint32_t>(capsule, 0);
      if (next == 0 || next >= kinds_.size() || !current.name.ends_with(image_.sections()[next].name) ||
          kinds_[next] != SectionKind::kCode) {
        reject_cubin("a Mercury capsule does not begin with the number of its function's section");
      }
    }
    if (next >= kinds_.size()) reject_cubin("a section belongs to a missing one");
    section = next;
  }
  reject_cubin("its sections belong to one another in a circle");
}

uint32_t CubinSections::table_of(uint32_t section) const {
  const uint32_t link = image_.sections()[section].link;
  if (tables_.contains(link)) return link;
  // cuBLAS merges cubins with a tool that leaves some links empty, and some pointing anywhere.
  if (tables_.size() > 1) reject_cubin("a section that names symbols is not linked to their table");
  return main_table_;
}

const ElfSymbol& CubinSections::symbol(uint32_t section, uint64_t number) const {
  const std::vector<ElfSymbol>& table = tables_.at(table_of(section));
  if (number >= table.size()) reject_cubin(formatted("a section names the missing symbol {}", number));
  return table[number];
}

std::vector<Elf64_Rela> CubinSections::relocations(uint32_t section) const {
  const ByteSpan bytes = image_.contents(image_.sections()[section]);
  const size_t stride = image_.sections()[section].type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
  if (bytes.size() % stride != 0) reject_cubin("a relocation is cut short");
  std::vector<Elf64_Rela> entries(bytes.size() / stride);
  for (size_t index = 0; index < entries.size(); ++index) {
    std::memcpy(&entries[index], &bytes[index * stride], stride);
  }
  return entries;
}

// The call graph is four lists of pairs, each opened by a marker: caller and callee; a function whose address
// is taken and its prototype; a caller and the prototype that it calls through; a function and one whose
// address it takes.
std::vector<CallEntry> CubinSections::calls(uint32_t section) const {
  using enum CallEntry::Second;
  constexpr std::array kMeanings = {kSymbol, kPrototype, kPrototype, kSymbol};
  constexpr uint32_t kAddressTaken = 1;
  constexpr uint32_t kCallsThrough = 2;
  const ByteSpan bytes = image_.contents(image_.sections()[section]);
  const bool graph = kinds_[section] == SectionKind::kCallGraph;
  if (bytes.size() % 8 != 0) reject_cubin("its call graph is cut short");
  uint32_t list = graph ? kMeanings.size() : kCallsThrough;
  std::vector<CallEntry> entries;
  for (size_t offset = 0; offset < bytes.size(); offset += 8) {
    CallEntry entry{.function = load<uint32_t>(bytes, offset), .second = load<uint32_t>(bytes, offset + 4)};
    const bool marker = graph && entry.function == 0;
    if (marker) list = ~entry.second;
    if (list >= kMeanings.size()) reject_cubin("its call graph has a list of an unknown kind");
    if (!marker) {
      entry.meaning = kMeanings.at(list);
      entry.address_taken = list == kAddressTaken;
    }
    entries.push_back(entry);
  }
  return entries;
}

std::multimap<uint32_t, uint32_t> CubinSections::references() const {
  std::multimap<uint32_t, uint32_t> edges;
  for (uint32_t index = 0; index < kinds_.size(); ++index) {
    const auto owner_of = [&](uint64_t number) { return owners_[symbol(index, number).section]; };
    if (kinds_[index] == SectionKind::kRelocations) {
      const SectionKind patched = kinds_[image_.sections()[index].info];
      if (patched == SectionKind::kFrames || patched == SectionKind::kLines) continue;
      for (const Elf64_Rela& entry : relocations(index)) {
        edges.emplace(owners_[index], owner_of(ELF64_R_SYM(entry.r_info)));
      }
    } else if (kinds_[index] == SectionKind::kCallGraph) {
      for (const CallEntry& entry : calls(index)) {
        if (entry.address_taken) edges.emplace(0, owner_of(entry.function));
        if (entry.meaning != CallEntry::Second::kSymbol) continue;
        edges.emplace(owner_of(entry.function), owner_of(entry.second));
      }
    }
  }
  return edges;
}

std::vector<bool> CubinSections::needed_by(const std::set<std::string>& kernels) const {
  std::vector<uint32_t> pending{0};
  for (const ElfSymbol& each : tables_.at(main_table_)) {
    if (each.kernel && kernels.contains(std::string{each.name})) pending.push_back(owners_[each.section]);
  }
  const std::multimap<uint32_t, uint32_t> edges = references();
  std::set<uint32_t> reached;
  while (!pending.empty()) {
    const uint32_t owner = pending.back();
    pending.pop_back();
    if (!reached.insert(owner).second) continue;
    for (auto [edge, end] = edges.equal_range(owner); edge != end; ++edge) pending.push_back(edge->second);
  }
  std::vector<bool> needed;
  needed.reserve(owners_.size());
  for (const uint32_t owner : owners_) needed.push_back(reached.contains(owner));
  return needed;
}

}  // namespace leapp
