#include "tensor/compare.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace leapp {
namespace {

constexpr long double kInfinity = std::numeric_limits<long double>::infinity();

float float_of_half(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// Calls `use` with the element as a bool, an int64_t, a uint64_t, a float or a double, which loses nothing.
template <typename Use>
auto with_element(Dtype dtype, ByteSpan data, uint64_t position, Use use) {
  switch (dtype) {
    case Dtype::kBool: return use(load<uint8_t>(data, position) != 0);
    case Dtype::kInt8: return use(int64_t{load<int8_t>(data, position)});
    case Dtype::kInt16: return use(int64_t{load<int16_t>(data, position * 2)});
    case Dtype::kInt32: return use(int64_t{load<int32_t>(data, position * 4)});
    case Dtype::kInt64: return use(load<int64_t>(data, position * 8));
    case Dtype::kUint8: return use(uint64_t{load<uint8_t>(data, position)});
    case Dtype::kUint16: return use(uint64_t{load<uint16_t>(data, position * 2)});
    case Dtype::kUint32: return use(uint64_t{load<uint32_t>(data, position * 4)});
    case Dtype::kUint64: return use(load<uint64_t>(data, position * 8));
    case Dtype::kFloat16: return use(float_of_half(load<uint16_t>(data, position * 2)));
    case Dtype::kBfloat16:
      return use(std::bit_cast<float>(uint32_t{load<uint16_t>(data, position * 2)} << 16));
    case Dtype::kFloat32: return use(load<float>(data, position * 4));
    case Dtype::kFloat64: break;
  }
  return use(load<double>(data, position * 8));
}

/// A long double holds every 64-bit integer, and the difference of any two doubles without overflow.
long double value_at(Dtype dtype, ByteSpan data, uint64_t position) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  return with_element(dtype, data, position, [](auto value) { return static_cast<long double>(value); });
}

double finite(long double value) {
  return static_cast<double>(std::min<long double>(value, std::numeric_limits<double>::max()));
}

/// The first and the worst of a set of elements.
struct Extremes {
  uint64_t count = 0;
  uint64_t first = 0;
  uint64_t worst = 0;
  long double worst_error = -1;

  void add(uint64_t position, long double error) {
    if (count++ == 0) first = position;
    if (error <= worst_error) return;
    worst = position;
    worst_error = error;
  }
};

/// Of `errors` and `zero_count` further zeros, which are not stored because most elements are usually equal.
Percentiles percentiles_of(std::vector<double> errors, uint64_t zero_count) {
  const auto at = [&](uint64_t percent) {
    const uint64_t rank = ((zero_count + errors.size()) * percent + 99) / 100;
    if (rank <= zero_count) return 0.0;
    const auto nth = errors.begin() + static_cast<ptrdiff_t>(rank - zero_count - 1);
    std::nth_element(errors.begin(), nth, errors.end());
    return *nth;
  };
  return {at(50), at(90), at(99), at(100)};
}

Difference difference_at(const TensorType& type, ByteSpan expected, ByteSpan actual, uint64_t position) {
  Difference difference{.index = Shape(type.shape.size()),
                        .expected = element_text(type.dtype, expected, position),
                        .actual = element_text(type.dtype, actual, position)};
  for (size_t axis = type.shape.size(); axis-- > 0;) {
    difference.index[axis] = static_cast<int64_t>(position % type.shape[axis]);
    position /= type.shape[axis];
  }
  return difference;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::kExact) return "exact";
  return verdict == Verdict::kFailed ? "failed" : "within_tolerance";
}

std::string element_text(Dtype dtype, ByteSpan data, uint64_t position) {
  // The sign of a NaN means nothing, and would look like a difference.
  if (std::isnan(value_at(dtype, data, position))) return "nan";
  return with_element(dtype, data, position, [](auto value) { return formatted("{}", value); });
}

Comparison compare(const TensorType& type, ByteSpan expected, ByteSpan actual, const Tolerance& tolerance) {
  assert(expected.size() == type.size_bytes() && actual.size() == type.size_bytes());
  const uint64_t count = type.element_count();
  if (text_of(expected) == text_of(actual)) return {.element_count = count};

  const uint64_t width = size_of(type.dtype);
  const bool rounds = is_floating(type.dtype);
  Extremes different;
  Extremes failed;
  std::vector<double> absolute;
  std::vector<double> relative;
  for (uint64_t position = 0; position < count; ++position) {
    if (std::memcmp(&expected[position * width], &actual[position * width], width) == 0) continue;
    const long double wanted = value_at(type.dtype, expected, position);
    const long double found = value_at(type.dtype, actual, position);
    if (std::isnan(wanted) && std::isnan(found)) continue;
    const bool measurable = std::isfinite(wanted) && std::isfinite(found);
    const long double error = measurable ? std::abs(found - wanted) : kInfinity;
    different.add(position, error);
    const long double allowed =
        tolerance.margin + (rounds ? tolerance.absolute() + tolerance.relative() * std::abs(wanted) : 0);
    if (tolerance.exact || !measurable || !(error <= allowed) || (!rounds && allowed == 0))
      failed.add(position, error);
    if (measurable) absolute.push_back(finite(error));
    if (measurable && wanted != 0) relative.push_back(finite(error / std::abs(wanted)));
  }
  if (different.count == 0) return {.element_count = count};

  const Extremes& shown = failed.count > 0 ? failed : different;
  return {.verdict = failed.count > 0 ? Verdict::kFailed : Verdict::kWithinTolerance,
          .element_count = count,
          .different_count = different.count,
          .failed_count = failed.count,
          .first = difference_at(type, expected, actual, shown.first),
          .worst = difference_at(type, expected, actual, shown.worst),
          .absolute_error = percentiles_of(std::move(absolute), count - different.count),
          .relative_error = percentiles_of(std::move(relative), count - different.count)};
}

}  // namespace leapp
