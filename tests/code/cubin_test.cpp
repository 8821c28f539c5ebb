#include "code/cubin.h"

#include <doctest/doctest.h>
#include <elf.h>

#include <algorithm>
#include <map>

#include "code/corpus.h"
#include "code/elf_image.h"
#include "support/problem.h"

namespace leapp {
namespace {

template <typename T, typename Edit>
void edit_at(Bytes& image, size_t offset, Edit edit) {
  auto value = load<T>(image, offset);
  edit(value);
  store(std::span{image}, offset, value);
}

size_t header_offset(const Bytes& cubin, std::string_view section) {
  const ElfImage image{cubin};
  return load<Elf64_Ehdr>(cubin, 0).e_shoff +
         (image.find_section(section) - image.sections().data()) * sizeof(Elf64_Shdr);
}

std::map<std::string, CubinVariable> variables_of(const Bytes& cubin) {
  std::map<std::string, CubinVariable> variables;
  for (const CubinVariable& variable : read_cubin(cubin).variables) variables[variable.symbol] = variable;
  return variables;
}

TEST_CASE("a cubin gives its architecture, its kernels and its variables") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const Bytes cubin = corpus_cubin("pointers", architecture);
    const CubinContents contents = read_cubin(cubin);
    CHECK(contents.architecture == architecture);
    CHECK(contents.kernels.contains("calls"));
    CHECK(contents.kernels.contains("_Z9file_onlyPf"));
    CHECK(std::ranges::none_of(contents.kernels,
                               [](const std::string& name) { return name.starts_with('$'); }));

    std::map<std::string, uint64_t> changing;
    for (const CubinVariable& variable : contents.variables) {
      if (!variable.immutable) changing[variable.symbol] = variable.size_bytes;
    }
    CHECK(changing == std::map<std::string, uint64_t>{{"_ZN3own4flagE", 1},
                                                      {"constant_target", 8},
                                                      {"counter", 4},
                                                      {"device_target", 8},
                                                      {"history", 32},
                                                      {"offset", 4},
                                                      {"scale", 16}});
  }
}

TEST_CASE("literals, maths tables and tag objects are immutable") {
  CHECK(variables_of(corpus_cubin("stores", 90)).at("$str").immutable);
  const auto variables = variables_of(corpus_cubin("pointers", 90));
  CHECK(variables.at("__cudart_i2opi_d").immutable);
  const auto tag = std::ranges::find_if(
      variables, [](const auto& variable) { return variable.first.ends_with("8in_placeE"); });
  REQUIRE(tag != variables.end());
  CHECK(tag->second.immutable);
}

TEST_CASE("the architecture is found where CUDA 12 put it") {
  Bytes cubin = corpus_cubin("stores", 90);
  edit_at<Elf64_Ehdr>(cubin, 0, [](Elf64_Ehdr& header) {
    header.e_ident[EI_ABIVERSION] = 7;
    header.e_flags = 0x500d5a;  // sm_90a, from PTX for sm_80
  });
  CHECK(read_cubin(cubin).architecture == 90);
}

TEST_CASE("section numbers may be too large for their usual fields") {
  const Bytes plain = corpus_cubin("stores", 90);
  const auto header = load<Elf64_Ehdr>(plain, 0);
  const auto table = load<Elf64_Shdr>(plain, header_offset(plain, ".symtab"));
  Bytes cubin = plain;
  edit_at<Elf64_Shdr>(cubin, header.e_shoff, [&](Elf64_Shdr& first) {
    first.sh_size = header.e_shnum;
    first.sh_link = header.e_shstrndx;
  });
  edit_at<Elf64_Ehdr>(cubin, 0, [](Elf64_Ehdr& edited) {
    edited.e_shnum = 0;
    edited.e_shstrndx = SHN_XINDEX;
  });
  // The symbols' section numbers move to a table at the end, which takes over a header that is not needed.
  const size_t count = table.sh_size / sizeof(Elf64_Sym);
  cubin.resize(plain.size() + 4 * count);
  for (size_t index = 0; index < count; ++index) {
    edit_at<Elf64_Sym>(cubin, table.sh_offset + index * sizeof(Elf64_Sym), [&](Elf64_Sym& symbol) {
      store<uint32_t>(cubin, plain.size() + 4 * index, std::exchange(symbol.st_shndx, SHN_XINDEX));
    });
  }
  edit_at<Elf64_Shdr>(cubin, header_offset(plain, ".debug_frame"), [&](Elf64_Shdr& section) {
    section.sh_type = SHT_SYMTAB_SHNDX;
    section.sh_link = (header_offset(plain, ".symtab") - header.e_shoff) / sizeof(Elf64_Shdr);
    section.sh_offset = plain.size();
    section.sh_size = 4 * count;
  });
  CHECK(read_cubin(cubin).kernels == read_cubin(plain).kernels);
  CHECK(variables_of(cubin).contains("$str"));
}

