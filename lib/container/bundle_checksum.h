#pragma once

// How a model names its external data by content.
//
// The checksum in a bundle's header covers the index, and the index holds the digest of every blob. A model
// repeats that checksum in `runtime_metadata`, because every host passes that text to the runtime together
// with the bundle, whichever file the host took the bundle from.

#include <optional>
#include <string>

#include "base/digest.h"
#include "base/file.h"

namespace leapp {

/// `metadata` with the member "bundle_checksum" added for `bundle`.
std::string with_bundle_checksum(const std::string& metadata, const SharedBytes& bundle);

/// `metadata` without that member, which leaves only the description of the ports.
std::string without_bundle_checksum(const std::string& metadata);

/// The checksum that `metadata` names. A model that holds its bundles names none, and neither does format 1.
std::optional<Digest> named_bundle_checksum(std::string_view metadata);

/// Throws Error if `metadata` names another bundle than `bundle`. `name` is the model's, for the message.
void require_named_bundle(std::string_view metadata, const SharedBytes& bundle, const std::string& name);

}  // namespace leapp
