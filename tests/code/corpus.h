#pragma once

#include <string>

#include "base/file.h"
#include "base/text.h"
#include "program/kernel.h"

namespace leapp {

constexpr uint32_t kArchitectures[] = {75, 80, 90, 120};

/// The cubin that the build made of `source`.cu.
inline Bytes corpus_cubin(const std::string& source, uint32_t architecture) {
  const SharedBytes file = map_file(formatted("{}/{}.sm_{}.cubin", LEAPP_CORPUS_DIR, source, architecture));
  return {file.bytes.begin(), file.bytes.end()};
}

/// "writes 0 counter; reads 8 *8; polls", where a star marks an indirect root.
inline std::string described(const Effects& effects) {
  if (!effects.unsupported.empty()) return "unsupported: " + effects.unsupported;
  if (!effects.analysed()) return "unknown: " + effects.unknown_because;
  std::vector<std::string> parts;
  for (const auto& [verb, access] :
       {std::pair{"writes", effects.writes}, std::pair{"reads", effects.reads}}) {
    std::string names;
    for (const auto& [mark, roots] : {std::pair{" ", access.direct}, std::pair{" *", access.indirect}}) {
      for (const uint32_t word : roots.words) names += mark + std::to_string(word);
      for (const std::string& symbol : roots.globals) names += mark + symbol;
    }
    if (!names.empty()) parts.push_back(verb + names);
  }
  if (effects.adds_floats_atomically) parts.emplace_back("adds floats");
  if (effects.polls) parts.emplace_back("polls");
  return joined(parts, "; ");
}

}  // namespace leapp
