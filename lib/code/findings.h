#pragma once

#include <map>
#include <set>
#include <string>

#include "code/layout.h"
#include "code/provenance.h"
#include "program/pointer_stores.h"

namespace leapp {

/// What the instructions of a kernel were seen to do, in the terms of the analysis.
struct Findings {
  Provenance read = Provenance::kNone;
  Provenance written = Provenance::kNone;
  std::set<ByteRange> loaded;  ///< parameter bytes; the ranges may overlap
  std::map<Provenance, Provenance>
      stored;  ///< by the provenance of a global address, that of the values put there
  std::map<Provenance, Provenance> stored_whole;  ///< the part of `stored` that is stored as 8-byte words
  std::map<Provenance, Provenance>
      stored_by_map;  ///< like `stored`, for the copies that a tensor map directs
  Provenance pooled =
      Provenance::kNone;  ///< of values that were loaded from shared memory or an indexed stack
  Provenance descriptors = Provenance::kNone;  ///< of the addresses of tensor maps
  std::set<uint32_t> retries;          ///< compare-and-swap instructions that expect what they last saw
  std::set<uint32_t> condition_words;  ///< as in Effects
  bool adds_floats_atomically = false;
  bool uses_atomics = false;
  bool reads_clock = false;
  std::string unknown_because;
  std::string unsupported;

  /// The first reason is kept. The analysis goes on, as it may yet find an unsupported feature.
  void give_up(std::string reason);
  void refuse(const std::string& feature);
};

/// Everything but `polls`.
Effects summarise(const Findings& findings, const ProvenanceTable& table, const ModuleLayout& module,
                  const ParameterLayout& parameters);

/// The stores that may put a pointer in global memory.
std::vector<PointerStore> summarise_stores(const Findings& findings, const ProvenanceTable& table,
                                           const ModuleLayout& module);

}  // namespace leapp
