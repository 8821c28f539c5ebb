#include "recover/counters.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "program/check.h"

namespace leapp::recover {
namespace {

/// Half the distance between a number of that type and the next.
double half_ulp(Dtype dtype, double value) {
  const uint64_t bits = real_bits(dtype, std::abs(value));
  return (real_of(dtype, bits + 1) - real_of(dtype, bits)) / 2;
}

/// Numbers that a programmer might have written and that lie near `estimate`, those with the fewest digits
/// first.
std::vector<double> simple_numbers(double estimate, double error) {
  constexpr int kDoubleDigits = 17;
  constexpr double kLargestTerm = 1e9;
  if (std::abs(estimate) <= error) return {0, estimate};
  std::multimap<double, double> by_digits;
  const auto offer = [&](double digits, double number) {
    const bool near = std::abs(number - estimate) <= error;
    if (near) by_digits.emplace(digits, number);
    return near;
  };
  // A constant that was a float is simple before it was rounded.
  const auto offer_both = [&](double digits, double number) {
    offer(digits + 1, static_cast<float>(number));
    return offer(digits, number);
  };
  for (int digits = 1; digits <= kDoubleDigits; ++digits) {
    if (offer_both(digits, std::strtod(formatted("{:.{}e}", estimate, digits - 1).c_str(), nullptr))) break;
  }
  // The convergents of a continued fraction are the best fractions for their size.
  std::pair<double, double> earlier{0, 1};
  std::pair<double, double> latest{1, 0};
  for (double rest = std::abs(estimate); rest < kLargestTerm && latest.second < kLargestTerm;) {
    const double whole = std::floor(rest);
    earlier =
        std::exchange(latest, {whole * latest.first + earlier.first, whole * latest.second + earlier.second});
    const auto [above, below] = latest;
    if (above != 0 && offer_both(std::log10(above * below), std::copysign(above / below, estimate))) break;
    rest = 1 / (rest - whole);
  }
  std::vector<double> numbers;
  for (const auto& [digits, number] : by_digits) numbers.push_back(number);
  // A quotient of quotients may be a neighbour of the fraction.
  for (const double number : std::vector{numbers})
    numbers.insert(numbers.end(), {std::nextafter(number, INFINITY), std::nextafter(number, -INFINITY)});
  numbers.push_back(estimate);
  return numbers;
}

bool gives(const Counter& counter, const ScalarRule& rule, const Series& samples) {
  Counter now = counter;
  return std::ranges::all_of(samples, [&](const Sample& sample) {
    now = {sample.call, now.at(sample.call), counter.advance};
    return evaluate(rule, now.start) == sample.bits;
  });
}

std::optional<Counter> fit_integers(const Series& samples, Dtype passed, uint64_t first_call) {
  const Sample& first = samples.front();
  const Sample& second = *std::ranges::upper_bound(samples, first.call, {}, &Sample::call);
  const Dtype narrow = size_of(passed) == 1 ? Dtype::kInt8 : size_of(passed) == 2 ? Dtype::kInt16 : passed;
  const auto step = static_cast<uint64_t>(integer_of(narrow, second.bits - first.bits) /
                                          static_cast<int64_t>(second.call - first.call));
  const Counter counter{first_call,
                        integer_of(passed, first.bits) - step * (first.call - first_call),
                        {.step = step, .steps = 1}};
  return gives(counter, {.result = passed}, samples) ? std::optional{counter} : std::nullopt;
}

/// Fits a sum of floats of the type `stored`, to which each call adds `steps` times.
class SumFitter {
 public:
  SumFitter(const Series& samples, Dtype passed, uint64_t first_call, Dtype stored, uint32_t steps)
      : samples_(samples), passed_(passed), first_call_(first_call), stored_(stored), steps_(steps) {
    const Sample& first = samples.front();
    const Sample& last = samples.back();
    const double additions = additions_before(last) - additions_before(first);
    step_ = (value_of(last) - value_of(first)) / additions;
    const double largest = std::max(std::abs(value_of(first)), std::abs(value_of(last)));
    error_ = (slack_of(first) + slack_of(last)) / additions + half_ulp(stored, largest);
  }

