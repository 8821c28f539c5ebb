#pragma once

#include <functional>
#include <string>
#include <vector>

#include "option.h"
#include "results.h"

namespace leapp {

/// The options that every subcommand takes, before or after its name.
struct GlobalOptions {
  bool verbose = false;
  bool quiet = false;
  bool json = false;
  uint64_t device = 0;
};

std::vector<Option> global_options(GlobalOptions& global);

/// A subcommand. Its functions share the values that its options set.
struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;

  /// Takes the words after `--`. Without it they are positional arguments. So is a single word after `--`
  /// if the command's positional argument has not been given.
  std::function<void(std::vector<std::string>)> take_program;

  /// Where it writes, as far as the options could be parsed: a failure goes there too. May be empty.
  std::function<Destinations()> destinations;

  std::function<void(const GlobalOptions&, Results&)> run;
};

Command trace_command();
Command prune_command();
Command export_onnx_command();
Command validate_command();
Command replay_command();
Command profile_command();
Command inspect_command();
Command doctor_command();
Command cache_command();
Command completion_command();

/// In the order of the help.
std::vector<Command> all_commands();

}  // namespace leapp
