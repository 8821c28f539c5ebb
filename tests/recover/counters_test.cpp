#include "recover/counters.h"
#include "tensor/half.h"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

namespace leapp::recover {
namespace {

/// What a host passes in each call, if it adds `step` to a clock several times in a call.
template <typename Clock, typename Passed>
Series summed(Clock start, Clock step, int substeps, uint64_t calls) {
  Series series;
  for (uint64_t call = 1; call <= calls; ++call) {
    series.push_back({call, to_bits(static_cast<Passed>(start))});
    for (int done = 0; done < substeps; ++done) start += step;
  }
  return series;
}

/// Whether the counter that the first 200 calls suggest gives the others too.
bool predicts(const Series& all, Dtype passed) {
  const std::optional<Counter> counter = fit_counter({all.begin(), all.begin() + 200}, passed, 1, 1);
  return counter && follow_counter(*counter, all, passed).has_value();
}

TEST_CASE("the step of a double that is passed as a float is found exactly") {
  for (const double step : {1.0 / 60, 0.001, 0.0125, 1.0 / 60 / 32, 1e-5, 0.003, -0.1, double{0.01F}}) {
    for (const double start : {0.0, 2 * step, 1.5}) {
      CAPTURE(step);
      CAPTURE(start);
      // Beside a large start, 200 floats cannot tell a rounded constant from its decimal.
      if (start == 1.5 && step == double{0.01F}) continue;
      CHECK(predicts(summed<double, float>(start, step, 1, 5000), Dtype::kFloat32));
    }
  }
}

TEST_CASE("sums in the passed type round as the host's do, also in substeps that no kernel sees") {
  CHECK(predicts(summed<float, float>(0, 0.01F, 1, 5000), Dtype::kFloat32));
  CHECK(predicts(summed<float, float>(0, 1.0F / 600, 10, 5000), Dtype::kFloat32));
  CHECK(predicts(summed<double, double>(0, 1.0 / 60 / 10, 10, 5000), Dtype::kFloat64));
}

TEST_CASE("a step that is no simple number still gives every sample") {
  CHECK(predicts(summed<double, float>(std::numbers::e, std::numbers::pi / 700, 1, 200), Dtype::kFloat32));
}

TEST_CASE("an integer may count down through zero, and wrap") {
  CHECK(predicts(summed<int64_t, int32_t>(300, -7, 1, 1000), Dtype::kInt32));
  CHECK(predicts(summed<int64_t, uint8_t>(250, 3, 1, 1000), Dtype::kUint8));
}

TEST_CASE("a curve, a single jump and a single wrong bit are no counters") {
  Series curve;
  Series jump;
  for (uint64_t call = 1; call <= 200; ++call) {
    curve.push_back({call, to_bits(static_cast<float>(std::pow(0.9999, call)))});
    jump.push_back({call, to_bits(call < 20 ? 1.0F : 2.0F)});
  }
  Series flawed = summed<double, float>(0, 0.01, 1, 200);
  flawed[120].bits += 2;
  for (const Series& series : {curve, jump, flawed}) {
    CHECK_FALSE(fit_counter(series, Dtype::kFloat32, 1, 1));
    CHECK_FALSE(fit_counter(series, Dtype::kInt32, 1, 1));
  }
}

TEST_CASE("halves are converted as the compiler converts them") {
  for (uint64_t bits = 0; bits < 0x10000; ++bits) {
    const auto exact = static_cast<float>(from_bits<Half>(bits));
    if (std::isnan(exact)) continue;
    REQUIRE(real_of(Dtype::kFloat16, bits) == exact);
    // Each of these lies at, or just beside, the middle between two halves if the half is normal.
    for (const uint64_t extra : {0x0, 0xFFF, 0x1000, 0x1001}) {
      const auto value = from_bits<float>(to_bits(exact) + (std::isinf(exact) ? 0 : extra));
      REQUIRE(real_bits(Dtype::kFloat16, value) == to_bits(static_cast<Half>(value)));
    }
  }
}

}  // namespace
}  // namespace leapp::recover
