#pragma once

#include <string>
#include <vector>

#include "command.h"

namespace leapp {

/// Scripts that complete these commands, each with its own options and with `global`.
std::string bash_completion(const std::vector<Command>& commands, const std::vector<Option>& global);
std::string zsh_completion(const std::vector<Command>& commands, const std::vector<Option>& global);

}  // namespace leapp
