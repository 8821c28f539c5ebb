#pragma once

#include <charconv>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

struct Options {
  unsigned steps = 20;
  unsigned seed = 0;  ///< of the inputs; constants and initial state are always the same
  std::string save;   ///< a folder for each step's inputs and outputs
};

inline bool parse_number(std::string_view text, unsigned& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

inline bool parse_option(std::string_view name, std::string_view value, Options& options) {
  if (name == "--steps") return parse_number(value, options.steps);
  if (name == "--seed") return parse_number(value, options.seed);
  if (name == "--save") options.save = value;
  return name == "--save";
}

/// Calls `run` with the options on the command line, and returns the exit code.
inline int run_with_options(int argc, char** argv, void (*run)(const Options&)) {
  try {
    Options options;
    for (int i = 1; i < argc; i += 2) {
      if (i + 1 < argc && parse_option(argv[i], argv[i + 1], options)) continue;
      std::fprintf(stderr, "usage: %s [--steps N] [--seed N] [--save DIR]\n", argv[0]);
      return std::string_view(argv[i]) == "--help" ? 0 : 2;
    }
    run(options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}
