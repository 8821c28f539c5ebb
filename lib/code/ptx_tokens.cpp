#include "code/ptx_tokens.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace leapp {
namespace {

// The locale is that of someone else's process, so <cctype> will not do.
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }
bool is_in_word(char c) { return starts_name(c) || (c >= '0' && c <= '9') || c == '.' || c == '%'; }

size_t end_of(std::string_view text, std::string_view closing) {
  const size_t found = text.find(closing, 2);
  return found == std::string_view::npos ? text.size() : found + closing.size();
}

}  // namespace

std::string_view PtxTokens::next() {
  while (true) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.size() < 2 || rest_[0] != '/' || (rest_[1] != '/' && rest_[1] != '*')) break;
    rest_.remove_prefix(end_of(rest_, rest_[1] == '/' ? "\n" : "*/"));
  }
  if (rest_.empty()) return rest_;
  size_t size = 1;
  if (rest_[0] == '"') {
    while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
    ++size;
  } else if (is_in_word(rest_[0])) {
    while (size < rest_.size() && is_in_word(rest_[size])) ++size;
  }
  const std::string_view token = rest_.substr(0, size);
  rest_.remove_prefix(token.size());
  return token;
}

bool is_ptx_name(std::string_view token) {
  return !token.empty() && (starts_name(token[0]) || token[0] == '%');
}

uint32_t leading_number(std::string_view text) {
  uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

void reject_ptx(std::string cause) {
  throw Error{{.summary = "cannot read a module's PTX",
               .cause = std::move(cause),
               .remedy = "the file that holds it is damaged; trace the program again"}};
}

}  // namespace leapp
