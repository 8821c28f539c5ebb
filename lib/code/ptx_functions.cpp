// Only the outline of PTX is parsed: where each function starts and ends, and which names occur in it. A name
// counts as a use wherever it stands, so no instruction needs to be understood.

#include "code/ptx.h"
#include "code/ptx_tokens.h"

namespace leapp {
namespace {

using Names = std::set<std::string_view>;

/// A definition, or only a declaration.
struct Function {
  std::string_view name;
  bool kernel = false;
  bool defined = false;
  size_t begin = 0;  ///< just after the token before it, so its leading comments are part of it
  size_t end = 0;
  std::vector<uint32_t> parameters;
  Names uses;
};

struct Outline {
  std::vector<Function> functions;
  Names outside;
  bool debug = false;
};

/// The bytes of a type such as `.u64` or `.f16x2`; 0 for any other token.
uint32_t size_of_type(std::string_view token) {
  if (token.size() < 3 || token[0] != '.' ||
      std::string_view{"bsuf"}.find(token[1]) == std::string_view::npos) {
    return 0;
  }
  return leading_number(token.substr(2)) / 8 * (token.ends_with("x2") ? 2 : 1);
}

/// Reads up to the closing parenthesis, and gives the size of each parameter.
std::vector<uint32_t> read_parameters(PtxTokens& tokens) {
  std::vector<uint32_t> sizes;
  for (int depth = 1; depth > 0;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends among a function's parameters");
    if (token == "(" || token == ")") depth += token == "(" ? 1 : -1;
    if (size_of_type(token) != 0) sizes.push_back(size_of_type(token));
    if (token == "[" && !sizes.empty()) {
      PtxTokens ahead = tokens;
      sizes.back() *= leading_number(ahead.next());
    }
  }
  return sizes;
}

/// Reads up to the closing brace, which it returns.
std::string_view read_body(PtxTokens& tokens, Names& uses) {
  for (int depth = 1;;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends inside a function");
    if (token[0] == '{') ++depth;
    if (token[0] == '}' && --depth == 0) return token;
    // Registers and the compiler's labels are most of the names, and are never a function's.
    if (is_ptx_name(token) && !token.starts_with("%r") && !token.starts_with("%f") &&
        !token.starts_with("$L__")) {
      uses.insert(token);
    }
  }
}

/// Reads what follows `.entry` or `.func`, and returns its last token.
std::string_view read_function(PtxTokens& tokens, Function& function) {
  for (bool in_pragma = false;;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends inside a function");
    if (token == "{") {
      function.defined = true;
      return read_body(tokens, function.uses);
    }
    if (token == ";" && !in_pragma) return token;
    if (token == ";" || token == ".pragma") in_pragma = !in_pragma;
    if (token == "(") function.parameters = read_parameters(tokens);
    if (function.name.empty() && is_ptx_name(token)) function.name = token;
  }
}

Outline outline_of(std::string_view ptx) {
  read_ptx_needs(ptx);
  const auto end_of = [&](std::string_view token) -> size_t {
    return token.data() + token.size() - ptx.data();
  };
  Outline outline;
  PtxTokens tokens{ptx};
  size_t begin = 0;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == ".visible" || token == ".weak" || token == ".extern") continue;
    if (token == ".entry" || token == ".func") {
      Function& function =
          outline.functions.emplace_back(Function{.kernel = token == ".entry", .begin = begin});
      token = read_function(tokens, function);
      function.end = end_of(token);
    }
    if (is_ptx_name(token)) outline.outside.insert(token);
    outline.debug = outline.debug || token == ".debug_info";
    begin = end_of(token);
  }
  return outline;
}

Names reached_from(const Outline& outline, const std::set<std::string>& kernels) {
  std::multimap<std::string_view, const Function*> by_name;
  std::vector<std::string_view> pending{outline.outside.begin(), outline.outside.end()};
  for (const Function& function : outline.functions) {
    by_name.emplace(function.name, &function);
    if (function.name.starts_with('%') || function.name.starts_with("$L__")) pending.push_back(function.name);
  }
  pending.insert(pending.end(), kernels.begin(), kernels.end());
  Names reached;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!reached.insert(name).second) continue;
    for (auto [entry, end] = by_name.equal_range(name); entry != end; ++entry) {
      pending.insert(pending.end(), entry->second->uses.begin(), entry->second->uses.end());
    }
  }
  return reached;
}

}  // namespace

PtxContents read_ptx(std::string_view ptx) {
  const Outline outline = outline_of(ptx);
  PtxContents contents;
  for (const Function& function : outline.functions) {
    if (function.kernel && function.defined) contents.kernels.emplace(function.name, function.parameters);
  }
  for (const std::string_view name : outline.outside) contents.other_names.emplace(name);
  return contents;
}

std::string remove_other_entries(std::string_view ptx, const std::set<std::string>& keep) {
  const Outline outline = outline_of(ptx);
  if (outline.debug) return std::string{ptx};
  const Names reached = reached_from(outline, keep);
  std::string text;
  size_t copied = 0;
  for (const Function& function : outline.functions) {
    if (reached.contains(function.name)) continue;
    text += ptx.substr(copied, function.begin - copied);
    copied = function.end;
    // What stood on either side must not run together.
    if (!ptx.substr(copied).starts_with('\n')) text += '\n';
  }
  return text.append(ptx.substr(copied));
}

}  // namespace leapp
