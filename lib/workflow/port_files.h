#pragma once

// Ports' values as files: what `replay` reads and writes.

#include <filesystem>
#include <string>
#include <vector>

#include "report/reports.h"
#include "validate/replay.h"

namespace leapp {

/// Each word is NAME=FILE, for a .npy file or a safetensors file with that one tensor, or a safetensors FILE
/// whose keys are names, or NAME=NUMBER for a port with one element. A name is `port` or `region/port`; state
/// `h` is also `h_in`, and the input `x_in` also `x`. The result has full names, and unknown ones as they
/// were given. Throws Error for a bad file and for a port with two values.
NamedTensors read_port_values(const Program& program, const std::vector<std::string>& words);

/// Throws Error unless `folder` can be written, or made. It changes nothing. `option` is how the user gave
/// it.
void require_port_folder(const std::filesystem::path& folder, std::string_view option = "-o");

/// Writes NAME.npy, or NAME.safetensors for a type that NumPy lacks, with NAME as file_stem spells it.
std::vector<SavedPort> save_ports(const std::vector<ReplayedPort>& ports,
                                  const std::filesystem::path& folder);

}  // namespace leapp
