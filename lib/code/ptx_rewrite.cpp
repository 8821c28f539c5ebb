#include "code/ptx_rewrite.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "code/ptx.h"
#include "code/ptx_outline.h"
#include "code/ptx_tokens.h"

namespace leapp {
namespace {

/// Collects replacements for parts of a text. No two may overlap.
class Edits {
 public:
  explicit Edits(std::string_view text) : text_(text) {}

  void replace(std::string_view part, std::string by) {
    edits_.emplace(part.data() - text_.data(), std::pair{part.size(), std::move(by)});
  }
  void insert(size_t position, std::string added) { replace(text_.substr(position, 0), std::move(added)); }

  std::string applied() const {
    std::string result;
    size_t copied = 0;
    for (const auto& [position, edit] : edits_) {
      result.append(text_.substr(copied, position - copied)).append(edit.second);
      copied = position + edit.first;
    }
    return result.append(text_.substr(copied));
  }

 private:
  std::string_view text_;
  std::multimap<size_t, std::pair<size_t, std::string>> edits_;
};

const PtxItem& find_kernel(const PtxOutline& outline, std::string_view name) {
  const auto found = std::ranges::find_if(outline.items, [&](const PtxItem& item) {
    return item.kind == PtxItem::Kind::kKernel && item.body != 0 && item.name == name;
  });
  if (found == outline.items.end()) reject_ptx(formatted("it has no kernel '{}'", name));
  return *found;
}

/// One register that an `ld.param` instruction sets.
struct FieldLoad {
  ParameterField field;
  std::string_view target;
  bool is_signed = false;
  size_t end = 0;  ///< of the instruction
};

/// Reads the operands of a load, if they have the form `%r1, [name+8];` or `{%r1, %r2}, [name];`.
std::vector<FieldLoad> read_load(PtxTokens tokens, std::string_view opcode, std::string_view ptx,
                                 const PtxItem& kernel) {
  const std::string_view type = opcode.substr(opcode.rfind('.'));
  const uint32_t size_bytes = size_of_ptx_type(type);
  if (size_bytes == 0 || size_bytes > sizeof(uint64_t) || type[1] == 'f') return {};
  std::vector<std::string_view> targets;
  std::string_view token;
  while (!(token = tokens.next()).empty() && token != "[" && token != ";") {
    if (is_ptx_name(token)) targets.push_back(token);
  }
  const auto parameter = std::ranges::find(kernel.parameters, tokens.next(), &PtxParameter::name);
  if (token != "[" || parameter == kernel.parameters.end()) return {};
  uint32_t offset = 0;
  token = tokens.next();
  if (token == "+") {
    offset = leading_number(token = tokens.next());
    if (token != std::to_string(offset)) return {};
    token = tokens.next();
  }
  const std::string_view semicolon = tokens.next();
  if (token != "]" || semicolon != ";") return {};
  std::vector<FieldLoad> loads;
  for (const std::string_view target : targets) {
    const ParameterField field{static_cast<uint32_t>(parameter - kernel.parameters.begin()), offset,
                               size_bytes, type[1] == 'b'};
    offset += size_bytes;
    if (target != "_" && !target.starts_with("%f") && offset <= parameter->size_bytes)
      loads.push_back(
          {field, target, type[1] == 's', static_cast<size_t>(semicolon.data() + 1 - ptx.data())});
  }
  return loads;
}

/// Loads under a predicate are left out.
std::vector<FieldLoad> find_loads(std::string_view ptx, const PtxItem& kernel) {
  std::vector<FieldLoad> loads;
  PtxTokens tokens{ptx.substr(kernel.body, kernel.end - kernel.body)};
  bool predicated = false;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == "@" || token == ";") predicated = token == "@";
    if (!predicated && token.starts_with("ld.param."))
      std::ranges::copy(read_load(tokens, token, ptx, kernel), std::back_inserter(loads));
  }
  return loads;
}

/// Unlike `mov`, a conversion widens the value to its register as the load does. The load is then dead code.
std::string assignment(const FieldLoad& load, uint64_t bits) {
  const uint32_t width = 8 * load.field.size_bytes;
  const int64_t extended = static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
  const std::string type = formatted(".{}{}", load.is_signed ? "s" : "u", width);
  return formatted(" cvt{}{} {}, {};", type, type, load.target,
                   load.is_signed ? std::to_string(extended) : std::to_string(bits) + "U");
}

