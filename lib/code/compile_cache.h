#pragma once

// Compiled code that outlives the process. There is no lock: an entry appears whole, by a rename, and
// processes that race to write one write the same code. A lock would spare them the work, but leave all of
// them waiting for one that was stopped.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace leapp {

/// All that compiled code depends on.
struct CompileKey {
  ByteSpan source;
  uint32_t architecture = 0;
  std::string compiler;  ///< its version and options
};

struct CacheUsage {
  uint64_t entries = 0;
  uint64_t size_bytes = 0;
};

/// LEAPP_CACHE_DIR, or `leapp` in the user's cache folder. Unset if the variable is empty or there is no
/// home.
std::optional<std::filesystem::path> cache_folder();

/// What `compile` gave for this key before, or else what it gives now. A damaged entry is replaced. Only
/// `compile` throws: a folder that cannot be used costs time, and nothing else.
Bytes cached(const std::optional<std::filesystem::path>& folder, const CompileKey& key,
             const std::function<Bytes()>& compile);

/// These throw Error if the folder exists and cannot be read, or changed.
CacheUsage measure_cache(const std::filesystem::path& folder);

/// Removes the entries, and what a killed writer left, but no other file. It gives what the entries were.
CacheUsage clear_cache(const std::filesystem::path& folder);

}  // namespace leapp
