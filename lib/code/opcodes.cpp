#include "code/opcodes.h"

#include <algorithm>
#include <unordered_map>

namespace leapp {
namespace {

using Kind = Operand::Kind;

struct Family {
  std::string_view opcodes;
  Role role = Role::kUnknown;
  Space space = Space::kGeneric;
};

// Opcodes of sm_70 to sm_120. One for the uniform registers is found without its leading U.
constexpr Family kFamilies[] = {
    {"NOP BSSY BSYNC BREAK WARPSYNC ENDCOLLECTIVE YIELD NANOSLEEP DEPBAR LDGDEPBAR MEMBAR ERRBAR "
     "CGAERRBAR "
     "FENCE WARPGROUP WARPGROUPSET UCGABAR_ARV UCGABAR_WAIT ACQBULK PREEXIT ARRIVES CCTL UCCTL UTMACCTL "
     "UTMAPF "
     "UBLKPF UTMACMDFLUSH PMTRIG",
     Role::kNothing},
    {"BMOV SYNCS ELECT USETMAXREG QSPC LEPC HGMMA IGMMA QGMMA BGMMA", Role::kStatus},
    {"MOV MOV32I R2UR LDC LDCU", Role::kMove},
    {"SHFL MOVM REDUX CREDUX", Role::kShuffle},
    {"IADD IADD3 IADD32I VIADD", Role::kAdd},
    {"IMAD", Role::kMultiplyAdd},
    {"LEA", Role::kShiftAdd},
    {"SHF", Role::kShift},
    {"LOP3 LOP LOP32I", Role::kLogic},
    {"SEL FSEL PRMT IMNMX VIMNMX VIMNMX3 VIADDMNMX IABS SGXT I2I I2IP BREV P2R UP2UR", Role::kSelect},
    {"S2R S2UR CS2R CS2UR", Role::kSpecial},
    {"ISETP FSETP DSETP HSETP2 PLOP3 FCHK R2P UR2UP", Role::kCompare},
    {"VOTE VOTEU", Role::kVote},
    {"FADD FADD32I FFMA FFMA32I DADD DFMA HADD2 HADD2_32I HFMA2 HFMA2_32I", Role::kFloatAdd},
    {"FMUL FMUL32I FMNMX FMNMX3 FSET FSWZADD FRND MUFU DMUL HMUL2 HMUL2_32I HMNMX2 VHMNMX HSET2 F2F F2FP F2I "
     "F2IP "
     "I2F I2FP FLO POPC BMSK IDP VABSDIFF VABSDIFF4 MATCH HMMA IMMA DMMA BMMA QMMA OMMA",
     Role::kOpaque},
    {"BAR B2R", Role::kBarrier},
    {"LD", Role::kLoad, Space::kGeneric},
    {"LDG", Role::kLoad, Space::kGlobal},
    {"LDS LDSM", Role::kLoad, Space::kShared},
    {"LDL", Role::kLoad, Space::kLocal},
    {"ST", Role::kStore, Space::kGeneric},
    {"STG", Role::kStore, Space::kGlobal},
    {"STS STSM STAS", Role::kStore, Space::kShared},
    {"STL", Role::kStore, Space::kLocal},
    {"ATOM RED", Role::kAtomic, Space::kGeneric},
    {"ATOMG REDG", Role::kAtomic, Space::kGlobal},
    {"ATOMS REDAS", Role::kAtomic, Space::kShared},
    {"LDGSTS UBLKCP UBLKRED", Role::kCopy, Space::kGlobal},
    {"UTMALDG", Role::kTensorLoad},
    {"UTMASTG UTMAREDG", Role::kTensorStore},
    {"BRA", Role::kBranch},
    {"BRX BRXU", Role::kJumpTable},
    {"CALL", Role::kCall},
    {"RET", Role::kReturn},
    {"EXIT BPT", Role::kExit},
    {"TEX TEXS TLD TLDS TLD4 TLD4S TMML TXD TXQ", Role::kTexture},
    {"SULD SUST SUATOM SURED SUQUERY", Role::kSurface},
};

// A modifier outside these lists could change the width of an operand, and hide half of an address.
constexpr std::string_view kIntegerModifiers =
    "X HI WIDE SX32 MOV SHL IADD LUT PAND L R W U32 S32 U64 S64 64 128 32 U16 S16 U8 S8 U16x2 S16x2 U8x4 "
    "S8x4 RELU SAT "
    "FTZ AND OR XOR PASS_B F4E B4E RC8 RC16 ECL ECR B1 B2 B3 IL IS";
constexpr std::string_view kAccessWidths = "2 4 8 16 32 64 128 256";

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size(); start += words.back().size() + 1) {
    words.push_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

Family family_of(std::string_view opcode) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Family> families;
    for (const Family& family : kFamilies) {
      for (const std::string_view name : words_of(family.opcodes)) families[name] = family;
    }
    return families;
  }();
  if (const auto found = table.find(opcode); found != table.end()) return found->second;
  const auto general = opcode.starts_with('U') ? table.find(opcode.substr(1)) : table.end();
  const bool arithmetic =
      general != table.end() && general->second.role >= Role::kMove && general->second.role <= Role::kOpaque;
  return arithmetic ? general->second : Family{};
}

