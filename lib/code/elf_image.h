#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace leapp {

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t offset = 0;
  uint64_t size_bytes = 0;

  bool operator==(const ElfSection&) const = default;
};

struct ElfSymbol {
  std::string_view name;
  uint32_t section = 0;  ///< a valid index; 0, the null section, if it is undefined or absolute
  uint64_t value = 0;
  uint64_t size_bytes = 0;
  bool function = false;
  bool kernel = false;
  bool object = false;

  bool operator==(const ElfSymbol&) const = default;
};

struct ElfRelocation {
  uint64_t offset = 0;  ///< in the section that it patches
  uint32_t symbol = 0;  ///< a valid index
};

/// A bounds-checked view of a CUDA ELF image, which must outlive it. libelf is no alternative, as its static
/// archive cannot go into a shared library. Every member throws Error if the image is malformed.
class ElfImage {
 public:
  explicit ElfImage(ByteSpan image);

  ByteSpan bytes() const { return image_; }
  uint32_t names_index() const { return names_index_; }  ///< the section that holds the sections' names
  uint32_t architecture() const { return architecture_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  const std::vector<ElfSymbol>& symbols() const { return symbols_; }

  /// The entries of a symbol table, which is one of `sections`.
  std::vector<ElfSymbol> symbols_in(const ElfSection& table) const;

  /// Null if there is none of that name.
  const ElfSection* find_section(std::string_view name) const;

  ByteSpan contents(const ElfSection& section) const;
  std::vector<ElfRelocation> relocations_of(const ElfSection& section) const;

  /// Whether the symbol is a `__device__` or `__constant__` variable that this image defines.
  bool is_variable(const ElfSymbol& symbol) const;

 private:
  std::string_view name_at(ByteSpan table, uint32_t offset, uint64_t& total_bytes) const;
  void read_sections();

  ByteSpan image_;
  uint32_t architecture_ = 0;
  uint32_t names_index_ = 0;
  std::vector<ElfSection> sections_;
  std::vector<ElfSymbol> symbols_;
};

/// The string at `offset` in a string table. Throws Error if it does not end there.
std::string_view string_in(ByteSpan table, uint32_t offset);

/// Throws the Error for a cubin that is not well formed.
[[noreturn]] void reject_cubin(std::string cause);

}  // namespace leapp
