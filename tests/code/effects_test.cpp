// The corpus, compiled for each architecture and taken through the real nvdisasm.

#include "code/effects.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "code/analysed_corpus.h"

namespace leapp {
namespace {

using Expected = std::map<std::string, std::string>;

/// Every kernel of the corpus, by name.
const std::map<std::string, Effects>& corpus_effects(uint32_t architecture) {
  static std::map<uint32_t, std::map<std::string, Effects>> known;
  std::map<std::string, Effects>& effects = known[architecture];
  if (!effects.empty()) return effects;
  Table<ModuleId, Module> modules;
  Table<KernelId, Kernel> kernels;
  for (const char* source : {"stores", "pointers", "features", "large_banks"}) {
    const Bytes cubin = corpus_cubin(source, architecture);
    const ModuleId module = modules.add({.cubin = Blob{cubin}});
    for (const std::string& symbol : read_cubin(cubin).kernels)
      kernels.add({.module = module, .symbol = symbol});
  }
  analyse_kernels(modules, kernels, nvdisasm_or_skip());
  for (const Kernel& kernel : kernels) effects[kernel.symbol] = kernel.effects;
  return effects;
}

void check_effects(const Expected& expected, uint32_t first_architecture = 0) {
  for (const uint32_t architecture : kArchitectures) {
    if (architecture < first_architecture) continue;
    for (const auto& [kernel, description] : expected) {
      INFO(formatted("{} for sm_{}", std::string{kernel}, architecture));
      CHECK(described(corpus_effects(architecture).at(kernel)) == description);
    }
  }
}

TEST_CASE("what the GPU changes by itself is read as a variable") {
  check_effects({{"stamps_time", "writes 0; reads %clock"},
                 {"stamps_global_time", "writes 0; reads %clock"},
                 {"stamps_place", "writes 0; reads %clock"}});
}

TEST_CASE("a store counts however seldom it is taken, and a load does not") {
  check_effects({{"add", "writes 0; reads 8 16"},
                 {"clamp_in_place", "writes 0; reads 0"},
                 {"raise_flag", "writes 0; reads 8"},
                 {"unrolled", "writes 0; reads 8 16"},
                 {"wide_copy", "writes 0; reads 8"},
                 {"multiplies_tiles", "writes 0; reads 8 16"},
                 {"switches", "writes 0 8 16; reads 0 24"},
                 {"divides", "writes 0; reads 8 16"},
                 {"checks_and_prints", "writes 0; reads 8"}});
}

TEST_CASE("an index is not a pointer") {
  check_effects({{"scatter", "writes 0; reads 8 16"},
                 {"scatter_bytes", "writes 0; reads 8"},
                 {"scatter_long", "writes 0 16; reads 8"},
                 {"scatter_long_bytes", "writes 0 *8; reads 8"},  // either of the two could be the base
                 {"gather", "writes 0; reads 8 16"},
                 {"strided", "writes 0"},
                 {"offset_by_alignment", "writes 0; reads 8"},
                 {"address_as_data", "writes 0"},
                 {"builds_table", "writes 0"}});
}

TEST_CASE("a pointer is followed through arithmetic, choices, memory and calls") {
  check_effects({{"selected", "writes 0 8; reads 16"},
                 {"swapped", "writes 0 8; reads 0 8"},
                 {"begin_end", "writes 0"},
                 {"aligned_up", "writes 0"},
                 {"aligned_by_shifts", "writes 0"},
                 {"aligned_by_division", "writes 0 8 16"},
                 {"spilled", "writes 0 8; reads 16"},
                 {"spilled_apart", "writes 0; reads 8"},
                 {"through_shared", "writes 0; reads 8"},
                 {"shuffled", "writes 0; reads 8"},
                 {"calls", "writes 0 8; reads 16"},
                 {"shared_or_global", "writes 0; reads 8"}});
}

TEST_CASE("a parameter that is chosen at run time may be any of them") {
  check_effects({{"indexed_parameters", "writes 0 8 16 24; reads 0"},
                 {"indexed_backwards", "writes 0 8 16 24"},
                 {"parameter_by_address", "writes 0 8 16 *16; reads 0 8 16 *16"}});
}

TEST_CASE("a struct on the stack may be passed by address") {
  for (const uint32_t architecture : kArchitectures) {
    // Where the compiler uses a generic address, the members cannot be told apart.
    const std::set<std::string> sound{"writes 0 *16; reads 8 16 *16", "writes 0 8 *16; reads 0 8 16 *16"};
    const std::string found = described(corpus_effects(architecture).at("passes_struct"));
    CHECK_MESSAGE(sound.contains(found), found);
  }
}

TEST_CASE("a pointer loaded from memory makes an indirect root") {
  check_effects({{"pointer_table", "writes *0; reads 0 8"},
                 {"descriptor", "writes 0; reads 8 *8"},
                 {"packed_table", "writes *0; reads 0"},
                 {"table_through_shared", "writes *0; reads 0"},
                 {"linked_list", "writes 0 *0; reads 0 *0"},
                 {"stores_then_follows", "writes 0 8 *0; reads 0"}});
  check_effects({{"copies_async", "writes *0; reads 0"}}, 80);
}

TEST_CASE("module variables are roots") {
  check_effects({{"counts_calls", "writes 0 counter; reads counter history"},
                 {"remembers", "writes history; reads 0"},
                 {"scales", "writes 0; reads 0 scale"},
                 {"constant_by_address", "writes 0; reads 8 constant_target offset scale"},
                 {"follows_constant", "writes *constant_target; reads constant_target offset"},
                 {"follows_variable", "writes *device_target; reads device_target"},
                 {"sine", "writes 0; reads 0"}});
}

TEST_CASE("an atomic reads and writes, and a sum of floats is flagged in every form") {
  check_effects({{"counts", "writes 0; reads 0 8"},
                 {"sums", "writes 0; reads 0 8; adds floats"},
                 {"sums_halves", "writes 0; reads 0 8; adds floats"},
                 {"sums_in_shared", "writes 0; reads 8; adds floats"},
                 {"sums_by_swapping", "writes 0; reads 0 8; adds floats"}});
}

TEST_CASE("only a loop that waits on global memory polls") {
  check_effects({{"waits", "writes 0; reads 8; polls"},
                 {"waits_atomically", "writes 0 8; reads 8; polls"},
                 {"draws_tickets", "writes 0 8; reads 8"},
                 {"locks", "writes 0 8; reads 0 8; polls"},
                 {"waits_through_shared", "writes 0 8; reads 8; polls"},
                 {"waits_by_vote", "writes 0; reads 8; polls"},
                 {"last_block_finishes", "writes 0 8; reads 0 8"},
                 {"reads_volatile", "writes 0; reads 8"}});
}

TEST_CASE("bulk and tensor copies are accesses") {
  check_effects({{"copies_bulk", "writes 0; reads 8"},
                 {"sums_bulk", "writes 0; reads 0; adds floats"},
                 {"stores_tensor_by_pointer", "writes *0; reads 0"},
                 {"sums_tensor", "writes *0; reads 0 *0; adds floats"}},
                90);
}

TEST_CASE("every word of a tensor map among the parameters is a root") {
  // On sm_90, padding comes first: it is the place in the constant bank that must be aligned.
  for (const auto& [architecture, start] : {std::pair{90U, 112U}, std::pair{120U, 0U}}) {
    Effects expected{.unknown_because = "", .loaded = {{start, 256}}};
    for (uint32_t word = start; word < start + 128; word += 8) {
      expected.writes.direct.words.insert(word);
      expected.reads.direct.words.insert(word + 128);
    }
    CHECK((corpus_effects(architecture).at("copies_tensor") == expected));
  }
}

TEST_CASE("what replay cannot reproduce is named") {
  check_effects({{"samples_texture", "unsupported: texture objects"},
                 {"writes_surface", "unsupported: surface objects"},
                 {"calls_pointer", "unsupported: device function pointers"},
                 {"allocates", "unsupported: device malloc"}});
}

TEST_CASE("code for textures is harmless in a program that has none") {
  check_effects({{"may_sample_texture", "unsupported: texture objects"}});
  for (const uint32_t architecture : kArchitectures) {
    const auto kernels = analyse_corpus("features", architecture, Textures::kNone);
    CHECK(described(kernels.at("may_sample_texture").effects) == "writes 0; reads 8");
    CHECK(described(kernels.at("writes_surface").effects) == "unsupported: surface objects");
  }
}

TEST_CASE("the upper half of a constant bank is followed like the lower") {
  check_effects({{"reads_far_constant", "writes 0; reads far_scale"},
                 {"follows_far_constant", "writes *far_target; reads far_target"},
                 {"writes_last_parameter", "writes 32752"}});
}

TEST_CASE("what cannot be followed is unknown") {
  check_effects({{"recurses", "unknown: it is recursive"}});
  for (const uint32_t architecture : kArchitectures) {
    CHECK(corpus_effects(architecture)
              .at("fixed_address")
              .unknown_because.ends_with("no parameter or variable"));
  }
}

TEST_CASE("only the parameter bytes that the code names are loaded") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const auto& effects = corpus_effects(architecture);
    CHECK((effects.at("add").loaded == std::vector<ByteRange>{{0, 28}}));
    CHECK((effects.at("unused_parameters").loaded == std::vector<ByteRange>{{0, 8}, {18, 2}}));
    CHECK((effects.at("strided").loaded == std::vector<ByteRange>{{0, 8}, {12, 4}, {20, 4}}));
    CHECK((effects.at("indexed_parameters").loaded == std::vector<ByteRange>{{0, 32}}));
  }
}

TEST_CASE("a kernel has the same effects once the others are blanked") {
  const Blob cubin{blank_other_kernels(corpus_cubin("pointers", 90), {"calls"})};
  Table<KernelId, Kernel> kernels{{.symbol = "calls"}};
  analyse_kernels({{.cubin = cubin}}, kernels, nvdisasm_or_skip());
  CHECK((kernels.front().effects == corpus_effects(90).at("calls")));
}

}  // namespace
}  // namespace leapp
