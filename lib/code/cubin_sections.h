#pragma once

// What each section of a cubin is, and which function it belongs to. NVIDIA documents none of this. It was
// learnt from what ptxas and nvlink write, so every function here throws Error for what it has not met.

#include <elf.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "code/elf_image.h"

namespace leapp {

enum class SectionKind {
  kPlain,  ///< it holds no number of a section, a symbol or a string
  kCode,
  kCapsule,  ///< from sm_100 on, a function in the Mercury form, from which the driver can derive other code
  kStrings,
  kSymbols,
  kSymbolSections,  ///< the symbols' section numbers that need more than 16 bits
  kRelocations,
  kAttributes,
  kCallGraph,
  kPrototypes,
  kFrames,
  kLines,
};

/// An entry of `.nv.callgraph` or `.nv.prototype`.
struct CallEntry {
  enum class Second { kMarker, kSymbol, kPrototype };

  uint32_t function = 0;  ///< a symbol; 0 in a marker, which starts a list
  uint32_t second = 0;
  Second meaning = Second::kMarker;  ///< a prototype is an offset in the table of symbol names
  bool address_taken = false;
};

/// Whether a section of this type has bytes in the file.
bool takes_room(uint32_t type);

/// A code section's `info` is its function's symbol. Before sm_90 the top byte counts its registers.
constexpr uint32_t kCodeSymbolMask = 0xffffff;

/// Some of cuBLAS's notes have this `info`, rather than 0.
constexpr uint32_t kNoSection = 0xffffffff;

class CubinSections {
 public:
  /// Refers to the image.
  explicit CubinSections(const ElfImage& image);

  SectionKind kind(uint32_t section) const { return kinds_[section]; }

  /// The table whose symbols this section names. Mercury sections have one of their own.
  uint32_t table_of(uint32_t section) const;
  const std::map<uint32_t, std::vector<ElfSymbol>>& tables() const { return tables_; }
  const ElfSymbol& symbol(uint32_t section, uint64_t number) const;

  /// With an addend of 0 where the section stores none.
  std::vector<Elf64_Rela> relocations(uint32_t section) const;
  std::vector<CallEntry> calls(uint32_t section) const;

  /// For each section, whether it is the whole module's, or belongs to one of these kernels or to a function
  /// that they or the module's data can reach.
  std::vector<bool> needed_by(const std::set<std::string>& kernels) const;

 private:
  uint32_t find_owner(uint32_t section) const;
  std::multimap<uint32_t, uint32_t> references() const;

  const ElfImage& image_;
  std::vector<SectionKind> kinds_;
  std::vector<uint32_t> owners_;  ///< the code section that each belongs to, or 0 for the whole module
  std::map<uint32_t, std::vector<ElfSymbol>> tables_;
  uint32_t main_table_ = 0;
};

}  // namespace leapp
