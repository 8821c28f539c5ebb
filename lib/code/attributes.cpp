#include "code/attributes.h"

#include "code/elf_image.h"

namespace leapp {

std::vector<Attribute> read_attributes(ByteSpan section) {
  constexpr uint8_t kSizedFormat = 4;
  constexpr size_t kHeadBytes = 4;
  std::vector<Attribute> attributes;
  while (section.size() >= kHeadBytes) {
    const size_t size = load<uint8_t>(section, 0) == kSizedFormat ? load<uint16_t>(section, 2) : 0;
    if (!fits(kHeadBytes, size, section.size())) reject_cubin("an attribute of the kernel is cut short");
    attributes.push_back({.number = load<uint8_t>(section, 1),
                          .record = section.first(kHeadBytes + size),
                          .value = section.subspan(kHeadBytes, size)});
    section = section.subspan(kHeadBytes + size);
  }
  return attributes;
}

}  // namespace leapp
