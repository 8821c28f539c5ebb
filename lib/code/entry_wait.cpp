#include "code/entry_wait.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "code/elf_image.h"

namespace leapp {
namespace {

/// Each architecture has encodings of its own.
constexpr uint32_t kArchitecture = 90;

/// The top of `high` holds the instruction's stalls and barriers.
struct Instruction {
  uint64_t low;
  uint64_t high;

  bool operator==(const Instruction&) const = default;
};

constexpr uint64_t kBytes = sizeof(Instruction);
constexpr uint64_t kLoadStackPointer = 0x00000a00ff017b82;                 // LDC R1, c[0x0][0x28]
constexpr Instruction kWait{0x782e, 0x000fe20000000000};                   // ACQBULK
constexpr Instruction kStartNext{0x782d, 0x000fe20000000000};              // PREEXIT
constexpr Instruction kPadding{0x7918, 0x000fc00000000000};                // NOP
constexpr Instruction kEndOfCode{0xfffffffc00fc7947, 0x000fc0000383ffff};  // a jump to itself

constexpr size_t kAddedInstructions = 4;

/// BRA counts 4-byte words from the next instruction. Its low 8 bits lie apart from the other 48.
Instruction jump(uint64_t from, uint64_t to) {
  const int64_t words = static_cast<int64_t>(to - from - kBytes) / 4;
  const auto upper = static_cast<uint64_t>(words >> 8);
  return {0x7947 | (static_cast<uint64_t>(words) & 0xFF) << 16 | upper << 34,
          0x000fea0003800000 | (upper >> 30 & 0x3FFFF)};
}

/// Where the padding starts, if the code begins as expected and leaves enough of it.
std::optional<uint64_t> find_padding(ByteSpan code) {
  if (code.empty() || code.size() % kBytes != 0 || load<uint64_t>(code, 0) != kLoadStackPointer) return {};
  uint64_t start = code.size();
  while (load<Instruction>(code, start - kBytes) == kPadding) start -= kBytes;
  const bool fits = code.size() - start >= kAddedInstructions * kBytes;
  return fits && load<Instruction>(code, start - kBytes) == kEndOfCode ? std::optional{start} : std::nullopt;
}

/// Whether the loader writes to the first instruction or to the padding.
bool is_relocated(const ElfImage& image, uint32_t text, uint64_t padding) {
  return std::ranges::any_of(image.sections(), [&](const ElfSection& table) {
    if ((table.type != SHT_REL && table.type != SHT_RELA) || table.info != text) return false;
    return std::ranges::any_of(image.relocations_of(table), [&](const ElfRelocation& relocation) {
      return relocation.offset < kBytes || relocation.offset >= padding;
    });
  });
}

}  // namespace

std::set<std::string> add_entry_waits(Bytes& cubin, const std::set<std::string>& kernels) {
  std::set<std::string> changed;
  std::vector<std::pair<uint64_t, uint64_t>> places;  // of a kernel's code, and of its padding within that
  const ElfImage image{cubin};
  if (image.architecture() != kArchitecture) return changed;
  for (const ElfSymbol& symbol : image.symbols()) {
    if (!symbol.kernel || symbol.value != 0 || !kernels.contains(std::string{symbol.name})) continue;
    const ElfSection& text = image.sections()[symbol.section];
    const std::optional<uint64_t> padding = find_padding(image.contents(text));
    if (!padding || is_relocated(image, symbol.section, *padding)) continue;
    if (changed.emplace(symbol.name).second) places.emplace_back(text.offset, *padding);
  }
  for (const auto& [code, padding] : places) {
    const std::array<Instruction, kAddedInstructions> added{
        kWait, kStartNext, load<Instruction>(cubin, code),
        jump(padding + (kAddedInstructions - 1) * kBytes, kBytes)};
    store(cubin, code + padding, added);
    store(cubin, code, jump(0, padding));
  }
  return changed;
}

}  // namespace leapp
