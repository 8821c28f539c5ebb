#pragma once

#include <map>
#include <set>
#include <string>

#include "code/layout.h"
#include "code/origins.h"

namespace leapp {

/// What the instructions of a kernel were seen to do, in the terms of the analysis.
struct Findings {
  Origins read = Origins::kNone;
  Origins written = Origins::kNone;
  std::set<ByteRange> loaded;         ///< parameter bytes; the ranges may overlap
  std::map<Origins, Origins> stored;  ///< by the origins of a global address, those of the values put there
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

}  // namespace leapp
