#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace leapp {

using Bytes = std::vector<std::byte>;
using ByteSpan = std::span<const std::byte>;

inline ByteSpan bytes_of(std::string_view text) { return std::as_bytes(std::span{text}); }

inline std::string_view text_of(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Whether `size` bytes at `offset` lie within `total` bytes. Safe against overflow.
constexpr bool fits(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// The value at `offset`, at any alignment. The caller has checked the bounds.
template <typename T>
T load(ByteSpan bytes, size_t offset) {
  assert(fits(offset, sizeof(T), bytes.size()));
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

/// Writes `value` at `offset`, at any alignment. The caller has checked the bounds.
template <typename T>
void store(std::span<std::byte> bytes, size_t offset, const T& value) {
  assert(fits(offset, sizeof(T), bytes.size()));
  std::memcpy(bytes.data() + offset, &value, sizeof(T));
}

}  // namespace leapp
