#include "code/findings.h"

#include <algorithm>

namespace leapp {
namespace {

using Kind = Root::Kind;

bool same_root(const Root& first, const Root& second) {
  return first.kind == second.kind && first.index == second.index;
}

/// Adds the pointers that the kernel itself stores where it later looks for pointers. A scan of memory before
/// or after the launch can miss those, as with a tensor map that is built in scratch space and then reused.
std::set<Root> with_stored_pointers(Provenance accessed, const Findings& findings,
                                    const ProvenanceTable& table) {
  std::set<Root> provenance{table[accessed].begin(), table[accessed].end()};
  for (size_t known = 0; known != provenance.size();) {
    known = provenance.size();
    for (const auto& [address, values] : findings.stored) {
      const auto is_stored_to = [&, places = address](const Root& root) {
        return root.is_root() && !root.altered && std::ranges::any_of(table[places], [&](const Root& place) {
                 return !place.altered && same_root(root, place);
               });
      };
      if (std::ranges::none_of(provenance,
                               [&](const Root& each) { return each.loaded && is_stored_to(each); })) {
        continue;
      }
      // Elsewhere, what was loaded or computed and then stored is plain data.
      const bool is_descriptor = std::ranges::any_of(table[findings.descriptors], is_stored_to);
      for (const Root& value : table[values]) {
        if (is_descriptor || !(value.loaded || value.altered)) provenance.insert(value);
      }
    }
  }
  return provenance;
}

Access access_through(const std::set<Root>& provenance, const ModuleLayout& module) {
  Access access;
  for (const Root& root : provenance) {
    Roots& roots = root.loaded ? access.indirect : access.direct;
    if (root.kind == Kind::kWord) roots.words.insert(root.index);
    if (root.kind == Kind::kAnyWord) {
      for (auto word = static_cast<uint32_t>(round_up(root.index, 8));
           word + 8 <= root.index + root.size_bytes; word += 8) {
        roots.words.insert(word);
      }
    }
    if (root.kind == Kind::kVariable) {
      const std::string name{module.image.symbols()[root.index].name};
      if (!module.immutable.contains(name)) roots.globals.insert(name);
    }
  }
  return access;
}

/// Padding between parameters is left out: a load may cover it, but no code depends on it.
std::vector<ByteRange> merged_ranges(const std::set<ByteRange>& loads, const ParameterLayout& layout) {
  std::vector<ByteRange> merged;
  for (const ByteRange& parameter : layout.parameters) {
    for (const ByteRange& range : loads) {
      const uint32_t begin = std::max(range.offset, parameter.offset);
      const uint32_t end = std::min(range.offset + range.size_bytes, parameter.offset + parameter.size_bytes);
      if (begin >= end) continue;
      if (merged.empty() || merged.back().offset + merged.back().size_bytes < begin)
        merged.push_back({begin, 0});
      merged.back().size_bytes = std::max(merged.back().size_bytes, end - merged.back().offset);
    }
  }
  return merged;
}

}  // namespace

void Findings::give_up(std::string reason) {
  if (unknown_because.empty()) unknown_because = std::move(reason);
}

void Findings::refuse(const std::string& feature) {
  if (!unsupported.empty()) return;
  unsupported = feature;
  unknown_because = "it uses " + feature;
}

Effects summarise(const Findings& findings, const ProvenanceTable& table, const ModuleLayout& module,
                  const ParameterLayout& parameters) {
  if (!findings.unknown_because.empty()) {
    return {.unknown_because = findings.unknown_because,
            .unsupported = findings.unsupported,
            .uses_atomics = findings.uses_atomics};
  }
  Access reads = access_through(with_stored_pointers(findings.read, findings, table), module);
  if (findings.reads_clock) reads.direct.globals.insert(kClockVariable);
  return {.unknown_because = "",
          .reads = std::move(reads),
          .writes = access_through(with_stored_pointers(findings.written, findings, table), module),
          .loaded = merged_ranges(findings.loaded, parameters),
          .condition_words = findings.condition_words,
          .adds_floats_atomically = findings.adds_floats_atomically,
          .uses_atomics = findings.uses_atomics};
}

std::vector<PointerStore> summarise_stores(const Findings& findings, const ProvenanceTable& table,
                                           const ModuleLayout& module) {
  std::vector<PointerStore> stores;
  const auto add = [&](Provenance address, const std::set<Root>& values, bool exact) {
    PointerStore store{access_through({table[address].begin(), table[address].end()}, module),
                       access_through(values, module), exact};
    if (store.places != Access{} && store.values != Access{} && std::ranges::count(stores, store) == 0)
      stores.push_back(std::move(store));
  };
  const auto is_exact = [&](const Root& value) {
    return value.kind != Kind::kAnyWord && !value.altered &&
           !std::ranges::binary_search(table[findings.pooled], value);
  };
  for (const auto& [address, values] : findings.stored) {
    std::set<Root> exact;
    if (const auto whole = findings.stored_whole.find(address); whole != findings.stored_whole.end())
      std::ranges::copy_if(table[whole->second], std::inserter(exact, exact.end()), is_exact);
    std::set<Root> others;
    std::ranges::set_difference(table[values], exact, std::inserter(others, others.end()));
    add(address, exact, true);
    add(address, others, false);
  }
  for (const auto& [address, values] : findings.stored_by_map)
    add(address, {table[values].begin(), table[values].end()}, false);
  return stores;
}

}  // namespace leapp
