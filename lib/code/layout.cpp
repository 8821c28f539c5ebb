#include "code/layout.h"

#include <algorithm>

#include "code/attributes.h"
#include "code/cubin.h"

namespace leapp {
namespace {

constexpr uint8_t kParameterBank = 0x0a;  // EIATTR_PARAM_CBANK
constexpr uint8_t kParameter = 0x17;      // EIATTR_KPARAM_INFO

}  // namespace

ModuleLayout::ModuleLayout(ByteSpan cubin) : image(cubin) {
  for (const CubinVariable& variable : read_cubin(cubin).variables) {
    if (variable.immutable) immutable.insert(variable.symbol);
  }
  for (uint32_t index = 0; index < image.symbols().size(); ++index) {
    const ElfSymbol& symbol = image.symbols()[index];
    if (image.is_variable(symbol) && image.sections()[symbol.section].name == ".nv.constant3") {
      constants.push_back(index);
    }
  }
  if (const ElfSection* bank = image.find_section(".nv.constant4")) {
    for (const ElfRelocation& relocation : image.relocations_of(*bank)) {
      addresses[relocation.offset] = relocation.symbol;
    }
  }
}

ParameterLayout read_parameter_layout(const ElfImage& image, const std::string& kernel) {
  const ElfSection* section = image.find_section(".nv.info." + kernel);
  if (section == nullptr) reject_cubin("it does not describe the kernel's parameters");
  ParameterLayout layout;
  for (const auto& [number, record, value] : read_attributes(image.contents(*section))) {
    if (number == kParameterBank && value.size() >= 8) {
      layout.base = load<uint16_t>(value, 4);
      layout.size_bytes = load<uint16_t>(value, 6);
    } else if (number == kParameter && value.size() >= 12) {
      layout.parameters.push_back(
          {.offset = load<uint16_t>(value, 6), .size_bytes = load<uint32_t>(value, 8) >> 18});
    }
  }
  std::ranges::sort(layout.parameters);
  // Blocks above 4 KB are described by another attribute. Taking one for a single parameter errs towards
  // more.
  const ByteRange last = layout.parameters.empty() ? ByteRange{} : layout.parameters.back();
  if (last.offset + last.size_bytes != layout.size_bytes) {
    if (layout.size_bytes == 0) reject_cubin("it does not say where the kernel's parameters are");
    layout.parameters = {{.offset = 0, .size_bytes = layout.size_bytes}};
  }
  return layout;
}

}  // namespace leapp
