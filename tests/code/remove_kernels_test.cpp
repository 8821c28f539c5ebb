#include "code/remove_kernels.h"

#include <doctest/doctest.h>
#include <elf.h>

#include <algorithm>

#include "base/child.h"
#include "base/digest.h"
#include "code/corpus.h"
#include "code/cubin.h"
#include "code/cubin_sections.h"
#include "code/elf_writer.h"

namespace leapp {
namespace {

using Names = std::set<std::string>;

Bytes with_only(const Bytes& cubin, const Names& keep) {
  const SlimCubin slimmed = remove_other_kernels(cubin, keep);
  CHECK(slimmed.blanked_because == "");
  return slimmed.image;
}

Elf64_Shdr header_of(const Bytes& cubin, size_t section) {
  return load<Elf64_Shdr>(cubin, load<Elf64_Ehdr>(cubin, 0).e_shoff + section * sizeof(Elf64_Shdr));
}

/// A line for each section, symbol and segment. It leaves out file offsets, the order of strings and
/// symbols, and the note that holds the compiler's command line.
std::multiset<std::string> outline(const Bytes& cubin) {
  const ElfImage image{cubin};
  const CubinSections parts{image};
  const std::vector<ElfSection>& sections = image.sections();
  std::multiset<std::string> lines;
  for (uint32_t index = 0; index < sections.size(); ++index) {
    const ElfSection& section = sections[index];
    const bool differs = parts.kind(index) == SectionKind::kStrings ||
                         parts.kind(index) == SectionKind::kSymbols || section.name == ".note.nv.tkinfo";
    lines.insert(formatted("{} {} {} {} {} {}", section.name, section.type, section.flags, section.link,
                           section.info, differs ? "" : to_hex(digest_of(image.contents(section)))));
  }
  for (const auto& [table, symbols] : parts.tables()) {
    for (const ElfSymbol& symbol : symbols) {
      // The compiler's own functions are numbered across the module.
      const std::string_view name = symbol.name.substr(symbol.name.rfind('$') + 1);
      lines.insert(formatted("symbol {} in {} at {}", name, sections[symbol.section].name, symbol.value));
    }
  }
  const auto header = load<Elf64_Ehdr>(cubin, 0);
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = load<Elf64_Phdr>(cubin, header.e_phoff + index * sizeof(Elf64_Phdr));
    const auto starts = [&](const ElfSection& section) {
      return section.offset == segment.p_offset && (section.flags & SHF_ALLOC) != 0;
    };
    CHECK((segment.p_offset == header.e_phoff || std::ranges::any_of(sections, starts)));
    lines.insert(formatted("segment {} {} {}", index, segment.p_flags, segment.p_memsz - segment.p_filesz));
  }
  return lines;
}

std::string differences(const Bytes& left, const Bytes& right) {
  std::vector<std::string> lines;
  std::ranges::set_symmetric_difference(outline(left), outline(right), std::back_inserter(lines));
  return joined(lines, "\n");
}

Bytes linked(const Bytes& relocatable, uint32_t architecture) {
  const TemporaryFolder folder;
  write_file(folder.path() / "in.cubin", relocatable);
  const ChildResult result = run_tool(
      {std::filesystem::path{LEAPP_NVCC}.replace_filename("nvlink"), formatted("-arch=sm_{}", architecture),
       folder.path() / "in.cubin", "-o", folder.path() / "out.cubin"},
      std::chrono::minutes{1});
  REQUIRE_MESSAGE(result.succeeded(), result.errors);
  const SharedBytes file = map_file(folder.path() / "out.cubin");
  return {file.bytes.begin(), file.bytes.end()};
}

Names functions_in(const Bytes& cubin) {
  const ElfImage image{cubin};
  Names names;
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.function && !symbol.name.starts_with("__cuda")) names.emplace(symbol.name);
  }
  return names;
}

TEST_CASE("removing the other kernels leaves what ptxas makes of one alone") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const Bytes slimmed = with_only(corpus_cubin("neighbours", architecture), {"middle"});
    CHECK(differences(slimmed, corpus_cubin("middle", architecture)) == "");
  }
}

TEST_CASE("kernels can be removed in steps, and after they were blanked") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const Bytes cubin = corpus_cubin("pointers", architecture);
    const Bytes slimmed = with_only(cubin, {"sine"});
    CHECK(read_cubin(slimmed).kernels == Names{"sine"});
    CHECK((with_only(with_only(cubin, {"calls", "sine"}), {"sine"}) == slimmed));
    CHECK((with_only(blank_other_kernels(cubin, {"sine"}), {"sine"}) == slimmed));
    CHECK((with_only(cubin, read_cubin(cubin).kernels) == cubin));
  }
}

