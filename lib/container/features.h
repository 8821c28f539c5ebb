#pragma once

// A file lists the features that a reader must implement in order to run it correctly, each with the release
// that introduced it. A deployed runtime therefore refuses a newer file that it would misread, and can say
// which release to install, but still runs a newer file that uses nothing new.

#include <string>
#include <string_view>
#include <vector>

#include "program/program.h"
#include "tensor/json_reader.h"

namespace leapp {

struct Feature {
  std::string_view name;
  std::string_view release;  ///< the first release of leapp that reads it
  bool (*is_used_by)(const Program& program, const Region& region);
};

/// Returns the features that some region of the program uses.
std::vector<Feature> required_features(const Program& program);

/// Throws Error if the list that an index `requires` has a feature that this build does not know. `name` is
/// how the message refers to the file.
void require_known_features(const JsonValue& list, const std::string& name);

}  // namespace leapp