bool is_memory(Role role) { return role >= Role::kLoad && role <= Role::kTensorStore; }

size_t count_results(const Instruction& instruction, Role role) {
  const auto& operands = instruction.operands;
  const auto is = [&](size_t index, Kind kind) {
    return index < operands.size() && operands[index].kind == kind;
  };
  if (role == Role::kNothing || role > Role::kAtomic || operands.empty() || instruction.opcode == "BAR")
    return 0;
  if (role == Role::kVote) return operands.size() - 1;
  if (is(0, Kind::kAllPredicates)) return 1;
  size_t count = 0;
  while (count < 2 && is(count, Kind::kPredicate)) ++count;
  if (role == Role::kCompare || !is(count, Kind::kRegister)) return count;
  ++count;
  if (role == Role::kLoad && is(count, Kind::kRegister)) return count + 1;  // the second half of 256 bits
  while (is(count, Kind::kPredicate)) ++count;                              // carries
  return count;
}

int access_size(const Instruction& instruction) {
  const auto has = [&](auto... modifiers) { return (instruction.has(modifiers) || ...); };
  if (has("256")) return 32;
  if (has("128", "4", "F32x4", "F16x8", "BF16x8")) return 16;
  if (has("64", "2", "U64", "S64", "F64", "F32x2", "F16x4", "BF16x4")) return 8;
  if (has("U16", "S16")) return 2;
  return has("U8", "S8") ? 1 : 4;
}

/// A result may be taken for narrower than it is only where it can hold no address, as a matrix product's.
void set_float_widths(const Instruction& instruction, Decoded& decoded) {
  const std::string_view opcode = instruction.opcode.substr(instruction.opcode.starts_with('U') ? 1 : 0);
  const bool doubles = instruction.has("F64");
  const bool longs = instruction.has("S64") || instruction.has("U64");
  bool wide_result = opcode.starts_with('D') || opcode.ends_with("MMA") || doubles;
  bool wide_source = opcode.starts_with('D') || doubles || longs;
  if (opcode == "F2I") wide_result = longs, wide_source = doubles;
  if (opcode == "I2F") wide_source = longs;
  if (opcode == "F2F") {  // the result's type comes first
    const auto type = std::ranges::find_if(instruction.modifiers, [](std::string_view modifier) {
      return modifier == "F64" || modifier == "F32" || modifier.ends_with("F16");
    });
    wide_result = doubles && *type == "F64";
    wide_source = std::ranges::count(instruction.modifiers, "F64") > (wide_result ? 1 : 0);
  }
  decoded.result_width = wide_result ? 2 : 1;
  decoded.source_width = wide_source ? 2 : 1;
}