TEST_CASE("blanking zeroes the code of the other kernels, and nothing else") {
  for (const uint32_t architecture : kArchitectures) {
    const Bytes cubin = corpus_cubin("pointers", architecture);
    const std::set<std::string> keep{"calls", "sine"};
    const ElfImage image{cubin};
    Bytes expected = cubin;
    for (const std::string& kernel : read_cubin(cubin).kernels) {
      const ElfSection* code = image.find_section(".text." + kernel);
      if (!keep.contains(kernel)) std::memset(&expected[code->offset], 0, code->size_bytes);
    }
    const Bytes blanked = blank_other_kernels(cubin, keep);
    CHECK((blanked != cubin));
    CHECK((blanked == expected));
    CHECK((blank_other_kernels(blanked, {"sine"}) == blank_other_kernels(cubin, {"sine"})));
  }
}

TEST_CASE("blanking does not wipe the tables that a kernel's section claims") {
  Bytes cubin = corpus_cubin("stores", 90);
  const auto table = load<Elf64_Shdr>(cubin, header_offset(cubin, ".symtab"));
  Elf64_Shdr claim = table;
  std::string fault = "overlaps one of its tables";
  SUBCASE("the symbols") {}
  SUBCASE("everything") {
    claim = {.sh_offset = 0, .sh_size = cubin.size()};
    fault = "sections overlap";
  }
  edit_at<Elf64_Shdr>(cubin, header_offset(cubin, ".text.add"), [&](Elf64_Shdr& code) {
    code.sh_offset = claim.sh_offset;
    code.sh_size = claim.sh_size;
  });
  check_fails(ExitCode::kBadInput, fault, [&] { blank_other_kernels(cubin, {}); });
}

TEST_CASE("symbols cannot multiply one long name") {
  Bytes cubin = corpus_cubin("stores", 90);
  const size_t end = cubin.size();
  const size_t names = header_offset(cubin, ".strtab");
  const size_t symbols = header_offset(cubin, ".symtab");
  constexpr size_t kPartBytes = 10'000 * sizeof(Elf64_Sym);
  cubin.resize(end + kPartBytes - 1, std::byte{'a'});
  cubin.resize(end + 2 * kPartBytes);
  for (const size_t header : {names, symbols}) {
    edit_at<Elf64_Shdr>(cubin, header, [&](Elf64_Shdr& section) {
      section.sh_offset = header == names ? end : end + kPartBytes;
      section.sh_size = kPartBytes;
    });
  }
  check_fails(ExitCode::kBadInput, "16 times its size", [&] { read_cubin(cubin); });
}

TEST_CASE("a malformed cubin is refused with its fault") {
  Bytes cubin = corpus_cubin("stores", 90);
  const size_t symbols = load<Elf64_Shdr>(cubin, header_offset(cubin, ".symtab")).sh_offset;
  std::string fault;
  SUBCASE("empty") {
    cubin.clear();
    fault = "not an ELF image";
  }
  SUBCASE("cut in the header") {
    cubin.resize(20);
    fault = "the header";
  }
  SUBCASE("cut in half") {
    cubin.resize(cubin.size() / 2);
    fault = "the section table";
  }
  SUBCASE("host code") {
    edit_at<Elf64_Ehdr>(cubin, 0, [](Elf64_Ehdr& header) { header.e_machine = EM_X86_64; });
    fault = "CUDA code";
  }
  SUBCASE("a huge section") {
    edit_at<Elf64_Shdr>(cubin, header_offset(cubin, ".text.add"),
                        [](Elf64_Shdr& code) { code.sh_size = ~0ULL; });
    fault = "a section";
  }
  SUBCASE("a name out of range") {
    edit_at<Elf64_Sym>(cubin, symbols, [](Elf64_Sym& symbol) { symbol.st_name = ~0U; });
    fault = "string table";
  }
  SUBCASE("a symbol in no section") {
    edit_at<Elf64_Sym>(cubin, symbols, [](Elf64_Sym& symbol) { symbol.st_shndx = 9999; });
    fault = "missing section";
  }
  check_fails(ExitCode::kBadInput, fault, [&] { read_cubin(cubin); });
  check_fails(ExitCode::kBadInput, fault, [&] { blank_other_kernels(cubin, {}); });
}

}  // namespace
}  // namespace leapp