std::optional<uint32_t> value_of_register(std::string_view token, const LaunchConstants& constants) {
  const size_t axis = std::string_view{"xyz"}.find(token.back());
  if (axis == std::string_view::npos) return std::nullopt;
  token.remove_suffix(1);
  if (token == "%ntid.") return constants.block.at(axis);
  if (token == "%nctaid.") return constants.grid.at(axis);
  return std::nullopt;
}

}  // namespace

std::set<ParameterField> find_integer_fields(std::string_view ptx, std::string_view kernel) {
  std::set<ParameterField> fields;
  for (const FieldLoad& load : find_loads(ptx, find_kernel(outline_of(ptx), kernel)))
    fields.insert(load.field);
  return fields;
}

std::string specialise_ptx(std::string_view ptx, std::string_view kernel, const LaunchConstants& constants) {
  const PtxOutline outline = outline_of(ptx);
  const PtxItem& entry = find_kernel(outline, kernel);
  Edits edits{ptx};
  for (const FieldLoad& load : find_loads(ptx, entry)) {
    if (const auto value = constants.fields.find(load.field); value != constants.fields.end())
      edits.insert(load.end, assignment(load, value->second));
  }
  PtxTokens tokens{ptx};
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (const auto value = value_of_register(token, constants)) edits.replace(token, std::to_string(*value));
  }
  const std::string_view head = ptx.substr(entry.begin, entry.body - entry.begin);
  if (head.find(".maxntid") == std::string_view::npos && head.find(".reqntid") == std::string_view::npos) {
    const auto& [x, y, z] = constants.block;
    edits.insert(entry.body, formatted(".maxntid {}, {}, {}\n", x, y, z));
  }
  return edits.applied();
}

bool can_add_ptx_waits(std::string_view ptx) {
  constexpr uint32_t kFirstArchitecture = 70;
  return std::ranges::all_of(ptx_units(ptx), [](std::string_view unit) {
    return read_ptx_needs(unit).architecture >= kFirstArchitecture;
  });
}

std::string add_ptx_waits(std::string_view ptx, const std::set<std::string>& kernels) {
  constexpr uint32_t kFirstVersion = 78;
  constexpr uint32_t kFirstArchitecture = 90;
  Edits edits{ptx};
  for (const PtxItem& item : outline_of(ptx).items) {
    if (item.kind == PtxItem::Kind::kKernel && item.body != 0 && kernels.contains(std::string{item.name}))
      edits.insert(item.body + 1, " griddepcontrol.wait; griddepcontrol.launch_dependents;");
  }
  PtxTokens tokens{ptx};
  std::string_view previous;
  for (std::string_view token = tokens.next(); !token.empty();
       previous = std::exchange(token, tokens.next())) {
    if (previous == ".version" &&
        10 * leading_number(token) + leading_number(token.substr(token.find('.') + 1)) < kFirstVersion)
      edits.replace(token, "7.8");
    if (previous == ".target" && token.starts_with("sm_") &&
        leading_number(token.substr(3)) < kFirstArchitecture)
      edits.replace(token, "sm_90");
    if (token.starts_with("ldu.")) edits.replace(token.substr(0, 3), "ld");
    if (const size_t at = token.find(".nc."); token.starts_with("ld.") && at != std::string_view::npos)
      edits.replace(token.substr(at, 3), "");
  }
  return edits.applied();
}

std::string lower_ptx_version(std::string_view ptx, uint32_t driver_version) {
  // The inverse of PtxNeeds::driver_version. CUDA 12.5 and 12.6 both have PTX 8.5.
  const uint32_t newest = driver_version - (driver_version >= 12060 && driver_version < 13000 ? 4010 : 4000);
  Edits edits{ptx};
  for (const std::string_view unit : ptx_units(ptx)) {
    if (read_ptx_needs(unit).version <= newest) continue;
    PtxTokens tokens{unit};
    tokens.next();
    edits.replace(tokens.next(), formatted("{}.{}", newest / 1000, newest % 1000 / 10));
  }
  return edits.applied();
}

bool may_fuse_floats(std::string_view ptx) {
  bool multiplies = false;
  bool adds = false;
  PtxTokens tokens{ptx};
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    // Of a constant, the compiler may compute the exact value in the place of an approximation.
    if (token.find(".approx.") != std::string_view::npos || token.starts_with("div.full.")) return true;
    // An instruction that names its rounding is never fused.
    const std::string_view type = token.substr(token.rfind('.') + 1);
    if (token.find(".r") != std::string_view::npos || !(type.starts_with('f') || type.starts_with("bf")))
      continue;
    multiplies |= token.starts_with("mul.");
    adds |= token.starts_with("add.") || token.starts_with("sub.");
  }
  return multiplies && adds;
}

}  // namespace leapp
