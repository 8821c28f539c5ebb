// Listings written by hand, for the orders of instructions that a compiler cannot be made to produce.

#include "code/dataflow.h"

#include <doctest/doctest.h>

#include "code/corpus.h"

namespace leapp {
namespace {

/// The effects of code for sm_90 whose R2, R4 and R6 start with its three pointer parameters.
std::string effects_of(std::vector<std::string> lines) {
  static const Bytes cubin = corpus_cubin("pointers", 90);
  static const ModuleLayout module{cubin};
  lines.insert(lines.begin(), {"LDC R1, c[0x0][0x28]", "LDC.64 R2, c[0x0][0x210]", "LDC.64 R4, c[0x0][0x218]",
                               "LDC.64 R6, c[0x0][0x220]"});
  std::string text;
  int address = 0;
  for (const std::string& line : lines) {
    text += line.ends_with(':') ? line + "\n" : formatted("/*{:04x}*/ {} ;\n", 16 * address++, line);
  }
  return described(analyse_listing(
      text, module, {.base = 0x210, .size_bytes = 24, .parameters = {{0, 8}, {8, 8}, {16, 8}}}));
}

bool is_unknown(const std::string& description, const std::string& words) {
  return description.starts_with("unknown: ") && description.find(words) != std::string::npos;
}

TEST_CASE("a register has a value for each side of a predicate") {
  CHECK(effects_of({"@P0 MOV R3, R5", "@P0 STG.E [R2.64], RZ", "@!P0 LDG.E R0, [R2.64]", "EXIT"}) ==
        "writes 8; reads 0");
  CHECK(effects_of({"@P0 MOV R3, R5", "@P1 STG.E [R2.64], RZ", "EXIT"}) == "writes 0 8");
  CHECK(effects_of({"@P0 MOV R3, R5", "@P1 MOV R3, R7", "@P0 STG.E [R2.64], RZ", "EXIT"}) == "writes 0 8 16");
}

TEST_CASE("a special register that leapp does not know is not taken for harmless") {
  CHECK(effects_of({"S2R R0, SR_HWTASKID", "EXIT"}) ==
        "unsupported: values of the special register SR_HWTASKID");
  CHECK(effects_of({"LDC R0, c[0x0][0x1f0]", "EXIT"}) == "reads %clock");
}

TEST_CASE("the grid's number is found at a computed offset, and in code that cannot be followed") {
  const std::string refused = "unsupported: values of the special register %gridid";
  CHECK(effects_of({"MOV R0, 0x30", "LDC.64 R8, c[0x0][R0]", "EXIT"}) == refused);
  CHECK(effects_of({"NEWOP R0", "EXIT", "LDC R0, c[0x0][0x34]"}) == refused);
}

TEST_CASE("the sides merge when the predicate changes") {
  for (const char* change :
       {"ISETP.NE.AND P0, PT, R0, RZ, PT", "IADD3 R0, P0, R0, R0, RZ", "R2P PR, R0, 0x1", "VOTE.ANY P0, P1",
        "SHFL.UP P0, R0, R0, 0x1, RZ", "PLOP3.LUT P1, P0, PT, PT, PT, 0x8, 0x0"}) {
    CAPTURE(change);
    CHECK(effects_of({"@P0 MOV R3, R5", change, "@P0 STG.E [R2.64], RZ", "EXIT"}) == "writes 0 8");
  }
}

TEST_CASE("a branch settles its guard, unless something else can decide it") {
  CHECK(effects_of({"@P0 MOV R3, R5", "@P0 EXIT", "STG.E [R2.64], RZ", "EXIT"}) == "writes 0");
  CHECK(effects_of({"@P0 MOV R3, R5", "@P0 EXIT P1", "STG.E [R2.64], RZ", "EXIT"}) == "writes 0 8");
  CHECK(effects_of({"@P0 MOV R3, R5", "@P0 BRA.U.ANY `(.L_1)", "EXIT", ".L_1:", "STG.E [R2.64], RZ",
                    "EXIT"}) == "writes 0 8");
}

TEST_CASE("the two sides outlive a branch on their predicate") {
  const auto with_arm = [](const std::string& line) {
    return effects_of({"@P0 MOV R3, R5", "@P0 BRA `(.L_1)", line, ".L_1:", "@P0 STG.E [R2.64], RZ",
                       "@!P0 LDG.E R0, [R2.64]", "EXIT"});
  };
  CHECK(with_arm("NOP") == "writes 8; reads 0");
  CHECK(with_arm("MOV R3, R7") == "writes 8; reads 16");
  CHECK(with_arm("ISETP.NE.AND P0, PT, R0, RZ, PT") == "writes 0 8; reads 0 8");
}

TEST_CASE("a guard says nothing of other threads") {
  CHECK(effects_of({"@P0 MOV R3, R5", "@P0 SHFL.IDX PT, R7, R3, RZ, 0x1f", "@P0 STG.E [R6.64], RZ",
                    "EXIT"}) == "writes 0 8");
  CHECK(effects_of({"R2UR UR5, R3", "@P0 R2UR UR5, R5", "@!P0 STG.E [UR4], RZ", "EXIT"}) == "writes 0 8");
}

TEST_CASE("a stack slot holds what was last put there, or what an indexed store may have") {
  CHECK(effects_of({"STL.64 [R1], R2", "STL.64 [R1], R4", "LDL.64 R8, [R1]", "STG.E [R8.64], RZ", "EXIT"}) ==
        "writes 8");
  CHECK(effects_of({"STL.64 [R1], R2", "@P0 STL.64 [R1], R4", "LDL.64 R8, [R1]", "STG.E [R8.64], RZ",
                    "EXIT"}) == "writes 0 8");
  CHECK(effects_of({"STL.64 [R1], R2", "STL.64 [R0], R4", "LDL.64 R8, [R1]", "STG.E [R8.64], RZ", "EXIT"}) ==
        "writes 0 8");
}

TEST_CASE("shared memory holds what any thread stores, later in the code too") {
  CHECK(effects_of({"LDS.64 R8, [RZ]", "STG.E [R8.64], RZ", "STS.64 [RZ], R4", "EXIT"}) == "writes 8");
}

TEST_CASE("a return goes to its own caller") {
  const auto with_second_return_address = [](const std::string& address) {
    return effects_of({"MOV R20, 0x60", "CALL.REL.NOINC `(f)", "LDG.E R0, [R2.64]", "MOV R3, R5",
                       "MOV R20, " + address, "CALL.REL.NOINC `(f)", "STG.E [R2.64], RZ", "EXIT",
                       "f:", "RET.REL.NODEC R20 `(kernel)"});
  };
  CHECK(with_second_return_address("0xa0") == "writes 8; reads 0");
  CHECK(is_unknown(with_second_return_address("0x60"), "matches no call"));
}

TEST_CASE("an instruction may hold the address of a variable") {
  CHECK(effects_of({"MOV R2, 32@lo((counter + 0x4))", "MOV R3, 32@hi((counter + 0x4))", "STG.E [R2.64], RZ",
                    "EXIT"}) == "writes counter");
}

TEST_CASE("a wait on the driver's own memory polls, as in a grid-wide barrier") {
  CHECK(
      effects_of({"LDC.64 R8, c[0x0][0x90]", "RED.E.ADD [R8.64], R0", ".L_1:", "LD.E.STRONG.GPU R0, [R8.64]",
                  "ISETP.NE.AND P0, PT, R0, RZ, PT", "@P0 BRA `(.L_1)", "EXIT"})
          .ends_with("polls"));
  CHECK(effects_of({".L_1:", "ATOM.E.ADD.STRONG.GPU P0, RZ, [R2.64], R0", "@P0 BRA `(.L_1)", "EXIT"}) ==
        "writes 0; reads 0");
}

TEST_CASE("whatever is not understood makes the kernel unknown") {
  for (const char* line :
       {"FROB R0, R1", "LEA.64 R2, R4, R6, 0x2", "STG.E.512 [R2.64], R8", "STG [R2], RZ",
        "STG.E [R2.64+R4.64], RZ", "MOV R3, cx[UR4][0x0]", "CCTL.E.RML2 [R2]", "BRX R2 -0x50",
        "@Q0 MOV R0, R1", "IMAD R0", "STG.E", "BRA", "BPT.INT 0x1", "CALL.REL.NOINC P0, `(f)"}) {
    CAPTURE(line);
    CHECK(is_unknown(effects_of({line, "EXIT"}), "does not know"));
  }
  CHECK(is_unknown(effects_of({"LDG.E R0, [R8.64]", "EXIT"}), "no parameter or variable"));
  CHECK(is_unknown(effects_of({"LDC R0, c[0x7][0x0]", "EXIT"}), "bank 7"));
  CHECK(is_unknown(effects_of({"CALL.ABS.NOINC `(helper)", "EXIT"}), "'helper'"));
  CHECK(is_unknown(effects_of({"BRA `(.L_9)"}), "outside its own code"));
  CHECK(is_unknown(effects_of({"NOP"}), "past the end"));
}

TEST_CASE("an unsupported feature is found in a kernel that is otherwise unknown") {
  CHECK(effects_of({"FROB", "CALL.ABS.NOINC `(__cudaCDP2LaunchDeviceV2)", "EXIT"}) ==
        "unsupported: device-side launches");
  CHECK(effects_of({"FROB", "LDG.E.64 R8, [R2.64]", "CALL.ABS.NOINC R8", "EXIT"}) ==
        "unsupported: device function pointers");
}

}  // namespace
}  // namespace leapp
