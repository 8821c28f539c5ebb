#include "code/ptx_rewrite.h"

#include <doctest/doctest.h>

#include "base/child.h"
#include "base/file.h"
#include "code/ptx.h"

namespace leapp {
namespace {

constexpr const char* kText = R"(.version 7.0
.target sm_75
.address_size 64
.global .u32 unused = 1;
.global .u32 pointee = 2;
.global .u64 table[1] = {pointee};
.visible .entry other() { .reg .b32 %r1; ld.global.u32 %r1, [unused]; ret; }
.visible .entry k(.param .u64 out, .param .align 8 .b8 s[24], .param .f32 gain) {
  .reg .pred %p1; .reg .b16 %rs1; .reg .b32 %r<6>; .reg .f32 %f1; .reg .b64 %rd<4>;
  ld.param.u64 %rd1, [out];
  ld.param.v2.u32 {%r1, %r2}, [s+8];
  ld.param.s32 %rd2, [s+16];
  ld.param.u8 %rs1, [s+20];
  ld.param.f32 %f1, [gain];
  setp.eq.u32 %p1, %r1, 0;
  @%p1 ld.param.u32 %r3, [s];
  mov.u32 %r4, %ntid.x;
  mov.u32 %r5, %nctaid.y;
  ld.global.nc.u64 %rd3, [table];
  st.global.v4.u32 [%rd1], {%r2, %r3, %r4, %r5};
  ret;
})";

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

void check_compiles(const std::string& text) {
  const TemporaryFolder folder;
  write_file(folder.path() / "a.ptx", bytes_of(text));
  const ChildResult result = run_tool(
      {LEAPP_NVCC, "-cubin", "-arch=sm_90", folder.path() / "a.ptx", "-o", folder.path() / "a.cubin"},
      std::chrono::minutes{1});
  CHECK_MESSAGE(result.succeeded(), result.errors);
}

TEST_CASE("each unit's version is lowered to what the driver knows, and is never raised") {
  const auto text = [](const std::string& first, const std::string& second) {
    return "// .version 9.0\n.version " + first + " .target sm_75" + '\0' + ".version " + second +
           " .target sm_80";
  };
  for (const auto& [driver, version] : {std::pair{12040, "8.4"},
                                        {12050, "8.5"},
                                        {12060, "8.5"},
                                        {12080, "8.7"},
                                        {12090, "8.8"},
                                        {13000, "9.0"},
                                        {13050, "9.0"}}) {
    CHECK(lower_ptx_version(text("7.8", "9.0"), driver) == text("7.8", version));
  }
}

TEST_CASE("a kernel alone keeps only the variables that it leads to") {
  const std::string text = isolate(kText, {"k"});
  CHECK(read_ptx(text).kernels.size() == 1);
  CHECK((has(text, "pointee = 2") && has(text, "table[1]") && !has(text, "unused")));
  CHECK(has(remove_other_entries(kText, {"k"}), "unused = 1"));
  CHECK((variables_apart_from(kText, {"k"}) == std::set<std::string>{"unused"}));
  CHECK(variables_apart_from(kText, {"k", "unused"}).empty());
  check_compiles(text);
}

TEST_CASE("integers that a kernel always loads are found, and floats are not") {
  CHECK((find_integer_fields(kText, "k") ==
         std::set<ParameterField>{{0, 0, 8}, {1, 8, 4}, {1, 12, 4}, {1, 16, 4}, {1, 20, 1}}));
}

TEST_CASE("constants take the place of parameters and of the launch's shape") {
  const LaunchConstants constants{
      {3, 5, 1}, {64, 2, 1}, {{{1, 12, 4}, 7}, {{1, 16, 4}, 0xFFFFFFFE}, {{1, 20, 1}, 200}}};
  const std::string text = specialise_ptx(isolate(kText, {"k"}), "k", constants);
  for (const char* part : {"[s+8]; cvt.u32.u32 %r2, 7U;", "cvt.s32.s32 %rd2, -2;", "cvt.u8.u8 %rs1, 200U;",
                           "%r4, 64;", "%r5, 5;", ".maxntid 64, 2, 1"})
    CHECK_MESSAGE(has(text, part), part);
  CHECK_FALSE(has(text, "cvt.u32.u32 %r1"));
  check_compiles(text);
}

TEST_CASE("a kernel is made to wait first, and loads nothing that could be moved ahead of that") {
  const std::string text = add_ptx_waits(kText, {"k"});
  CHECK(has(text, "gain) { griddepcontrol.wait; griddepcontrol.launch_dependents;"));
  CHECK((has(text, "other() { .reg") && has(text, "ld.global.u64 %rd3")));
  CHECK(read_ptx_needs(text).target() == "sm_90");
  check_compiles(text);
  CHECK((can_add_ptx_waits(kText) && !can_add_ptx_waits(".version 6.0 .target sm_52")));
  CHECK(has(add_ptx_waits(".version 9.0 .target sm_120a", {}), ".version 9.0 .target sm_120a"));
}

TEST_CASE("only a product and a sum that name no rounding may be fused") {
  CHECK(may_fuse_floats("mul.ftz.f32 a, b, c; sub.f32 d, a, e;"));
  CHECK_FALSE(may_fuse_floats("mul.rn.f32 a, b, c; add.f32 d, a, e;"));
  CHECK_FALSE(may_fuse_floats("mul.f32 a, b, c; atom.global.add.f32 d, [p], a; add.s32 i, i, 1;"));
}

}  // namespace
}  // namespace leapp
