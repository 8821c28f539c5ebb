#include "code/entry_wait.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "code/attributes.h"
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
bool is_relocated(const ElfImage& image, const ElfSection& text, uint64_t padding) {
  return std::ranges::any_of(image.relocations_of(text), [&](const ElfRelocation& relocation) {
    return relocation.offset < kBytes || relocation.offset >= padding;
  });
}

/// The offset in the cubin of the byte that tells the driver whether the kernel has a PREEXIT instruction.
/// ptxas 13.5 gives every kernel that attribute. ptxas 13.0 gives it to none, not even to one with a PREEXIT.
std::optional<uint64_t> find_start_next_flag(const ElfImage& image, std::string_view kernel) {
  constexpr uint8_t kPreExitUsed = 0x6d;  // EIATTR_PREEXIT_USED
  constexpr uint64_t kValueOffset = 2;
  const ElfSection* section = image.find_section(".nv.info." + std::string{kernel});
  if (section == nullptr) return std::nullopt;
  for (const Attribute& attribute : read_attributes(image.contents(*section))) {
    if (attribute.number == kPreExitUsed && attribute.value.empty())
      return static_cast<uint64_t>(attribute.record.data() - image.bytes().data()) + kValueOffset;
  }
  return std::nullopt;
}

/// Where one kernel is changed.
struct Patch {
  uint64_t code = 0;     ///< the offset of the kernel's code in the cubin
  uint64_t padding = 0;  ///< the offset of the padding within that code
  std::optional<uint64_t> start_next_flag;
};

}  // namespace

std::set<std::string> add_entry_waits(Bytes& cubin, const std::set<std::string>& kernels) {
  std::set<std::string> changed;
  std::vector<Patch> patches;
  const ElfImage image{cubin};
  if (image.architecture() != kArchitecture) return changed;
  for (const ElfSymbol& symbol : image.symbols()) {
    if (!symbol.kernel || symbol.value != 0 || !kernels.contains(std::string{symbol.name})) continue;
    const ElfSection& text = image.sections()[symbol.section];
    const std::optional<uint64_t> padding = find_padding(image.contents(text));
    if (!padding || is_relocated(image, text, *padding)) continue;
    if (changed.emplace(symbol.name).second)
      patches.push_back({text.offset, *padding, find_start_next_flag(image, symbol.name)});
  }
  for (const auto& [code, padding, start_next_flag] : patches) {
    const std::array<Instruction, kAddedInstructions> added{
        kWait, kStartNext, load<Instruction>(cubin, code),
        jump(padding + (kAddedInstructions - 1) * kBytes, kBytes)};
    store(cubin, code + padding, added);
    store(cubin, code, jump(0, padding));
    if (start_next_flag) store(cubin, *start_next_flag, uint8_t{1});
  }
  return changed;
}

}  // namespace leapp
