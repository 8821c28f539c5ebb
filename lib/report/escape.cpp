#include "report/escape.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/digest.h"
#include "base/text.h"

namespace leapp {
namespace {

bool is_printable(std::string_view character) {
  if (!is_utf8(character)) return false;
  // UTF-8 sorts as its code points do.
  const auto within = [&](std::string_view first, std::string_view last) {
    return character >= first && character <= last;
  };
  const bool control = character < " " || within("\x7f", "\xc2\x9f");
  const bool reorders = within("\xe2\x80\xa8", "\xe2\x80\xae") ||  // U+2028 to U+202E
                        within("\xe2\x81\xa6", "\xe2\x81\xa9");    // U+2066 to U+2069
  const bool not_xml = within("\xef\xbf\xbe", "\xef\xbf\xbf");     // U+FFFE and U+FFFF
  return !control && !reorders && !not_xml;
}

/// Spells each character as `special` says or, where that gives nothing, as itself if it is printable and
/// else as its bytes in hexadecimal, each after `prefix`.
std::string escaped(std::string_view text, std::string_view prefix,
                    const std::function<std::string(char)>& special) {
  std::string result;
  while (!text.empty()) {
    const size_t length = std::max(1, std::countl_one(static_cast<uint8_t>(text.front())));
    std::string spelling = special(text.front());
    const bool plain = spelling.empty() && is_printable(text.substr(0, length));
    if (plain) spelling = text.substr(0, length);
    if (spelling.empty()) spelling = formatted("{}{:02X}", prefix, static_cast<uint8_t>(text.front()));
    result += spelling;
    text.remove_prefix(plain ? length : 1);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) {
  return escaped(text, "\\x", [](char) { return ""; });
}

std::string printable_lines(std::string_view text, std::string_view indent) {
  return escaped(text, "\\x", [&](char next) { return next == '\n' ? formatted("\n{}", indent) : ""; });
}

std::string xml_escaped(std::string_view text) {
  return escaped(text, "\\x", [](char next) {
    switch (next) {
      case '&': return "&amp;";
      case '<': return "&lt;";
      case '>': return "&gt;";
      case '"': return "&quot;";
      case '\'': return "&apos;";
      case '\n': return "&#10;";
      default: return "";
    }
  });
}

std::string file_stem(std::string_view name) {
  std::string stem = escaped(name, "%", [](char next) {
    return next == '%' ? "%25" : next == '/' ? "%2F" : "";
  });
  if (stem.starts_with('.')) stem.replace(0, 1, "%2E");
  constexpr size_t kLongest = 200;  // leaves room for the hash and an extension in 255 bytes
  if (!stem.empty() && stem.size() <= kLongest) return stem;
  while (stem.size() > kLongest || !is_utf8(stem)) stem.pop_back();
  return stem + "%~" + to_hex(digest_of(bytes_of(name)));
}

}  // namespace leapp
