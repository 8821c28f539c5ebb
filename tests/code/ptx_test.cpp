#include "code/ptx.h"

#include <doctest/doctest.h>

#include "base/file.h"
#include "support/problem.h"

namespace leapp {
namespace {

using namespace std::string_literals;

constexpr const char* kHead =
    "// .version 1.0\n.version 8.7\n.target texmode_unified, sm_80\n.address_size 64\n";

TEST_CASE("PTX says which drivers and GPUs can compile it") {
  const PtxNeeds needs = read_ptx_needs(kHead);
  CHECK(needs.driver_version() == 12080);
  CHECK(needs.reach() == "sm_80 or later");
  CHECK((needs.compiles_for(80) && needs.compiles_for(120) && !needs.compiles_for(75)));

  const PtxNeeds family = read_ptx_needs(kHead + "\0.version 9.1 .target sm_100f"s);
  CHECK(family.driver_version() == 13010);
  CHECK(family.target() == "sm_100f");
  CHECK((family.compiles_for(103) && !family.compiles_for(120)));
  CHECK_FALSE(read_ptx_needs(".version 9.0 .target sm_100a").compiles_for(103));
}

TEST_CASE("a kernel's parameters are measured") {
  const PtxContents contents = read_ptx(kHead + R"(
    .global .align 4 .u32 counter;
    .entry declared(.param .u8 a);
    .func (.param .b32 result) helper(.param .b64 b) { ret; }
    .entry none { ret; }
    .visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 8 .b8 s[56], .param .f16x2 h)
    .maxntid 256, 1, 1 .pragma "nounroll"; { { ret; } })"s);
  CHECK(contents.kernels == std::map<std::string, std::vector<uint32_t>>{{"k", {8, 56, 4}}, {"none", {}}});
  CHECK(contents.other_names.contains("counter"));
}

TEST_CASE("PTX loses the functions that nothing kept names") {
  const std::string kept = kHead + R"(.file 1 "a//b{.cu"
.func deep() { ret; }
.func called() { call deep; /* } */ }
.func in_table() { ret; }
.global .u64 table[1] = {in_table};
.entry child() { ret; }
.visible .entry wanted() { call called; mov.u64 %rd1, child; }  // not other)"s;
  const std::string unused = R"(
.extern .func (.param .b32 r) vprintf(.param .b64 f);
.weak .func only_for_other() { call vprintf; }
	// .globl other
.visible .entry other() { call only_for_other; call called; })";
  CHECK(remove_other_entries(kept + unused + "\n", {"wanted"}) == kept.substr(0, kept.rfind('}') + 1) + "\n");
  CHECK(remove_other_entries(kept + unused, {"wanted", "other"}) == kept + unused);

  const std::string debug = kept + unused + "\n.section .debug_info { .b64 $L__func_begin0 }";
  CHECK(remove_other_entries(debug, {"wanted"}) == debug);
  const std::string unit_only = kept + unused + "\n.section .debug_info { .b32 117 .b32 .debug_line }";
  CHECK(remove_other_entries(unit_only, {"wanted"}).find("only_for_other") == std::string::npos);
}

TEST_CASE("the compiler's own PTX loses its other kernels") {
  const SharedBytes file = map_file(LEAPP_CORPUS_DIR "/neighbours.ptx");
  const std::string text = remove_other_entries(text_of(file.bytes), {"middle"});
  CHECK(read_ptx(text).kernels == std::map<std::string, std::vector<uint32_t>>{{"middle", {8, 4}}});
  CHECK(text.find("for_all") != std::string::npos);
  CHECK(text.find("for_the_last") == std::string::npos);
}

TEST_CASE("text that is not PTX is refused with its fault") {
  const auto refused = [](const std::string& text, const std::string& fault) {
    check_fails(ExitCode::kBadInput, fault, [&] { read_ptx(text); });
  };
  refused("", "empty");
  refused("hello", "version");
  refused(".version 9.0", "no target");
  refused(".version 9.0 .target", "no number");
  refused(kHead + ".entry k( .param"s, "parameters");
  refused(kHead + ".entry k() { \"} /*"s, "inside a function");
}

}  // namespace
}  // namespace leapp
