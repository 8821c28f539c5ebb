#include "validate/far_inputs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "program/names.h"
#include "tensor/half.h"

namespace leapp {
namespace {

/// Two calls let the second read the state that the first left.
constexpr size_t kCallsInASet = 2;

struct Recipe {
  double scale = 1;
  bool reorders_integers = false;
  const char* description = "";
};

constexpr std::array<Recipe, 4> kRecipes{{
    {1e-3, false, "about 1000 times as small as the traced ones"},
    {-30, false, "about 30 times as large as the traced ones, and negated"},
    {1e3, false, "about 1000 times as large as the traced ones"},
    {1e6, true, "about a million times as large as the traced ones, with integers reordered"},
}};

/// The upper half of a float.
struct Bfloat16 {
  uint16_t bits = 0;

  Bfloat16() = default;
  explicit Bfloat16(double value) : bits(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16) {}
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

/// Adds noise of the tensor's own magnitude before scaling, so that zeros move too and both signs occur.
template <typename Float>
void scale_floats(Bytes& bytes, double scale, double largest, std::mt19937& random) {
  const size_t count = bytes.size() / sizeof(Float);
  const auto element = [&](size_t index) {
    const auto value = static_cast<double>(load<Float>(bytes, index * sizeof(Float)));
    return std::isfinite(value) ? value : 0;
  };
  double magnitude = 0;
  for (size_t index = 0; index < count; ++index)
    magnitude += std::abs(element(index)) / static_cast<double>(count);
  if (magnitude == 0) magnitude = 1;
  std::uniform_real_distribution<double> noise{-2, 2};
  for (size_t index = 0; index < count; ++index) {
    const double value = std::clamp(scale * (element(index) + magnitude * noise(random)), -largest, largest);
    store(bytes, index * sizeof(Float), static_cast<Float>(value));
  }
}

Blob far_value(Dtype dtype, const Blob& traced, const Recipe& recipe, std::mt19937& random) {
  constexpr double kLargestHalf = 65504;
  constexpr double kLargestFloat = 1e38;
  Bytes bytes = traced.bytes();
  switch (dtype) {
    case Dtype::kFloat16: scale_floats<Half>(bytes, recipe.scale, kLargestHalf, random); break;
    case Dtype::kBfloat16: scale_floats<Bfloat16>(bytes, recipe.scale, kLargestFloat, random); break;
    case Dtype::kFloat32: scale_floats<float>(bytes, recipe.scale, kLargestFloat, random); break;
    case Dtype::kFloat64: scale_floats<double>(bytes, recipe.scale, kLargestFloat, random); break;
    case Dtype::kBool:
      std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() % 2); });
      break;
    default:
      // A port of bytes may hold wider values, which a shift by a multiple of 8 bytes keeps whole.
      if (recipe.reorders_integers)
        std::ranges::rotate(bytes, bytes.begin() + static_cast<ptrdiff_t>(bytes.size() / 16 * 8));
  }
  return Blob{std::move(bytes)};
}

}  // namespace

std::vector<InputSet> far_inputs(const Region& region) {
  std::mt19937 random;  // the default seed makes the sets the same in every run
  std::vector<InputSet> sets;
  for (const Recipe& recipe : kRecipes) {
    InputSet& set = sets.emplace_back(InputSet{recipe.description});
    for (const Case& traced : std::span{region.cases}.last(std::min(region.cases.size(), kCallsInASet))) {
      Case& call = set.calls.emplace_back(Case{traced.call, Table<PortId, PortValues>(region.ports.size())});
      for (const PortId id : region.ports.ids()) {
        if (region.ports[id].role != PortRole::kInput) continue;
        call.values[id].before =
            far_value(region.ports[id].type.dtype, traced.values[id].before, recipe, random);
      }
    }
  }
  return sets;
}

std::vector<InputSet> distinct_far_inputs(const Region& region) {
  std::vector<InputSet> sets = far_inputs(region);
  if (ports_with_role(region, PortRole::kInput).empty()) sets.resize(1);
  return sets;
}

}  // namespace leapp
