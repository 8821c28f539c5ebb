#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.h"

namespace leapp {

struct Invocation {
  const Command* command = nullptr;
  GlobalOptions global;
  std::optional<std::string> answer;  ///< the help or the version, when that is all that was asked for
  std::optional<Problem> problem;
};

/// Parses the words after the program's name. Even when there is a problem, every option that could be read
/// has been set, so that the problem can be reported where the user asked.
Invocation parse_command_line(std::vector<std::string> words, const std::vector<Command>& commands);

}  // namespace leapp
