#include "journal/selector.h"

#include <array>

#include "base/text.h"
#include "program/check.h"

namespace leapp::journal {
namespace {

using Kind = Selector::Kind;

constexpr std::string_view kProfiler = "profiler";

constexpr auto kPrefixes = std::to_array<std::pair<Kind, std::string_view>>(
    {{Kind::kMarked, "marked:"}, {Kind::kNvtx, "nvtx:"}, {Kind::kKernel, "kernel:"}});

}  // namespace

std::string Selector::region() const {
  if (kind == Kind::kProfiler) return std::string{kProfiler};
  const std::string plain = kind == Kind::kKernel ? spellings_of_kernel(name).front() : name;
  return plain.size() <= kMaxNameBytes && is_utf8(plain) ? plain : "region";
}

Selector parse_selector(std::string_view text) {
  if (text == kProfiler) return {Kind::kProfiler};
  for (const auto& [kind, prefix] : kPrefixes) {
    if (text.starts_with(prefix)) return {kind, std::string{text.substr(prefix.size())}};
  }
  return {Kind::kMarked, std::string{text}};
}

std::string to_string(const Selector& selector) {
  if (parse_selector(selector.name) == selector) return selector.name;
  for (const auto& [kind, prefix] : kPrefixes) {
    if (kind == selector.kind) return std::string{prefix} + selector.name;
  }
  return std::string{kProfiler};
}

std::vector<std::string> spellings_of_kernel(const std::string& symbol) {
  const std::string with_arguments = kernel_name(symbol);
  const std::string qualified = with_arguments.substr(0, with_arguments.find('<'));
  const std::string plain = qualified.substr(qualified.rfind(':') + 1);
  return {plain.empty() ? symbol : plain, qualified, with_arguments, symbol};
}

}  // namespace leapp::journal
