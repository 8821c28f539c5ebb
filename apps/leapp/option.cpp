#include "option.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace leapp {
namespace {

template <typename Number>
std::optional<Number> parse_number(const std::string& text) {
  Number value{};
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional{value} : std::nullopt;
}

uint64_t parse_count(const std::string& text, CountRange range) {
  const std::optional<uint64_t> value = parse_number<uint64_t>(text);
  if (value && *value >= range.least && *value <= range.most) return *value;
  throw std::invalid_argument{formatted("a whole number from {} to {}", range.least, range.most)};
}

}  // namespace

Option&& Option::mandatory() && {
  required = true;
  return std::move(*this);
}

Option&& Option::excluding(std::vector<std::string> others) && {
  excludes = std::move(others);
  return std::move(*this);
}

Option&& Option::offering(std::vector<std::string> values) && {
  choices = std::move(values);
  return std::move(*this);
}

Option flag_option(std::string names, bool& target, std::string help) {
  return {.names = std::move(names), .help = std::move(help), .set = [&target](const std::string&) {
            target = true;
          }};
}

Option path_option(std::string names, std::string value_name, std::filesystem::path& target,
                   std::string help) {
  const auto set = [&target](const std::string& text) {
    // An unset shell variable must not pass for an absent option.
    if (text.empty()) throw std::invalid_argument{"a path"};
    target = text;
  };
  return {std::move(names), std::move(value_name), std::move(help), set};
}

Option list_option(std::string names, std::string value_name, std::vector<std::string>& target,
                   std::string help) {
  const auto set = [&target](const std::string& text) {
    if (text.empty()) throw std::invalid_argument{"a name"};
    target.push_back(text);
  };
  return {std::move(names), std::move(value_name), std::move(help), set, true};
}

Option choice_option(std::string names, std::string value_name, const std::vector<std::string>& choices,
                     std::function<void(const std::string&)> take, std::string help) {
  const auto set = [choices, take = std::move(take)](const std::string& text) {
    if (std::ranges::count(choices, text) == 0) throw std::invalid_argument{joined(choices, " or ")};
    take(text);
  };
  return Option{std::move(names), std::move(value_name), std::move(help), set}.offering(choices);
}

Option count_option(std::string names, uint64_t& target, CountRange range, const std::string& help) {
  return {std::move(names), "N", formatted("{} (default {})", help, target),
          [&target, range](const std::string& text) { target = parse_count(text, range); }};
}

Option count_option(std::string names, std::optional<uint64_t>& target, CountRange range, std::string help) {
  return {std::move(names), "N", std::move(help),
          [&target, range](const std::string& text) { target = parse_count(text, range); }};
}

double parse_tolerance(const std::string& text) {
  const std::optional<double> value = parse_number<double>(text);
  if (!value || !std::isfinite(*value) || *value < 0)
    throw std::invalid_argument{"a finite number that is not negative"};
  return *value;
}

Option tolerance_option(std::string names, std::optional<double>& target, const std::string& help,
                        double usual) {
  return {std::move(names), "X", formatted("{} (default {}, or the port's own)", help, usual),
          [&target](const std::string& text) { target = parse_tolerance(text); }};
}

Option program_file_option(std::filesystem::path& target) {
  return path_option("FILE", "", target, "A trace or a model (default standard input)");
}

Option cases_option(std::filesystem::path& target) {
  return path_option("--cases", "FILE", target, "A model's cases (default <stem>.cases.safetensors)");
}

Option port_option(std::vector<std::string>& target) {
  return list_option("--port", "OLD=NAME[:TYPE]", target,
                     "Rename a port, or type it, as in in0=obs:float32[4,3]");
}

Error usage_error(const std::string& command, std::string cause) {
  const std::string words = command.empty() ? "leapp" : "leapp " + command;
  return Error{{.summary = formatted("bad usage of '{}'", words),
                .cause = std::move(cause),
                .remedy = formatted("see '{} --help'", words)}};
}

}  // namespace leapp
