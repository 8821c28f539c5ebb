#pragma once

// The kernels that the runtime brings itself. They do every copy and fill of a call: unlike the driver's own
// nodes they take any pattern and any memory, move several tensors at once, and can start early. Both nvcc
// and the host compiler read this file.

#include <cstdint>

#ifdef __CUDACC__
#define LEAPP_ON_DEVICE __device__ __forceinline__
#else
#define LEAPP_ON_DEVICE inline
#endif

namespace leapp {

constexpr const char* kStridedCopySymbol = "leapp_strided_copy";
constexpr const char* kLinearCopiesSymbol = "leapp_linear_copies";
constexpr const char* kFindDifferenceSymbol = "leapp_find_difference";
constexpr const char* kPrefetchSymbol = "leapp_prefetch";

constexpr uint32_t kTransferThreads = 256;  ///< in a block
constexpr uint32_t kMaxUnitBytes = 16;      ///< what one thread moves with one load and one store

/// Nested loops over units.
struct StridedCopy {
  static constexpr uint32_t kMaxLoops = 33;

  struct Loop {
    uint64_t count;
    int64_t source_stride_bytes;
    int64_t target_stride_bytes;
  };

  uint64_t source;  ///< 0 to take `value`, repeated without end, as the source
  uint64_t target;
  uint64_t unit_count;
  uint32_t unit_bytes;  ///< a power of two that divides both addresses and every stride
  uint32_t value;
  uint32_t loop_count;
  Loop loops[kMaxLoops];  ///< innermost first
};

/// Independent copies and fills, whose addresses may have any alignment.
struct LinearCopies {
  static constexpr uint32_t kMaxPieces = 16;

  struct Piece {
    uint64_t source;  ///< 0 to take `value`, repeated without end, as the source
    uint64_t target;
    uint64_t size_bytes;
    uint32_t value;
    uint32_t end_block;  ///< it has the blocks from the previous piece's end up to here
  };

  Piece pieces[kMaxPieces];
};

/// Ranges of memory to bring into the cache.
struct Prefetch {
  static constexpr uint32_t kMaxRanges = 64;

  struct Range {
    uint64_t address;
    uint64_t size_bytes;
  };

  uint32_t count;
  Range ranges[kMaxRanges];
};

/// Two ranges of memory to compare. Calls never do this; the experiments of `trace` do.
struct RangePair {
  uint64_t first;
  uint64_t second;
  uint64_t size_bytes;
  uint64_t flag;  ///< the address of a 32-bit word, which is set to 1 if the ranges differ
};

template <typename Word, uint32_t kWords = 1>
struct alignas(sizeof(Word) * kWords) Unit {
  Word words[kWords];
};

/// Copies one unit, or with `fills` sets each of its words to `value`.
template <typename Word, uint32_t kWords = 1>
LEAPP_ON_DEVICE void move_unit(uint64_t source, uint64_t target, bool fills = false, uint32_t value = 0) {
  Unit<Word, kWords> unit;
  if (fills) {
    for (Word& word : unit.words) word = static_cast<Word>(value);
  } else {
    unit = *reinterpret_cast<const Unit<Word, kWords>*>(source);
  }
  *reinterpret_cast<Unit<Word, kWords>*>(target) = unit;
}

/// The share of one thread out of `thread_count`.
LEAPP_ON_DEVICE void copy_units(const StridedCopy& copy, uint64_t thread, uint64_t thread_count) {
  for (uint64_t unit = thread; unit < copy.unit_count; unit += thread_count) {
    uint64_t source = copy.source;
    uint64_t target = copy.target;
    uint64_t rest = unit;
    for (uint32_t depth = 0; depth < copy.loop_count; ++depth) {
      const StridedCopy::Loop& loop = copy.loops[depth];
      const uint64_t outer = depth + 1 == copy.loop_count ? 0 : rest / loop.count;
      const uint64_t index = rest - outer * loop.count;
      rest = outer;
      source += index * static_cast<uint64_t>(loop.source_stride_bytes);
      target += index * static_cast<uint64_t>(loop.target_stride_bytes);
    }
    const bool fills = copy.source == 0;
    const uint32_t value = copy.value >> (8 * (source % 4));
    switch (copy.unit_bytes) {
      case 16: move_unit<uint32_t, 4>(source, target, fills, value); break;
      case 8: move_unit<uint32_t, 2>(source, target, fills, value); break;
      case 4: move_unit<uint32_t>(source, target, fills, value); break;
      case 2: move_unit<uint16_t>(source, target, fills, value); break;
      default: move_unit<uint8_t>(source, target, fills, value);
    }
  }
}

/// Moves the whole units that follow `done_bytes`, if the addresses allow it, and gives where those end.
template <typename Word, uint32_t kWords = 1>
LEAPP_ON_DEVICE uint64_t copy_part(const LinearCopies::Piece& piece, uint64_t done_bytes, uint64_t thread,
                                   uint64_t thread_count) {
  constexpr uint64_t kBytes = sizeof(Unit<Word, kWords>);
  if ((piece.source | piece.target) % kBytes != 0) return done_bytes;
  const uint64_t end = piece.size_bytes / kBytes * kBytes;
  for (uint64_t at = done_bytes + thread * kBytes; at < end; at += thread_count * kBytes) {
    move_unit<Word, kWords>(piece.source + at, piece.target + at, piece.source == 0,
                            piece.value >> (8 * (at % 4)));
  }
  return end;
}

LEAPP_ON_DEVICE void copy_pieces(const LinearCopies& copies, uint32_t block, uint32_t thread_in_block) {
  uint32_t index = 0;
  uint64_t first_block = 0;
  for (; copies.pieces[index].end_block <= block; ++index) first_block = copies.pieces[index].end_block;
  const LinearCopies::Piece piece = copies.pieces[index];
  const uint64_t thread = (block - first_block) * kTransferThreads + thread_in_block;
  const uint64_t thread_count = (piece.end_block - first_block) * kTransferThreads;
  uint64_t done_bytes = copy_part<uint32_t, 4>(piece, 0, thread, thread_count);
  done_bytes = copy_part<uint32_t>(piece, done_bytes, thread, thread_count);
  copy_part<uint8_t>(piece, done_bytes, thread, thread_count);
}

/// The share of one thread out of `thread_count`.
LEAPP_ON_DEVICE void find_difference(const RangePair& pair, uint64_t thread, uint64_t thread_count) {
  const uint64_t words =
      (pair.first | pair.second) % sizeof(uint64_t) == 0 ? pair.size_bytes / sizeof(uint64_t) : 0;
  bool differs = false;
  for (uint64_t i = thread; i < words; i += thread_count) {
    differs |=
        reinterpret_cast<const uint64_t*>(pair.first)[i] != reinterpret_cast<const uint64_t*>(pair.second)[i];
  }
  for (uint64_t i = words * sizeof(uint64_t) + thread; i < pair.size_bytes; i += thread_count) {
    differs |=
        reinterpret_cast<const uint8_t*>(pair.first)[i] != reinterpret_cast<const uint8_t*>(pair.second)[i];
  }
  if (differs) *reinterpret_cast<uint32_t*>(pair.flag) = 1;
}

}  // namespace leapp
