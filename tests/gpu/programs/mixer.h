#pragma once

// What mixer.cu computes, on the host. mixer.py has the same in NumPy.

#include <cstdint>
#include <random>
#include <vector>

constexpr uint32_t kRows = 256;
constexpr uint32_t kCount = 4 * kRows;
constexpr uint32_t kTableSize = 1 << 18;
using Values = std::vector<uint32_t>;

inline uint32_t table_entry(uint32_t index) { return index % kTableSize * 2654435761U; }

inline Values random_values(std::mt19937& random) {
  Values values(kCount);
  for (uint32_t& value : values) value = static_cast<uint32_t>(random());
  return values;
}

struct Mixer {
  Values h = Values(kCount, 1);
  Values y = Values(kCount);
  Values z = Values(kCount);

  void step(const Values& a, const Values& b) {
    for (uint32_t i = 0; i < kCount; ++i) {
      const uint32_t mirrored = (kRows - 1 - i / 4) * 4 + i % 4;
      y[i] = table_entry(a[mirrored]);
      h[i] = h[i] * 3 + table_entry(b[mirrored]);
      z[i] = a[i] + y[i] + h[i];
    }
  }
};
