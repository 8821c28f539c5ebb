#include "code/sass.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace leapp {
namespace {

using Kind = Operand::Kind;
constexpr size_t kNowhere = std::string_view::npos;
constexpr int kWidestOperand = 4;

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == kNowhere ? std::string_view{}
                           : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

/// Removes and returns what comes before the first `separator`, or everything.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<uint64_t> parse_digits(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const bool negative = take(text, "-");
  const auto digits = take(text, "0x") ? parse_digits(text, 16) : std::nullopt;
  if (!digits) return std::nullopt;
  return static_cast<int64_t>(negative ? -*digits : *digits);
}

std::optional<int> parse_register(std::string_view text) {
  const bool uniform = take(text, "U");
  if (!take(text, "R")) return std::nullopt;
  if (text == "Z") return kZero;
  const auto number = parse_digits(text, 10);
  if (!number || *number >= (uniform ? kFirstGeneral : 255)) return std::nullopt;
  return static_cast<int>(*number) + (uniform ? 0 : kFirstGeneral);
}

std::optional<int> parse_predicate(std::string_view text) {
  const int first = take(text, "U") ? kFirstUniformPredicate : 0;
  if (text == "PT") return kTrue;
  if (text.size() != 2 || text[0] != 'P' || text[1] < '0' || text[1] > '6') return std::nullopt;
  return first + (text[1] - '0');
}

/// "R2.64+UR4+-0x10"
bool parse_sum(std::string_view text, Operand& operand) {
  while (!text.empty()) {
    std::string_view term = take_until(text, '+');
    if (const auto offset = parse_integer(term)) {
      operand.value += *offset;
      continue;
    }
    const auto number = parse_register(take_until(term, '.'));
    if (!number || !(term.empty() || term == "64" || term == "U32" || term.starts_with('X'))) return false;
    if (*number == kZero) continue;
    const bool second = operand.kind == Kind::kAddress && *number < kFirstGeneral;
    int& place = second ? operand.uniform : operand.number;
    if (place != kZero) return false;
    place = *number;
    operand.altered |= !term.empty() && term != "64";
  }
  return true;
}

/// "[...]", "desc[UR4][...]" or "c[0x0][...]". The descriptor holds a cache policy, and no address.
Operand parse_brackets(std::string_view text, Operand operand) {
  const size_t open = text.rfind('[');
  const size_t close = text.rfind(']');
  if (close == kNowhere || close < open) return {};
  std::string_view before = trimmed(text.substr(0, open));
  if (take(before, "c[")) {
    const auto bank = parse_integer(take_until(before, ']'));
    if (!bank || !before.empty()) return {};
    operand.kind = Kind::kConstant;
    operand.bank = static_cast<int>(*bank);
  } else if (before.empty() || (before.starts_with("desc[") && before.ends_with(']'))) {
    operand.kind = Kind::kAddress;
  } else {
    return {};
  }
  if (!parse_sum(text.substr(open + 1, close - open - 1), operand)) return {};
  if (operand.kind == Kind::kConstant) operand.value = within_bank(operand.value);
  return operand;
}

Operand parse_operand(std::string_view text) {
  if (text.starts_with("`(") && text.ends_with(')')) {
    return {.kind = Kind::kLabel, .text = text.substr(2, text.size() - 3)};
  }
  if (text.starts_with("32@lo(") || text.starts_with("32@hi(")) {  // 32@hi(name), 32@hi((name + 0x10))
    const Kind kind = text[3] == 'h' ? Kind::kUpperHalf : Kind::kLowerHalf;
    text.remove_prefix(6);
    take(text, "(");
    return {.kind = kind, .text = text.substr(0, text.find_first_of(" )"))};
  }
  if (text.starts_with("SR")) return {.kind = Kind::kSpecial, .text = text};
  if (text == "PR") return {.kind = Kind::kAllPredicates, .number = 0};
  if (text == "UPR") return {.kind = Kind::kAllPredicates, .number = kFirstUniformPredicate};
  if (const auto value = parse_integer(text)) return {.kind = Kind::kInteger, .value = *value};
  if (text.find_first_not_of("+-.0123456789e") == kNowhere || text.ends_with("INF") ||
      text.ends_with("NAN")) {
    return {.kind = Kind::kFloat, .text = text};
  }

  Operand operand;
  if (text.ends_with(".reuse")) text.remove_suffix(6);
  operand.negated = take(text, "-") || take(text, "!");
  operand.altered = take(text, "~") || take(text, "|");
  if (text.find('[') != kNowhere) {
    operand.altered |= !text.ends_with(']');
    return parse_brackets(text, operand);
  }
  const std::string_view name = text.substr(0, text.find_first_of(".|"));
  operand.altered |= name.size() < text.size();
  if (const auto number = parse_register(name)) {
    operand.kind = Kind::kRegister;
    operand.number = *number;
  } else if (const auto predicate = parse_predicate(name)) {
    operand.kind = Kind::kPredicate;
    operand.number = *predicate;
  }
  return operand;
}

