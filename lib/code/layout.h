#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "code/elf_image.h"
#include "program/kernel.h"

namespace leapp {

/// What a module's constant banks hold. It refers to the cubin's bytes.
struct ModuleLayout {
  explicit ModuleLayout(ByteSpan cubin);

  ElfImage image;
  std::set<std::string> immutable;         ///< the variables that no effect needs to name
  std::vector<uint32_t> constants;         ///< the symbols of the `__constant__` variables, in bank 3
  std::map<uint64_t, uint32_t> addresses;  ///< by offset in bank 4, the symbol whose address is there
};

/// Where in bank 0 one kernel finds its parameters.
struct ParameterLayout {
  uint32_t base = 0;
  uint32_t size_bytes = 0;
  std::vector<ByteRange> parameters;  ///< sorted; offsets are from `base`
};

/// Reads the kernel's `.nv.info` section. Throws Error if that is missing or malformed.
ParameterLayout read_parameter_layout(const ElfImage& image, const std::string& kernel);

}  // namespace leapp