  std::optional<Counter> with_simple_step() const {
    for (const double step : simple_numbers(step_, error_)) {
      if (const std::optional<Counter> counter = with_step(step)) return counter;
    }
    return std::nullopt;
  }

  /// Takes the step that leaves the most room for the start. That room is a concave function of the step.
  std::optional<Counter> with_any_step() const {
    constexpr int kRounds = 100;
    double low = step_ - error_;
    double high = step_ + error_;
    const auto room = [&](double step) {
      const auto [least, most] = starts_for(step);
      return most - least;
    };
    for (int round = 0; round < kRounds; ++round) {
      const double third = (high - low) / 3;
      if (room(low + third) < room(high - third)) {
        low += third;
      } else {
        high -= third;
      }
    }
    return with_step((low + high) / 2);
  }

 private:
  double value_of(const Sample& sample) const { return real_of(passed_, sample.bits); }
  double slack_of(const Sample& sample) const { return half_ulp(passed_, value_of(sample)); }
  double additions_before(const Sample& sample) const {
    return static_cast<double>(sample.call - first_call_) * steps_;
  }

  /// The starts from which exact sums would round to every sample.
  std::pair<double, double> starts_for(double step) const {
    std::pair<double, double> range{-INFINITY, INFINITY};
    for (const Sample& sample : samples_) {
      const double start = value_of(sample) - additions_before(sample) * step;
      range = {std::max(range.first, start - slack_of(sample)),
               std::min(range.second, start + slack_of(sample))};
    }
    return range;
  }

  std::optional<Counter> with_step(double step) const {
    const ScalarRule advance{stored_, stored_, real_bits(stored_, step), steps_};
    const Sample& first = samples_.front();
    const double estimate = value_of(first) - additions_before(first) * step;
    std::vector<double> starts;
    // Most clocks have started from zero, some calls before the first that is known.
    if (const double earlier = std::round(estimate / step); earlier >= 0 && earlier <= kMaxScalarSteps) {
      starts.push_back(
          real_of(stored_, evaluate({stored_, stored_, advance.step, static_cast<uint32_t>(earlier)}, 0)));
    }
    std::ranges::copy(simple_numbers(estimate, slack_of(first)), std::back_inserter(starts));
    const auto [least, most] = starts_for(step);
    starts.push_back((least + most) / 2);
    for (const double start : starts) {
      const Counter counter{first_call_, real_bits(stored_, start), advance};
      if (gives(counter, {stored_, passed_}, samples_)) return counter;
    }
    return std::nullopt;
  }

