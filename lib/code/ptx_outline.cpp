#include "code/ptx_outline.h"

#include "code/ptx.h"
#include "code/ptx_tokens.h"

namespace leapp {
namespace {

/// Reads up to the closing parenthesis.
std::vector<PtxParameter> read_parameters(PtxTokens& tokens) {
  std::vector<PtxParameter> parameters;
  for (int depth = 1; depth > 0;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends among a function's parameters");
    if (token == "(" || token == ")") depth += token == "(" ? 1 : -1;
    if (size_of_ptx_type(token) != 0) parameters.push_back({.size_bytes = size_of_ptx_type(token)});
    if (parameters.empty()) continue;
    if (is_ptx_name(token)) parameters.back().name = token;
    if (token == "[") {
      PtxTokens ahead = tokens;
      parameters.back().size_bytes *= leading_number(ahead.next());
    }
  }
  return parameters;
}

/// Reads up to the closing brace, which it returns.
std::string_view read_body(PtxTokens& tokens, PtxNames& uses) {
  for (int depth = 1;;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends inside a function");
    if (token[0] == '{') ++depth;
    if (token[0] == '}' && --depth == 0) return token;
    // Registers and the compiler's labels are most of the names, and are never an item's.
    if (is_ptx_name(token) && !token.starts_with("%r") && !token.starts_with("%f") &&
        !token.starts_with("$L__")) {
      uses.insert(token);
    }
  }
}

/// Reads what follows `.entry` or `.func`, and returns its last token.
std::string_view read_function(PtxTokens& tokens, std::string_view ptx, PtxItem& function) {
  for (bool in_pragma = false;;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends inside a function");
    if (token == "{") {
      function.body = token.data() - ptx.data();
      return read_body(tokens, function.uses);
    }
    if (token == ";" && !in_pragma) return token;
    if (token == ";" || token == ".pragma") in_pragma = !in_pragma;
    if (token == "(") function.parameters = read_parameters(tokens);
    if (function.name.empty() && is_ptx_name(token)) function.name = token;
  }
}

/// Reads what follows a state space, and returns the semicolon. Further names of the statement count as uses.
std::string_view read_variable(PtxTokens& tokens, PtxItem& variable) {
  for (;;) {
    const std::string_view token = tokens.next();
    if (token.empty()) reject_ptx("it ends inside a variable");
    if (token == ";") return token;
    if (!is_ptx_name(token)) continue;
    if (variable.name.empty()) variable.name = token;
    variable.uses.insert(token);
  }
}

}  // namespace

uint32_t size_of_ptx_type(std::string_view token) {
  if (token.size() < 3 || token[0] != '.' ||
      std::string_view{"bsuf"}.find(token[1]) == std::string_view::npos) {
    return 0;
  }
  return leading_number(token.substr(2)) / 8 * (token.ends_with("x2") ? 2 : 1);
}

PtxOutline outline_of(std::string_view ptx) {
  using Kind = PtxItem::Kind;
  read_ptx_needs(ptx);
  const auto end_of = [&](std::string_view token) -> size_t {
    return token.data() + token.size() - ptx.data();
  };
  PtxOutline outline;
  PtxTokens tokens{ptx};
  size_t begin = 0;
  bool in_debug_info = false;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == ".visible" || token == ".weak" || token == ".extern" || token == ".common") continue;
    const bool is_variable = token == ".global" || token == ".const" || token == ".shared";
    if (is_variable || token == ".entry" || token == ".func") {
      const Kind kind = is_variable ? Kind::kVariable : token == ".entry" ? Kind::kKernel : Kind::kFunction;
      PtxItem& item = outline.items.emplace_back(PtxItem{.kind = kind, .begin = begin});
      token = is_variable ? read_variable(tokens, item) : read_function(tokens, ptx, item);
      item.end = end_of(token);
    }
    if (is_ptx_name(token)) outline.outside.insert(token);
    if (token == ".debug_info" || token == "}") in_debug_info = token != "}";
    outline.debug = outline.debug || (in_debug_info && is_ptx_name(token));
    begin = end_of(token);
  }
  return outline;
}

}  // namespace leapp
