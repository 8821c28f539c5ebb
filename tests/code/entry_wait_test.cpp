// Cubins that the toolkit's compiler does not make are made here by editing one that it does.

#include "code/entry_wait.h"

#include <doctest/doctest.h>
#include <elf.h>

#include "code/attributes.h"
#include "code/corpus.h"
#include "code/elf_image.h"

namespace leapp {
namespace {

/// Points the first relocation table that has an entry at `offset` in the code of the kernel `add`.
Bytes with_relocation_at(int64_t offset) {
  Bytes cubin = corpus_cubin("stores", 90);
  const ElfImage image{cubin};
  const ElfSection* text = image.find_section(".text.add");
  const ElfSection* table = image.find_section(".rela.debug_frame");
  REQUIRE((text != nullptr && table != nullptr));
  const uint64_t at =
      load<Elf64_Ehdr>(cubin, 0).e_shoff + (table - image.sections().data()) * sizeof(Elf64_Shdr);
  auto header = load<Elf64_Shdr>(cubin, at);
  header.sh_info = static_cast<uint32_t>(text - image.sections().data());
  header.sh_size = sizeof(Elf64_Rela);
  store(cubin, at, header);
  store(cubin, table->offset, Elf64_Addr{offset < 0 ? text->size_bytes + offset : offset});
  return cubin;
}

TEST_CASE("a kernel is left alone if the loader writes to its first instruction or to its padding") {
  for (const int64_t offset : {4, -12}) {
    Bytes cubin = with_relocation_at(offset);
    CHECK(add_entry_waits(cubin, {"add"}).empty());
    CHECK((cubin == with_relocation_at(offset)));
  }
  Bytes cubin = with_relocation_at(20);
  const auto second_instruction = [&] {
    const ElfImage image{cubin};
    return load<std::array<uint64_t, 2>>(image.contents(*image.find_section(".text.add")), 16);
  };
  const auto before = second_instruction();
  CHECK(add_entry_waits(cubin, {"add"}).contains("add"));
  CHECK(second_instruction() == before);
}

/// The offset in the cubin of one of the kernel's attributes that has no more than its first four bytes.
uint64_t find_short_attribute(const Bytes& cubin, const std::string& kernel) {
  const ElfImage image{cubin};
  uint64_t found = 0;
  for (const Attribute& attribute :
       read_attributes(image.contents(*image.find_section(".nv.info." + kernel)))) {
    if (attribute.value.empty()) found = attribute.record.data() - cubin.data();
  }
  REQUIRE(found != 0);
  return found;
}

TEST_CASE("a changed kernel says that it lets the next one start, if its cubin has that attribute") {
  // EIATTR_PREEXIT_USED, as ptxas 13.5 writes it for a kernel without and with a PREEXIT instruction.
  constexpr uint32_t kUnused = 0x006d02;
  constexpr uint32_t kUsed = 0x016d02;
  Bytes cubin = corpus_cubin("stores", 90);
  for (const char* kernel : {"add", "gather"}) store(cubin, find_short_attribute(cubin, kernel), kUnused);
  REQUIRE(add_entry_waits(cubin, {"add"}).contains("add"));
  CHECK(load<uint32_t>(cubin, find_short_attribute(cubin, "add")) == kUsed);
  CHECK(load<uint32_t>(cubin, find_short_attribute(cubin, "gather")) == kUnused);
}

}  // namespace
}  // namespace leapp
