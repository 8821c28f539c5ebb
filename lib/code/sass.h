#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace leapp {

/// Registers of both files share one numbering: UR0 is 0 and R0 is kFirstGeneral. RZ and URZ are kZero.
constexpr int kZero = -1;
constexpr int kFirstGeneral = 80;
constexpr int kStackPointer = kFirstGeneral + 1;

/// So do predicates: P0 is 0 and UP0 is kFirstUniformPredicate. PT and UPT are kTrue.
constexpr int kTrue = -1;
constexpr int kFirstUniformPredicate = 8;
constexpr int kPredicateCount = 16;

/// The predicate under which an instruction runs.
struct Predication {
  int predicate = kTrue;
  bool negated = false;

  bool always() const { return predicate == kTrue && !negated; }
  bool never() const { return predicate == kTrue && negated; }
};

/// nvdisasm shows an offset in the upper half of a constant bank as a negative number.
constexpr int64_t within_bank(int64_t offset) { return offset & 0xffff; }

struct Operand {
  enum class Kind {
    kRegister,       ///< `number`
    kPredicate,      ///< `number`
    kAllPredicates,  ///< PR or UPR; `number` is the first
    kInteger,        ///< `value`
    kFloat,          ///< `text`
    kConstant,       ///< c[`bank`][register `number` + `value`]
    kAddress,        ///< [register `number` + register `uniform` + `value`]
    kLabel,          ///< `text`
    kSpecial,        ///< a special register, `text`
    kLowerHalf,      ///< of the address of the symbol `text`
    kUpperHalf,
    kOther,
  };

  Kind kind = Kind::kOther;
  int number = kZero;
  int uniform = kZero;
  int bank = 0;
  int64_t value = 0;
  bool negated = false;
  bool altered = false;  ///< inverted, scaled or cut to a part; in an address, a register of 32 bits
  std::string_view text;
};

struct Instruction {
  uint32_t address = 0;
  Predication guard;
  std::string_view name;    ///< "LDG.E.64"
  std::string_view opcode;  ///< "LDG"
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  std::vector<std::string_view> targets;  ///< the labels of a jump table

  bool has(std::string_view modifier) const;
};

/// One code section: a kernel, followed by the functions that it calls.
struct Listing {
  std::vector<Instruction> instructions;
  std::map<std::string_view, size_t> labels;  ///< to the instruction that follows
  int register_count = kStackPointer + 1;     ///< in the shared numbering, with room for wide operands
};

/// Cuts the output of `nvdisasm -c` into the text of each section, by name.
std::map<std::string_view, std::string_view> split_sections(std::string_view text);

/// The result refers to `text`. What is not understood becomes an unknown opcode or a kOther operand.
Listing parse_listing(std::string_view text);

}  // namespace leapp