TEST_CASE("every variable stays, even with no kernel") {
  const Bytes cubin = corpus_cubin("pointers", 90);
  const Bytes slimmed = with_only(cubin, {});
  CHECK(read_cubin(slimmed).kernels.empty());
  CHECK(std::ranges::equal(read_cubin(slimmed).variables, read_cubin(cubin).variables, {},
                           &CubinVariable::symbol, &CubinVariable::symbol));
  const auto addresses = [](const ElfImage& image) {
    std::map<uint64_t, std::string> names;
    for (const ElfRelocation& each : image.relocations_of(*image.find_section(".nv.constant4"))) {
      names[each.offset] = image.symbols()[each.symbol].name;
    }
    return names;
  };
  CHECK(addresses(ElfImage{slimmed}) == addresses(ElfImage{cubin}));
}

TEST_CASE("a function with a section of its own stays only if a kept kernel calls it") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const Bytes cubin = corpus_cubin("relocatable", architecture);
    const Names expected{"for_all", "middle"};
    CHECK(functions_in(with_only(linked(cubin, architecture), {"middle"})) == expected);
    CHECK(functions_in(linked(with_only(cubin, {"middle"}), architecture)) == expected);
    CHECK(functions_in(with_only(cubin, {"last"})) == Names{"for_all", "for_the_last", "last"});
  }
}

TEST_CASE("attributes need not be linked to the only symbol table") {
  Bytes cubin = corpus_cubin("neighbours", 90);
  const ElfImage image{cubin};
  const auto attributes = [](const Bytes& slimmed) {
    const ElfImage result{slimmed};
    return digest_of(result.contents(*result.find_section(".nv.info")));
  };
  const Digest expected = attributes(with_only(cubin, {"middle"}));
  const uint32_t index = image.find_section(".nv.info") - image.sections().data();
  store(cubin,
        load<Elf64_Ehdr>(cubin, 0).e_shoff + index * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_link),
        index);
  CHECK((attributes(with_only(cubin, {"middle"})) == expected));
}

TEST_CASE("an image may have more sections than its header can count") {
  const Bytes cubin = corpus_cubin("neighbours", 90);
  const ElfImage image{cubin};
  std::vector<NewSection> sections;
  for (const ElfSection& section : image.sections()) {
    const ByteSpan contents = image.contents(section);
    sections.push_back({header_of(cubin, sections.size()), {contents.begin(), contents.end()}});
  }
  sections.resize(sections.size() + SHN_LORESERVE, {.header = {.sh_type = SHT_NOBITS}});
  const Bytes large = write_elf(image, sections, image.names_index());
  REQUIRE(load<Elf64_Ehdr>(large, 0).e_shnum == 0);
  const Bytes slimmed = with_only(large, {"middle"});
  const Bytes small = with_only(cubin, {"middle"});
  CHECK(ElfImage{slimmed}.sections().size() == ElfImage{small}.sections().size() + SHN_LORESERVE);
  CHECK((ElfImage{slimmed}.symbols() == ElfImage{small}.symbols()));
}

TEST_CASE("an image with something unknown in it is blanked, for a reason") {
  Bytes cubin = corpus_cubin("neighbours", 120);
  const auto start_of = [&](std::string_view name) { return ElfImage{cubin}.find_section(name)->offset; };
  std::string reason;
  SUBCASE("an attribute") {
    store<uint8_t>(cubin, start_of(".nv.info.middle") + 1, 0xee);
    reason = "it has an attribute numbered 0xee";
  }
  SUBCASE("a list in the call graph") {
    store<int32_t>(cubin, start_of(".nv.callgraph") + 4, -9);
    reason = "its call graph has a list of an unknown kind";
  }
  SUBCASE("a capsule") {
    store<uint32_t>(cubin, start_of(".nv.capmerc.text.middle"), 1);
    reason = "a Mercury capsule does not begin with the number of its function's section";
  }
  SUBCASE("a section that belongs to another kernel") {
    cubin[text_of(cubin).find(".nv.info.middle") + 10] = std::byte{'u'};
    reason = "a section is not named after the function that it belongs to";
  }
  SUBCASE("a line table") {
    store<uint16_t>(cubin, start_of(".debug_line") + 4, 5);
    reason = "its line table is of an unknown version";
  }
  const SlimCubin slimmed = remove_other_kernels(cubin, {"middle"});
  CHECK(slimmed.blanked_because == reason);
  CHECK((slimmed.image == blank_other_kernels(cubin, {"middle"})));
}

}  // namespace
TEST_CASE("an unused variable goes with its entry among the addresses, unless it holds an address") {
  const auto variables = [](const Bytes& cubin) {
    Names names;
    for (const CubinVariable& variable : read_cubin(cubin).variables) names.insert(variable.symbol);
    return names;
  };
  const auto addresses = [](const Bytes& cubin) {
    const ElfImage image{cubin};
    return image.relocations_of(*image.find_section(".nv.constant4")).size();
  };
  const Bytes cubin = corpus_cubin("variables", 90);
  REQUIRE(variables(cubin) == Names{"counter", "pointee", "pointer", "unused"});
  const Bytes slimmed = remove_other_kernels(cubin, {"count"}, {"pointee", "pointer", "unused"}).image;
  CHECK(variables(slimmed) == Names{"counter", "pointee", "pointer"});
  CHECK(addresses(slimmed) == addresses(cubin) - 1);
}

}  // namespace leapp
