#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace leapp {

/// Something that a register's value may have come from.
///
/// Of a pointer, only the upper 32 bits have a root. They are what tells a base from an offset: the lower
/// half of one pointer often feeds the index into another buffer (`p % 16`), and a 32-bit index reaches an
/// upper half only by scaling or sign extension.
struct Root {
  enum class Kind : uint8_t {
    kWord,      ///< the parameter word at offset `index`
    kAnyWord,   ///< one of those within `size_bytes` of `index`, chosen at run time
    kVariable,  ///< the address of the module's symbol `index`
    kFunction,  ///< likewise
    kSharedWindow,
    kLocalWindow,
    kParameterBlock,  ///< the address of the parameters themselves
    kDriverConstant,  ///< something else that the driver provides
    kObserved,        ///< no address: what instruction `index` read from memory that others may be changing
  };

  Kind kind = Kind::kWord;
  uint32_t index = 0;
  uint32_t size_bytes = 0;
  bool member = false;   ///< a kWord that is part of a larger parameter
  bool loaded = false;   ///< not that address, but a value found in the memory behind it, at any depth
  bool altered = false;  ///< multiplied or shifted; for kObserved, added to as a float

  /// Whether it leads to global memory that Effects can name.
  bool is_root() const { return kind <= Kind::kVariable; }

  auto operator<=>(const Root&) const = default;
};

/// The set of roots that a value may have come from. Equal sets have equal ids.
enum class Provenance : uint32_t { kNone };

/// How an operation changes the provenance of an operand.
///
/// What is scaled is an index, unless it is a pointer being rounded (`p / n * n`). So scaling keeps, as
/// `altered`, the roots that cost nothing if they are sizes. A struct's member is not among them, since the
/// unused end of an array of strides holds stale pointers; it stays only once it has been shifted down.
enum class Change {
  kScaled,
  kShiftedDown,
  kMasked,  ///< cut to a few bits, too few to rebuild a rounded pointer from
  kOpaque,  ///< only observations stay
  kSummed,  ///< likewise, marked as added to
  kLoaded,  ///< from an address to the value there
};

/// Owns the sets of one analysis. A kernel makes few distinct sets and combines them many times, so each
/// result is remembered.
class ProvenanceTable {
 public:
  ProvenanceTable() { intern({}); }

  Provenance of(Root root) { return intern({root}); }
  Provenance unite(Provenance first, Provenance second);
  Provenance changed(Provenance provenance, Change change);

  /// Sorted, and valid for as long as the table.
  const std::vector<Root>& operator[](Provenance provenance) const;

 private:
  struct Entry {
    const std::vector<Root>* members = nullptr;
    std::array<std::optional<Provenance>, static_cast<size_t>(Change::kLoaded) + 1> changes;
  };

  Provenance intern(std::vector<Root> members);

  std::map<std::vector<Root>, Provenance> ids_;
  std::deque<Entry> entries_;
  std::unordered_map<uint64_t, Provenance> unions_;
};

}  // namespace leapp