  const Series& samples_;
  Dtype passed_;
  uint64_t first_call_;
  Dtype stored_;
  uint32_t steps_;
  double step_ = 0;   ///< An estimate.
  double error_ = 0;  ///< How far off that may be.
};

/// A quick test that spares most series the search.
bool is_nearly_straight(const Series& samples, Dtype passed) {
  constexpr double kMostBend = 0.05;
  const double first = real_of(passed, samples.front().bits);
  const double rise = real_of(passed, samples.back().bits) - first;
  const auto calls = static_cast<double>(samples.back().call - samples.front().call);
  return rise != 0 && std::ranges::all_of(samples, [&](const Sample& sample) {
           const double expected =
               first + rise * static_cast<double>(sample.call - samples.front().call) / calls;
           return std::abs(real_of(passed, sample.bits) - expected) <=
                  kMostBend * std::abs(rise) + 2 * half_ulp(passed, expected);
         });
}

std::optional<Counter> fit_floats(const Series& samples, Dtype passed, uint64_t first_call,
                                  uint32_t likely_steps) {
  if (!is_nearly_straight(samples, passed)) return std::nullopt;
  const auto with_steps = [&](uint32_t steps) {
    std::optional<Counter> counter =
        SumFitter{samples, passed, first_call, Dtype::kFloat64, steps}.with_simple_step();
    if (counter || passed != Dtype::kFloat32) return counter;
    return SumFitter{samples, passed, first_call, passed, steps}.with_simple_step();
  };
  std::optional<Counter> counter = with_steps(likely_steps);
  if (!counter)
    counter = SumFitter{samples, passed, first_call, Dtype::kFloat64, likely_steps}.with_any_step();
  for (uint32_t steps = 1; !counter && steps <= kMostSubsteps; ++steps) counter = with_steps(steps);
  return counter;
}

}  // namespace

uint64_t Counter::at(uint64_t call) const {
  if (!is_floating(advance.stored)) return start + advance.step * advance.steps * (call - first_call);
  uint64_t bits = start;
  for (uint64_t done = first_call; done < call; ++done) bits = evaluate(advance, bits);
  return bits;
}

std::optional<Counter> fit_counter(const Series& samples, Dtype passed, uint64_t first_call,
                                   uint32_t likely_steps) {
  // Any two values lie on a line.
  std::set<uint64_t> values;
  for (const Sample& sample : samples) values.insert(sample.bits);
  if (values.size() < 3 || samples.front().call == samples.back().call) return std::nullopt;
  return is_floating(passed) ? fit_floats(samples, passed, first_call, likely_steps)
                             : fit_integers(samples, passed, first_call);
}

std::optional<ScalarRule> follow_counter(const Counter& counter, const Series& samples, Dtype passed) {
  const ScalarRule& advance = counter.advance;
  if (samples.empty() || is_floating(passed) != is_floating(advance.stored)) return std::nullopt;
  const Sample& first = samples.front();
  ScalarRule rule{advance.stored, passed};
  if (is_floating(passed)) {
    const double ahead = real_of(passed, first.bits) - real_of(advance.stored, counter.at(first.call));
    const double steps = std::round(ahead / real_of(advance.stored, advance.step));
    if (!(steps >= 0 && steps <= advance.steps)) return std::nullopt;
    rule.steps = static_cast<uint32_t>(steps);
    rule.step = rule.steps != 0 ? advance.step : 0;
  } else {
    rule.step = integer_of(passed, first.bits) - counter.at(first.call);
    rule.steps = rule.step != 0 ? 1 : 0;
  }
  return gives(counter, rule, samples) ? std::optional{rule} : std::nullopt;
}

std::optional<ScalarRule> fit_advance(std::span<const std::pair<uint64_t, uint64_t>> pairs, Dtype dtype) {
  const auto holds = [&](const ScalarRule& rule) {
    return std::ranges::all_of(pairs,
                               [&](const auto& pair) { return evaluate(rule, pair.first) == pair.second; });
  };
  if (const ScalarRule unchanged{dtype, dtype}; holds(unchanged)) return unchanged;
  // The pair that is nearest to zero shows the step best.
  const auto [before, after] = *std::ranges::min_element(pairs, {}, [&](const auto& pair) {
    return std::abs(real_of(dtype, pair.first)) + std::abs(real_of(dtype, pair.second));
  });
  if (!is_floating(dtype)) {
    const ScalarRule rule{dtype, dtype,
                          static_cast<uint64_t>(integer_of(dtype, after)) - integer_of(dtype, before), 1};
    return holds(rule) ? std::optional{rule} : std::nullopt;
  }
  const double rise = real_of(dtype, after) - real_of(dtype, before);
  if (!std::isfinite(rise)) return std::nullopt;
  const double error = 2 * half_ulp(dtype, std::abs(real_of(dtype, before)) + std::abs(rise));
  for (uint32_t steps = 1; steps <= kMostSubsteps; ++steps) {
    for (const double step : simple_numbers(rise / steps, error)) {
      if (const ScalarRule rule{dtype, dtype, real_bits(dtype, step), steps}; holds(rule)) return rule;
    }
  }
  return std::nullopt;
}

}  // namespace leapp::recover
