#include "code/entry_wait.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "code/attributes.h"
#include "code/cubin_sections.h"
#include "code/elf_writer.h"
#include "code/prologue.h"

namespace leapp {
namespace {

using sm90::Instruction;

std::optional<Bytes> waiting_code(const ElfImage& image, const ElfSymbol& kernel) {
  const ElfSection& text = image.sections()[kernel.section];
  const ByteSpan bytes = image.contents(text);
  if (kernel.value != 0 || bytes.empty() || bytes.size() % sizeof(Instruction) != 0) return std::nullopt;
  std::vector<Instruction> code(bytes.size() / sizeof(Instruction));
  std::memcpy(code.data(), bytes.data(), bytes.size());
  std::set<size_t> relocated;
  for (const ElfRelocation& relocation : image.relocations_of(text))
    relocated.insert(relocation.offset / sizeof(Instruction));
  const auto changed = wait_after_prologue(std::move(code), relocated);
  if (!changed) return std::nullopt;
  const ByteSpan result = std::as_bytes(std::span{*changed});
  return Bytes{result.begin(), result.end()};
}

/// Sets the attribute that tells the driver whether a kernel has a PREEXIT instruction. ptxas 13.5 gives
/// every kernel that attribute. ptxas 13.0 gives it to none, not even to one with a PREEXIT.
void say_that_it_starts_next(Bytes& attributes) {
  constexpr uint8_t kPreExitUsed = 0x6d;  // EIATTR_PREEXIT_USED
  constexpr uint64_t kValueOffset = 2;
  for (const Attribute& attribute : read_attributes(attributes)) {
    if (attribute.number == kPreExitUsed && attribute.value.empty())
      store(attributes, attribute.record.data() - attributes.data() + kValueOffset, uint8_t{1});
  }
}

/// The symbol of a kernel covers its whole section, and that of the last function in it reaches to its end.
void extend_symbols(const ElfImage& image, std::vector<NewSection>& sections) {
  const auto table =
      std::ranges::find(image.sections(), SHT_SYMTAB, &ElfSection::type) - image.sections().begin();
  const std::vector<ElfSymbol>& symbols = image.symbols();
  for (size_t index = 0; index < symbols.size(); ++index) {
    const ElfSymbol& symbol = symbols[index];
    if (!symbol.function || symbol.section == 0 ||
        symbol.value + symbol.size_bytes != image.sections()[symbol.section].size_bytes)
      continue;
    store(sections[table].contents, index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_size),
          Elf64_Xword{sections[symbol.section].contents.size() - symbol.value});
  }
}

}  // namespace

std::set<std::string> add_entry_waits(Bytes& cubin, const std::set<std::string>& kernels) {
  std::set<std::string> changed;
  const ElfImage image{cubin};
  if (image.architecture() != sm90::kArchitecture) return changed;
  std::vector<NewSection> sections = sections_of(image);
  std::set<uint32_t> tried;  // by section
  for (const ElfSymbol& symbol : image.symbols()) {
    const std::string name{symbol.name};
    if (!symbol.kernel || !kernels.contains(name) || changed.contains(name) ||
        !tried.insert(symbol.section).second)
      continue;
    std::optional<Bytes> code = waiting_code(image, symbol);
    if (!code) continue;
    changed.insert(name);
    sections[symbol.section].contents = *std::move(code);
    if (const ElfSection* attributes = image.find_section(".nv.info." + name))
      say_that_it_starts_next(sections[attributes - image.sections().data()].contents);
  }
  if (changed.empty()) return changed;
  extend_symbols(image, sections);
  cubin = write_elf(image, sections, image.names_index());
  return changed;
}

}  // namespace leapp
