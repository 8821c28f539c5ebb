#pragma once

// Only the outline of PTX is parsed: where each function and variable starts and ends, and which names occur
// in it. A name counts as a use wherever it stands, so no instruction needs to be understood.

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

namespace leapp {

using PtxNames = std::set<std::string_view>;

struct PtxParameter {
  std::string_view name;
  uint32_t size_bytes = 0;
};

/// A definition at the top level, or only a declaration. Its positions and names are those of the text.
struct PtxItem {
  enum class Kind : uint8_t { kKernel, kFunction, kVariable };

  Kind kind = Kind::kFunction;
  std::string_view name;
  size_t begin = 0;  ///< just after the token before it, so its leading comments are part of it
  size_t body = 0;   ///< where the opening brace of its code is, or 0 if it has no code
  size_t end = 0;
  std::vector<PtxParameter> parameters;
  PtxNames uses;
};

struct PtxOutline {
  std::vector<PtxItem> items;
  PtxNames outside;    ///< the names that occur in no item
  bool debug = false;  ///< the text has debugging information that points into its items
};

PtxOutline outline_of(std::string_view ptx);

/// The bytes of a type such as `.u64` or `.f16x2`; 0 for any other token.
uint32_t size_of_ptx_type(std::string_view token);

}  // namespace leapp
