// NVIDIA does not document these fields. They are where the outputs of ptxas 12.4, 12.9 and 13.0 differ for
// one source and several targets.

#include "code/cubin_needs.h"

#include <elf.h>

#include <algorithm>

#include "code/attributes.h"
#include "code/elf_image.h"

namespace leapp {
namespace {

/// CUDA 12 has a flag in the header for an exact target, and CUDA 13 has an attribute.
bool is_exact(const ElfImage& image) {
  constexpr uint8_t kLastOldAbi = 7;
  constexpr uint32_t kOldFlag = 0x800;
  constexpr uint32_t kFlag = 0x8;
  constexpr uint8_t kAttribute = 9;
  const auto header = load<Elf64_Ehdr>(image.bytes(), 0);
  if ((header.e_flags & (header.e_ident[EI_ABIVERSION] <= kLastOldAbi ? kOldFlag : kFlag)) != 0) return true;
  const ElfSection* section = image.find_section(".nv.compat");
  return section != nullptr &&
         std::ranges::any_of(read_attributes(image.contents(*section)), [](const Attribute& attribute) {
           return attribute.number == kAttribute && attribute.record[2] != std::byte{0};
         });
}

/// 130 for CUDA 13.0. Earlier compilers do not write this note, and give 0.
uint32_t compiler_release(const ElfImage& image) {
  constexpr size_t kOffsetInNote = 28;
  const ElfSection* note = image.find_section(".note.nv.cuinfo");
  if (note == nullptr || image.contents(*note).size() < kOffsetInNote + 2) return 0;
  return load<uint16_t>(image.contents(*note), kOffsetInNote);
}

}  // namespace

CubinNeeds read_cubin_needs(ByteSpan cubin) {
  constexpr uint32_t kFirstMajorRelease = 13;
  const ElfImage image{cubin};
  const uint32_t major = compiler_release(image) / 10;
  return {image.architecture(), is_exact(image), major >= kFirstMajorRelease ? major * 1000 : 0};
}

}  // namespace leapp
