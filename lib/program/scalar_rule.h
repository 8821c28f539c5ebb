#pragma once

// The arithmetic that a model does in the place of the traced program's host: adding a step to a number, and
// converting the sum to the type of a kernel's argument. Every number is held as its bits, in the low bytes
// of a word. Both nvcc and the host compiler read this file, so the GPU and recovery compute the same bits.

#include <cstdint>
#include <cstring>

#include "tensor/type.h"

#ifdef __CUDACC__
#define LEAPP_ANYWHERE __device__ __forceinline__
#else
#define LEAPP_ANYWHERE inline
#endif

namespace leapp {

struct ScalarRule {
  Dtype stored = Dtype::kInt64;
  Dtype result = Dtype::kInt64;  ///< a floating type if `stored` is one

  /// `step`, which has the stored type, is added `steps` times. Floats are rounded after each addition.
  uint64_t step = 0;
  uint32_t steps = 0;
  uint64_t modulus = 0;  ///< if it is not 0, the sum of integers is reduced by it

  bool operator==(const ScalarRule&) const = default;
};

template <typename Number>
LEAPP_ANYWHERE Number from_bits(uint64_t bits) {
  Number number;
  memcpy(&number, &bits, sizeof number);
  return number;
}

template <typename Number>
LEAPP_ANYWHERE uint64_t to_bits(Number number) {
  uint64_t bits = 0;
  memcpy(&bits, &number, sizeof number);
  return bits;
}

/// As `size_of`, which the GPU cannot call.
LEAPP_ANYWHERE uint32_t scalar_bytes(Dtype dtype) {
  switch (dtype) {
    case Dtype::kBool:
    case Dtype::kInt8:
    case Dtype::kUint8: return 1;
    case Dtype::kInt16:
    case Dtype::kUint16:
    case Dtype::kFloat16:
    case Dtype::kBfloat16: return 2;
    case Dtype::kInt32:
    case Dtype::kUint32:
    case Dtype::kFloat32: return 4;
    default: return 8;
  }
}

/// Extends the sign of an integer of that type.
LEAPP_ANYWHERE int64_t integer_of(Dtype dtype, uint64_t bits) {
  const uint32_t unused = 64 - 8 * scalar_bytes(dtype);
  const bool is_signed = dtype == Dtype::kInt8 || dtype == Dtype::kInt16 || dtype == Dtype::kInt32;
  return is_signed ? static_cast<int64_t>(bits << unused) >> unused
                   : static_cast<int64_t>(bits << unused >> unused);
}

LEAPP_ANYWHERE double real_of(Dtype dtype, uint64_t bits) {
  switch (dtype) {
    case Dtype::kFloat64: return from_bits<double>(bits);
    case Dtype::kFloat32: return from_bits<float>(bits);
    case Dtype::kBfloat16: return from_bits<float>(bits << 16);
    case Dtype::kFloat16: {
      const uint64_t moved = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13;
      return (bits & 0x7C00) == 0x7C00 ? from_bits<float>(moved | 0x7F800000)
                                       : from_bits<float>(moved) * 0x1p112;
    }
    case Dtype::kUint64: return static_cast<double>(bits);
    default: return static_cast<double>(integer_of(dtype, bits));
  }
}

LEAPP_ANYWHERE uint64_t half_bits(float value) {
  const uint64_t sign = to_bits(value) >> 16 & 0x8000;
  const uint64_t magnitude = to_bits(value) & 0x7FFFFFFF;
  if (magnitude >= to_bits(65536.0F)) return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
  // Beside 0.5, a float's last bit is worth as much as a subnormal half's, so the addition does the rounding.
  if (magnitude < to_bits(0x1p-14F))
    return sign | (to_bits(from_bits<float>(magnitude) + 0.5F) - to_bits(0.5F));
  return sign | (magnitude - to_bits(0x1p-15F) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

/// Rounds to a floating type. The types of 16 bits are reached through float32, as frameworks reach them.
LEAPP_ANYWHERE uint64_t real_bits(Dtype dtype, double value) {
  if (dtype == Dtype::kFloat64) return to_bits(value);
  const auto single = static_cast<float>(value);
  const uint64_t bits = to_bits(single);
  if (dtype == Dtype::kFloat32) return bits;
  if (dtype == Dtype::kFloat16) return half_bits(single);
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

LEAPP_ANYWHERE bool is_real(Dtype dtype) {
  return dtype == Dtype::kFloat64 || dtype == Dtype::kFloat32 || dtype == Dtype::kFloat16 ||
         dtype == Dtype::kBfloat16;
}

/// Returns the bits of the result, with zeros above them.
LEAPP_ANYWHERE uint64_t evaluate(const ScalarRule& rule, uint64_t stored) {
  if (is_real(rule.stored)) {
    // A double has enough digits for a sum of two floats to be rounded as a float addition rounds it.
    const double step = real_of(rule.stored, rule.step);
    for (uint32_t done = 0; done < rule.steps; ++done)
      stored = real_bits(rule.stored, real_of(rule.stored, stored) + step);
    return real_bits(rule.result, real_of(rule.stored, stored));
  }
  uint64_t sum = static_cast<uint64_t>(integer_of(rule.stored, stored)) + rule.step * rule.steps;
  if (rule.modulus != 0) sum %= rule.modulus;
  if (is_real(rule.result)) return real_bits(rule.result, real_of(rule.stored, sum));
  if (rule.result == Dtype::kBool) return sum != 0 ? 1 : 0;
  const uint32_t unused = 64 - 8 * scalar_bytes(rule.result);
  return static_cast<uint64_t>(integer_of(rule.stored, sum)) << unused >> unused;
}

}  // namespace leapp
