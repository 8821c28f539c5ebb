#pragma once

// The case that `leapp validate MODEL -- PROGRAM` saves of a call that differed.
//
// Its file is a cases file with one case of one region, and a metadata key that names that region. The
// recorded cases of a model start from the model's initial state, but a saved case comes from the middle of
// a run, and brings the state that it starts from.

#include <filesystem>

#include "container/program_file.h"

namespace leapp {

/// Writes a case of one region of `model`, whole or not at all.
void write_saved_case(const std::filesystem::path& path, const ProgramFile& model, RegionId region,
                      Case saved);

/// Whether `path` is a file that `write_saved_case` wrote.
bool holds_saved_case(const std::filesystem::path& path);

/// Returns the program that the case is to be replayed in: the case's region alone, with that one case, and
/// with the case's state as its initial state. Ports keep their full names. `model` must be as it was read,
/// and may be a trace or a description too. Throws Error if the file is damaged or another model's.
Program read_saved_case(const std::filesystem::path& path, const ProgramFile& model);

}  // namespace leapp
