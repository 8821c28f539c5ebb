#define FMT_HEADER_ONLY
#include "base/text.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace leapp {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string counted(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return formatted("1 {}", singular);
  return plural.empty() ? formatted("{} {}s", count, singular) : formatted("{} {}", count, plural);
}

std::string size_text(uint64_t size_bytes) {
  if (size_bytes < 1024) return formatted("{} B", size_bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(size_bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024; size /= 1024) ++unit;
  return formatted("{:.1f} {}", size, kUnits.at(unit));
}

std::string demangled(const std::string& symbol) {
  // Without this test a C kernel named `f` would come back as `float`.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name{
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free};
  return name ? name.get() : symbol;
}

namespace {

std::string bare_name(const std::string& symbol) {
  std::string name = demangled(symbol);
  if (name == symbol) return name;
  if (name.starts_with("void ")) name.erase(0, 5);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) name.erase(at, kAnonymous.size());
  int depth = 0;
  for (size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth > 0) continue;
    name.resize(at);
    break;
  }
  return name;
}

std::string cut(std::string name) {
  constexpr size_t kLongest = 120;
  if (name.size() <= kLongest) return name;
  name.resize(kLongest);
  while (!is_utf8(name)) name.pop_back();
  return name + "...";
}

/// Warp adds a hash and "_cuda_kernel_forward" to the name of a Python function.
std::string without_warp_suffix(std::string name) {
  constexpr std::string_view kSuffix = "_cuda_kernel_forward";
  constexpr size_t kHashDigits = 8;
  if (name.size() <= kSuffix.size() || !name.ends_with(kSuffix)) return name;
  name.resize(name.size() - kSuffix.size());
  const size_t end = name.find_last_not_of("0123456789abcdef");
  if (end != std::string::npos && end != 0 && name[end] == '_' && name.size() - end - 1 == kHashDigits)
    name.resize(end);
  return name;
}

/// The longest identifier that is outside parentheses, which hold the types of parameters.
std::string_view longest_word(std::string_view text) {
  std::string_view longest;
  int depth = 0;
  for (size_t begin = 0, at = 0; at < text.size(); ++at) {
    if (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_') continue;
    if (depth == 0 && at - begin > longest.size()) longest = text.substr(begin, at - begin);
    depth += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    begin = at + 1;
  }
  return longest;
}

}  // namespace

std::string kernel_name(const std::string& symbol) {
  const std::string name = bare_name(symbol);
  return name == symbol ? name : cut(name);
}

std::string short_kernel_name(const std::string& symbol) {
  constexpr size_t kLongestWhole = 48;
  std::string name = bare_name(symbol);
  if (name == symbol) return without_warp_suffix(name);
  if (name.size() <= kLongestWhole) return name;
  const size_t arguments = std::min(name.find('<'), name.size());
  const size_t scope = name.rfind("::", arguments);
  const size_t begin = scope == std::string::npos ? 0 : scope + 2;
  const std::string function = name.substr(begin, arguments - begin);
  if (arguments == name.size()) return cut(function);
  return cut(formatted("{}<...{}...>", function, longest_word(std::string_view{name}.substr(arguments))));
}

bool is_utf8(std::string_view text) {
  constexpr std::array<uint32_t, 5> kSmallestOfLength{0, 0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    uint32_t point = lead & (0x7FU >> length);
    for (int i = 1; i < length; ++i) {
      if (at == text.size() || (static_cast<uint8_t>(text[at]) & 0xC0) != 0x80) return false;
      point = point << 6 | (static_cast<uint8_t>(text[at++]) & 0x3FU);
    }
    const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    if (point < kSmallestOfLength.at(length) || point > 0x10FFFF || surrogate) return false;
  }
  return true;
}

}  // namespace leapp
