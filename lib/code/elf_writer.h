#pragma once

#include <elf.h>

#include <vector>

#include "code/elf_image.h"

namespace leapp {

struct NewSection {
  Elf64_Shdr header{};  ///< final, but for its offset and size, which are still the original's
  Bytes contents;
};

/// The sections of an image as they are, the null one first. Throws Error if they overlap.
std::vector<NewSection> sections_of(const ElfImage& image);

/// An image like `original` that has these sections, the null one first, in the order in which they lay in
/// the file. Sections that shared their bytes still do, and each segment covers what is left of its sections.
/// Throws Error if the original's layout is malformed.
Bytes write_elf(const ElfImage& original, const std::vector<NewSection>& sections, uint32_t names_index);

}  // namespace leapp
