#pragma once

#include <map>
#include <set>
#include <string>

#include "code/layout.h"
#include "code/origins.h"
#include "program/pointer_stores.h"

namespace leapp {

/// What the instructions of a kernel were seen to do, in the terms of the analysis.
struct Findings {
  Origins read = Origins::kNone;
  Origins written = Origins::kNone;
  std::set<ByteRange> loaded;         ///< parameter bytes; the ranges may overlap
  std::map<Origins, Origins> stored;  ///< by the origins of a global address, those of the values put there
  std::map<Origins, Origins> stored_whole;   ///< the part of `stored` that is stored as 8-byte words
  std::map<Origins, Origins> stored_by_map;  ///< like `stored`, for the copies that a tensor map directs
  Origins pooled = Origins::kNone;  ///< of values that were loaded from shared memory or an indexed stack
  Origins descriptors = Origins::kNone;  ///< of the addresses of tensor maps
  std::set<uint32_t> retries;            ///< compare-and-swap instructions that expect what they last saw
  bool adds_floats_atomically = false;
  bool reads_clock = false;
  std::string unknown_because;
  std::string unsupported;

  /// The first reason is kept. The analysis goes on, as it may yet find an unsupported feature.
  void give_up(std::string reason);
  void refuse(const std::string& feature);
};

/// Everything but `polls`.
Effects summarise(const Findings& findings, const OriginTable& table, const ModuleLayout& module,
                  const ParameterLayout& parameters);

/// The stores that may put a pointer in global memory.
std::vector<PointerStore> summarise_stores(const Findings& findings, const OriginTable& table,
                                           const ModuleLayout& module);

}  // namespace leapp
