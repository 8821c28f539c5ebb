#include "code/debug_tables.h"

#include <vector>

#include "code/elf_image.h"

namespace leapp {
namespace {

constexpr uint32_t kWideLength = 0xffffffff;  // a length of 64 bits follows

class Cursor {
 public:
  explicit Cursor(ByteSpan bytes) : bytes_(bytes) {}

  uint64_t offset() const { return offset_; }
  bool done() const { return offset_ == bytes_.size(); }

  /// The offset that lies `size` bytes ahead.
  uint64_t ahead(uint64_t size) const {
    if (!fits(offset_, size, bytes_.size())) reject_cubin("its debugging information is cut short");
    return offset_ + size;
  }
  void seek(uint64_t offset) { offset_ = offset; }
  void skip(uint64_t size) { offset_ = ahead(size); }

  template <typename T>
  T read() {
    skip(sizeof(T));
    return load<T>(bytes_, offset_ - sizeof(T));
  }

  uint64_t read_leb128() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = read<uint8_t>();
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
  }

 private:
  ByteSpan bytes_;
  uint64_t offset_ = 0;
};

bool holds_any(const std::set<uint64_t>& offsets, uint64_t begin, uint64_t end) {
  const auto first = offsets.lower_bound(begin);
  return first != offsets.end() && *first < end;
}

/// A common entry (CIE) and the descriptions (FDE) after it. ptxas writes one of each for every function.
struct FrameGroup {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::vector<uint64_t> pointers;  ///< where each description names its common entry
};

std::vector<FrameGroup> read_frames(ByteSpan section) {
  std::vector<FrameGroup> groups;
  for (Cursor cursor{section}; !cursor.done();) {
    const uint64_t begin = cursor.offset();
    if (cursor.read<uint32_t>() != kWideLength) reject_cubin("its call frames are not in 64-bit DWARF");
    const auto length = cursor.read<uint64_t>();
    const uint64_t body = cursor.offset();
    if (length < sizeof(uint64_t)) reject_cubin("a call frame is cut short");
    cursor.skip(length);
    const bool common = load<uint64_t>(section, body) == ~uint64_t{0};
    if (common || groups.empty()) groups.push_back({.begin = begin});
    if (!common) groups.back().pointers.push_back(body);
    groups.back().end = cursor.offset();
  }
  return groups;
}

/// Passes over one instruction of a line program, and tells whether it ends a sequence.
bool skip_instruction(Cursor& cursor, const std::vector<uint8_t>& operand_counts) {
  constexpr uint8_t kEndSequence = 1;
  constexpr uint8_t kFixedAdvance = 9;
  const auto opcode = cursor.read<uint8_t>();
  if (opcode == 0) {
    const uint64_t end = cursor.ahead(cursor.read_leb128());
    const bool ends = cursor.offset() < end && cursor.read<uint8_t>() == kEndSequence;
    cursor.seek(end);
    return ends;
  }
  if (opcode > operand_counts.size()) return false;
  if (opcode == kFixedAdvance) {
    cursor.skip(2);
    return false;
  }
  for (int operand = 0; operand < operand_counts[opcode - 1]; ++operand) cursor.read_leb128();
  return false;
}

/// Reads a unit's header, from its version on, and gives the operand count of each standard opcode.
std::vector<uint8_t> read_line_header(Cursor& cursor) {
  const auto version = cursor.read<uint16_t>();
  if (version < 2 || version > 4) reject_cubin("its line table is of an unknown version");
  const uint64_t program = cursor.ahead(cursor.read<uint32_t>());
  cursor.skip(version == 4 ? 5 : 4);
  std::vector<uint8_t> operand_counts;
  for (int left = cursor.read<uint8_t>() - 1; left > 0; --left)
    operand_counts.push_back(cursor.read<uint8_t>());
  cursor.seek(program);
  return operand_counts;
}

}  // namespace

void Excerpt::append(ByteSpan section, uint64_t begin, uint64_t end) {
  by_end_[end] = {.begin = begin, .new_begin = bytes_.size()};
  const ByteSpan piece = section.subspan(begin, end - begin);
  bytes_.insert(bytes_.end(), piece.begin(), piece.end());
}

std::optional<uint64_t> Excerpt::moved(uint64_t offset) const {
  const auto piece = by_end_.upper_bound(offset);
  if (piece == by_end_.end() || piece->second.begin > offset) return std::nullopt;
  return offset - piece->second.begin + piece->second.new_begin;
}

Excerpt frames_without(ByteSpan section, const std::set<uint64_t>& unwanted) {
  Excerpt excerpt;
  for (const FrameGroup& group : read_frames(section)) {
    if (holds_any(unwanted, group.begin, group.end)) continue;
    const uint64_t new_begin = excerpt.bytes().size();
    excerpt.append(section, group.begin, group.end);
    for (const uint64_t pointer : group.pointers) {
      store(excerpt.bytes(), pointer - group.begin + new_begin, new_begin);
    }
  }
  return excerpt;
}

Excerpt lines_without(ByteSpan section, const std::set<uint64_t>& unwanted) {
  Excerpt excerpt;
  for (Cursor units{section}; !units.done();) {
    const uint64_t unit = units.offset();
    const uint64_t new_unit = excerpt.bytes().size();
    units.skip(units.read<uint32_t>());
    Cursor cursor{section.first(units.offset())};
    cursor.seek(unit + sizeof(uint32_t));
    const std::vector<uint8_t> operand_counts = read_line_header(cursor);
    excerpt.append(section, unit, cursor.offset());
    for (uint64_t sequence = cursor.offset(); !cursor.done();) {
      if (!skip_instruction(cursor, operand_counts) && !cursor.done()) continue;
      if (!holds_any(unwanted, sequence, cursor.offset())) excerpt.append(section, sequence, cursor.offset());
      sequence = cursor.offset();
    }
    store<uint32_t>(excerpt.bytes(), new_unit, excerpt.bytes().size() - new_unit - sizeof(uint32_t));
  }
  return excerpt;
}

}  // namespace leapp