/// Operands are parted by commas or by spaces, but for those in brackets and the one in "c[0x0] [0x10]".
std::vector<Operand> parse_operands(std::string_view text) {
  std::vector<Operand> operands;
  int depth = 0;
  size_t start = 0;
  for (size_t index = 0; index <= text.size(); ++index) {
    const char letter = index < text.size() ? text[index] : ',';
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    const bool parts = letter == ',' || (letter == ' ' && (index == 0 || text.substr(index - 1, 3) != "] ["));
    if (!parts || (depth > 0 && index < text.size())) continue;
    if (index > start) operands.push_back(parse_operand(text.substr(start, index - start)));
    start = index + 1;
  }
  return operands;
}

/// `/*00f0*/ @!P0 BRX R2 -0x100 (*"BRANCH_TARGETS .L_x_1,.L_x_2"*);`
Instruction parse_instruction(std::string_view line) {
  Instruction instruction;
  take(line, "/*");
  instruction.address = static_cast<uint32_t>(parse_digits(take_until(line, '*'), 16).value_or(0));
  take(line, "/");
  line = trimmed(take_until(line, ';'));
  if (const size_t start = line.find("(*\""); start != kNowhere) {
    std::string_view note = line.substr(start + 3);
    line = trimmed(line.substr(0, start));
    note = take(note, "BRANCH_TARGETS ") ? take_until(note, '"') : std::string_view{};
    while (!note.empty()) instruction.targets.push_back(trimmed(take_until(note, ',')));
  }
  if (std::string_view rest = line; take(rest, "@")) {
    const Operand guard = parse_operand(take_until(rest, ' '));
    if (guard.kind == Kind::kPredicate) {
      instruction.guard = {.predicate = guard.number, .negated = guard.negated};
      line = trimmed(rest);
    }
  }
  std::string_view name = instruction.name = take_until(line, ' ');
  instruction.opcode = take_until(name, '.');
  while (!name.empty()) instruction.modifiers.push_back(take_until(name, '.'));
  instruction.operands = parse_operands(line);
  return instruction;
}

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
}

std::map<std::string_view, std::string_view> split_sections(std::string_view text) {
  constexpr std::string_view kHeading = "\t.section\t";
  std::map<std::string_view, std::string_view> sections;
  for (size_t start = text.find(kHeading); start != kNowhere;) {
    start += kHeading.size();
    const size_t end = text.find(kHeading, start);
    std::string_view section = text.substr(start, end - start);
    const std::string_view name = take_until(section, ',');
    sections[name] = section;
    start = end;
  }
  return sections;
}

Listing parse_listing(std::string_view text) {
  Listing listing;
  while (!text.empty()) {
    const std::string_view line = trimmed(take_until(text, '\n'));
    if (line.starts_with("/*")) {
      for (const Operand& operand : listing.instructions.emplace_back(parse_instruction(line)).operands) {
        listing.register_count = std::max(listing.register_count, operand.number + kWidestOperand);
      }
    } else if (line.ends_with(':')) {
      listing.labels[line.substr(0, line.size() - 1)] = listing.instructions.size();
    }
  }
  return listing;
}

}  // namespace leapp
