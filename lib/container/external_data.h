#pragma once

// Finding the file that holds a model's bundles. docs/formats.md gives the order of the search.

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/digest.h"
#include "base/file.h"

namespace leapp {

/// `<model>.data`.
std::filesystem::path data_path(const std::filesystem::path& model);

/// Opens the data files of one model, each at most once.
class ExternalData {
 public:
  explicit ExternalData(std::filesystem::path model) : model_(std::move(model)) {}

  /// The path of the file that has the bundle with that `checksum` at `offset`. If no file has, it is the
  /// file that `location` names, which may not exist.
  std::filesystem::path find(const std::filesystem::path& location, uint64_t offset,
                             const std::optional<Digest>& checksum);

  const SharedBytes& open(const std::filesystem::path& path);

 private:
  std::filesystem::path model_;
  std::map<std::filesystem::path, SharedBytes> files_;
};

}  // namespace leapp
