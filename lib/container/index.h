#pragma once

// A program as JSON, which refers to blobs by their position in its list of them. schemas/ is the authority.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "program/program.h"

namespace leapp {

/// In the order of BufferKind, PortRole and PortOrigin.
constexpr std::array<std::string_view, 5> kBufferKindNames{"constant", "persistent", "scratch", "port",
                                                           "condition"};
constexpr std::array<std::string_view, 3> kPortRoleNames{"input", "output", "state"};
constexpr std::array<std::string_view, 4> kPortOriginNames{"declared", "found_state", "internal",
                                                           "removed_region"};

/// The model that a bundle is part of.
struct ModelIdentity {
  Digest hash;
  size_t region_count = 1;
  std::vector<Edge> edges;

  bool operator==(const ModelIdentity&) const = default;
};

struct EncodedIndex {
  std::string json;
  std::vector<Blob> blobs;  ///< each once, none empty
};

/// With a `model` it is a bundle's index, and otherwise a trace's.
EncodedIndex encode_index(const Program& program, const std::optional<ModelIdentity>& model);

/// The origins that an index leaves out: most operations and buffers are the eager ones of their own numbers.
inline OperationOrigin usual_origin(const Operation& operation) { return {{operation.number}}; }
inline BufferOrigin usual_origin(const Buffer& buffer) { return {{{buffer.number}}}; }

/// A trace or a bundle that has been read.
struct Archive {
  Program program;                     ///< has passed check_program
  std::optional<ModelIdentity> model;  ///< set for a bundle
  uint64_t index_bytes = 0;            ///< as stored, with the launches' parameters
};

/// `file` has a trace's or a bundle's magic. `name` is for messages.
Archive read_archive(const SharedBytes& file, const std::string& name);

/// The JSON of an error record.
std::string encode_problem(const Problem& problem);

/// `file` has an error record's magic.
Problem read_error_record(ByteSpan file, const std::string& name);

}  // namespace leapp
