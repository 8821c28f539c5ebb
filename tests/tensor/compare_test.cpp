#include "tensor/compare.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>

namespace leapp {
namespace {

template <typename T>
Comparison compared(Dtype dtype, const std::vector<T>& expected, const std::vector<T>& actual,
                    const Tolerance& tolerance = {}, Shape shape = {}) {
  if (shape.empty()) shape = {static_cast<int64_t>(expected.size())};
  return compare({dtype, shape}, std::as_bytes(std::span{expected}), std::as_bytes(std::span{actual}),
                 tolerance);
}

Verdict verdict(float expected, float actual, const Tolerance& tolerance = {}) {
  return compared<float>(Dtype::kFloat32, {expected}, {actual}, tolerance).verdict;
}

}  // namespace

TEST_CASE("the tolerance is atol plus rtol times the expected value") {
  const Tolerance tolerance{.rtol = 0.5, .atol = 1};
  CHECK(verdict(4, 4, tolerance) == Verdict::kExact);
  CHECK(verdict(4, 7, tolerance) == Verdict::kWithinTolerance);
  CHECK(verdict(4, 7.01F, tolerance) == Verdict::kFailed);
  CHECK(verdict(-4, -1, tolerance) == Verdict::kWithinTolerance);
  CHECK(verdict(4, 4.0001F, {.exact = true}) == Verdict::kFailed);
  CHECK(compared<float>(Dtype::kFloat32, {}, {}).verdict == Verdict::kExact);
}

TEST_CASE("zeros of different signs are close but not exact") {
  CHECK(verdict(0.0F, -0.0F) == Verdict::kWithinTolerance);
  CHECK(verdict(0.0F, -0.0F, {.exact = true}) == Verdict::kFailed);
}

TEST_CASE("a NaN equals any NaN in the same place, and nothing else") {
  const Tolerance widest{.rtol = INFINITY, .atol = INFINITY};
  CHECK(verdict(NAN, std::bit_cast<float>(0xFFC00001)) == Verdict::kExact);
  CHECK(verdict(NAN, 1, widest) == Verdict::kFailed);
  CHECK(verdict(1, NAN, widest) == Verdict::kFailed);
  const Comparison moved = compared<float>(Dtype::kFloat32, {1, -NAN, 2}, {100, 2, NAN});
  CHECK(moved.failed_count == 3);
  CHECK(moved.worst->index == Shape{1});
  CHECK(moved.worst->expected == "nan");
  CHECK(moved.absolute_error.max == 99);
}

TEST_CASE("an infinity equals only itself") {
  CHECK(verdict(INFINITY, INFINITY) == Verdict::kExact);
  CHECK(verdict(INFINITY, -INFINITY) == Verdict::kFailed);
  CHECK(verdict(INFINITY, 3e38F) == Verdict::kFailed);
  constexpr double kLargest = std::numeric_limits<double>::max();
  CHECK(compared<double>(Dtype::kFloat64, {kLargest}, {-kLargest}).absolute_error.max == kLargest);
}

TEST_CASE("a failure is located by its first and its worst element, not by those that pass") {
  const Comparison result =
      compared<float>(Dtype::kFloat32, {1e6, 1, 1, 0.1F, 1, 1}, {1e6 + 64, 1, 2, 5, 1, 1.5}, {}, {2, 3});
  CHECK(result.element_count == 6);
  CHECK(result.different_count == 4);
  CHECK(result.failed_count == 3);
  CHECK(result.first->index == Shape{0, 2});
  CHECK(result.worst->index == Shape{1, 0});
  CHECK(result.worst->expected == "0.1");
  CHECK(result.worst->actual == "5");
}

TEST_CASE("percentiles count the equal elements too") {
  const std::vector<float> expected(100, 2);
  std::vector<float> actual = expected;
  for (int i = 1; i <= 20; ++i) actual[i * 4] += static_cast<float>(21 - i);
  const Comparison result = compared(Dtype::kFloat32, expected, actual);
  CHECK(result.absolute_error.p50 == 0);
  CHECK(result.absolute_error.p90 == 10);
  CHECK(result.absolute_error.p99 == 19);
  CHECK(result.absolute_error.max == 20);
  CHECK(result.relative_error.max == 10);
  CHECK(compared<float>(Dtype::kFloat32, {0}, {1}).relative_error.max == 0);
}

TEST_CASE("integers and bools have no tolerance, and keep every digit") {
  const Comparison wide = compared<uint64_t>(Dtype::kUint64, {UINT64_MAX}, {UINT64_MAX - 1});
  CHECK(wide.verdict == Verdict::kFailed);
  CHECK(wide.first->expected == "18446744073709551615");
  CHECK(wide.first->actual == "18446744073709551614");
  CHECK(wide.absolute_error.max == 1);
  CHECK(compared<int64_t>(Dtype::kInt64, {INT64_MIN}, {0}).first->expected == "-9223372036854775808");
  CHECK(compared<int8_t>(Dtype::kInt8, {-3}, {4}, {.atol = 100}).first->expected == "-3");
  CHECK(compared<uint8_t>(Dtype::kBool, {1}, {0}, {.atol = 100}).verdict == Verdict::kFailed);
  CHECK(compared<uint8_t>(Dtype::kBool, {1}, {0}).first->actual == "false");
  CHECK(compared<double>(Dtype::kFloat64, {0.1 + 0.2}, {0.3}).first->expected == "0.30000000000000004");
}

TEST_CASE("half-precision values are decoded") {
  const auto text = [](Dtype dtype, uint16_t bits) {
    return element_text(dtype, std::as_bytes(std::span{&bits, 1}), 0);
  };
  CHECK(text(Dtype::kFloat16, 0xC100) == "-2.5");
  CHECK(text(Dtype::kFloat16, 0x7BFF) == "65504");
  CHECK(text(Dtype::kFloat16, 0x0001) == "5.9604645e-08");
  CHECK(text(Dtype::kFloat16, 0xFC00) == "-inf");
  CHECK(text(Dtype::kFloat16, 0x7C01) == "nan");
  CHECK(text(Dtype::kBfloat16, 0xC020) == "-2.5");
  CHECK(compared<uint16_t>(Dtype::kFloat16, {0x3C00}, {0x3C01}).verdict == Verdict::kWithinTolerance);
  CHECK(compared<uint16_t>(Dtype::kBfloat16, {0x3F80}, {0x3F81}).verdict == Verdict::kFailed);
}

}  // namespace leapp
