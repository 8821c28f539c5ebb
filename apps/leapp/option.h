#pragma once

// Options are described as plain data, so that only parser.cpp pays for compiling CLI11.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leapp {

struct Option {
  std::string names;       ///< "-o,--output", or a word in capitals for a positional argument
  std::string value_name;  ///< empty for a flag
  std::string help;

  /// Takes one occurrence. Throws std::invalid_argument, saying what it expected, for a bad value.
  std::function<void(const std::string&)> set;

  bool repeats = false;
  bool required = false;
  std::vector<std::string> excludes;  ///< options, declared before this one, that cannot be given with it
  std::vector<std::string> choices;   ///< the values that a shell offers; `set` still checks

  bool positional() const { return !names.starts_with('-'); }

  Option&& mandatory() &&;
  Option&& excluding(std::vector<std::string> others) &&;
  Option&& offering(std::vector<std::string> values) &&;
};

// Each of these stores into `target`, which must outlive the option.

Option flag_option(std::string names, bool& target, std::string help);
Option path_option(std::string names, std::string value_name, std::filesystem::path& target,
                   std::string help);
Option list_option(std::string names, std::string value_name, std::vector<std::string>& target,
                   std::string help);

/// Passes a value on to `take` only if it is one of `choices`.
Option choice_option(std::string names, std::string value_name, const std::vector<std::string>& choices,
                     std::function<void(const std::string&)> take, std::string help);

struct CountRange {
  uint64_t least = 0;
  uint64_t most = 1'000'000'000;
};

/// The help shows the value of `target` as the default.
Option count_option(std::string names, uint64_t& target, CountRange range, const std::string& help);
Option count_option(std::string names, std::optional<uint64_t>& target, CountRange range, std::string help);

/// A finite number that is not negative. The help shows `usual` as the default.
Option tolerance_option(std::string names, std::optional<double>& target, const std::string& help,
                        double usual);

/// Throws std::invalid_argument, as an option's `set` does.
double parse_tolerance(const std::string& text);

/// The positional FILE, and --cases.
Option program_file_option(std::filesystem::path& target);
Option cases_option(std::filesystem::path& target);

/// --port, of `trace` and `prune`.
Option port_option(std::vector<std::string>& target);

/// An Error that points to the help of `command`, or to the overall help if that is empty.
Error usage_error(const std::string& command, std::string cause);

}  // namespace leapp