void set_widths(const Instruction& instruction, Decoded& decoded) {
  const Role role = decoded.role;
  if (is_memory(role) || role == Role::kMove || role == Role::kAdd || role == Role::kSelect) {
    decoded.size_bytes = access_size(instruction);
    decoded.result_width = decoded.source_width = std::clamp(decoded.size_bytes / 4, 1, 4);
  } else if (role == Role::kMultiplyAdd) {
    decoded.result_width = instruction.has("WIDE") ? 2 : 1;
    decoded.source_width = instruction.has("WIDE") || instruction.has("HI") ? 2 : 1;
  } else if (role == Role::kFloatAdd || role == Role::kOpaque || role == Role::kCompare) {
    set_float_widths(instruction, decoded);
  } else if (instruction.opcode == "LEPC" ||
             (instruction.opcode.starts_with("CS2") && !instruction.has("32"))) {
    decoded.result_width = 2;
  }
}

bool knows_modifiers(const Instruction& instruction, Role role) {
  static const std::vector<std::string_view> integer_modifiers = words_of(kIntegerModifiers);
  static const std::vector<std::string_view> access_widths = words_of(kAccessWidths);
  const bool integer = role >= Role::kMove && role <= Role::kSelect && role != Role::kShuffle;
  const bool has_wide_form = role == Role::kMove || role == Role::kAdd || role == Role::kSelect;
  return std::ranges::all_of(instruction.modifiers, [&](std::string_view modifier) {
    if (integer && !has_wide_form && modifier.ends_with("64"))
      return role == Role::kShift && modifier != "64";
    if (integer) return std::ranges::count(integer_modifiers, modifier) > 0;
    const bool number = modifier.find_first_not_of("0123456789") == std::string_view::npos;
    return !is_memory(role) || !number || std::ranges::count(access_widths, modifier) > 0;
  });
}

bool knows_operands(const Decoded& decoded) {
  const Instruction& instruction = *decoded.instruction;
  const auto count = [&](Kind kind) { return std::ranges::count(decoded.sources, kind, &Operand::kind); };
  const auto leads = [&](long addresses) {
    return count(Kind::kAddress) == addresses && decoded.sources[addresses - 1].kind == Kind::kAddress;
  };
  const auto values = std::ssize(decoded.sources) - count(Kind::kPredicate);
  const bool plain = count(Kind::kOther) + count(Kind::kLabel) == 0;
  switch (decoded.role) {
    case Role::kNothing:  // but for prefetches and invalidations, cache control can discard data
      return !instruction.opcode.ends_with("CCTL") || count(Kind::kAddress) == 0 ||
             std::ranges::any_of(instruction.modifiers, [](std::string_view modifier) {
               return modifier.starts_with("PF") || modifier == "IV";
             });
    case Role::kMove: return plain && values >= 1;
    case Role::kMultiplyAdd:
    case Role::kShift: return plain && values == 3;
    case Role::kShiftAdd: return plain && (values == 3 || values == 4);
    case Role::kLoad:
    case Role::kStore:
    case Role::kAtomic:  // without E, a global address would have 32 bits
      return plain && leads(1) &&
             (decoded.space == Space::kShared || decoded.space == Space::kLocal || instruction.has("E"));
    case Role::kCopy:
    case Role::kTensorLoad:
    case Role::kTensorStore: return leads(2);
    case Role::kCall:
      return count(Kind::kPredicate) == 0 &&
             (count(Kind::kRegister) == 1 || (count(Kind::kLabel) == 1 && values == 1));
    case Role::kExit: return instruction.opcode == "EXIT" || instruction.has("TRAP");
    case Role::kJumpTable: return !instruction.targets.empty();
    case Role::kBranch: return count(Kind::kLabel) == 1;
    default: return plain || decoded.role == Role::kStatus || decoded.role > Role::kOpaque;
  }
}

}  // namespace

Decoded decode(const Instruction& instruction) {
  const Family family = family_of(instruction.opcode);
  const std::span<const Operand> operands = instruction.operands;
  const size_t results = count_results(instruction, family.role);
  Decoded decoded{.instruction = &instruction,
                  .role = family.role,
                  .space = family.space,
                  .results = operands.first(results),
                  .sources = operands.subspan(results)};
  set_widths(instruction, decoded);
  if (!knows_modifiers(instruction, decoded.role) || !knows_operands(decoded)) decoded.role = Role::kUnknown;
  return decoded;
}

}  // namespace leapp
