// Programs whose host passes kernels numbers that change. test_scalars.py says what must follow.
#include <bit>
#include <cmath>
#include <cstdlib>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

/// A test gives the live program other numbers than the traced one had.
double variant() {
  const char* text = std::getenv("SCENARIO_VARIANT");
  return text != nullptr ? std::strtod(text, nullptr) : 0;
}

double wavy(int call) { return 2 + std::sin(call + variant()); }

/// Each call is `body`, on the input `x` and the output `y`.
void with_ports(int call, const std::function<void(Buffer x, Buffer y)>& body) {
  step(next_input(call), [&](Buffer x, Buffer y) { return body(x, y), y; });
}

void add_numbers(Buffer x, Buffer y, double wide, long long whole = 0) {
  launch("add_numbers", x, y, wide, whole);
}

bool exceeds(Buffer values, float limit) {
  static const Buffer kFlag = allocate(1);
  launch("exceeds", values, kFlag, limit);
  int value = 0;
  must(cuMemcpyDtoH(&value, kFlag, sizeof value));
  return value != 0;
}

// ---- Marked scalars

void every_width(int call) {
  const double dt = wavy(call);
  const auto seed = static_cast<int64_t>(1000 * std::sin(3 * call + variant()));
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "dt", &dt, LEAPP_FLOAT64);
    leapp_input_scalar("step", "seed", &seed, LEAPP_INT64);
    launch("scale", x, y, static_cast<float>(dt));
    add_numbers(y, y, dt, seed);
    launch("add_noise", y, y, static_cast<unsigned>(seed));
    launch("scale", y, y, static_cast<float>(seed));
  });
}

void scalar_in_transfers(int call) {
  static const Buffer kValues = allocate();
  const double dt = wavy(call);
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "dt", &dt, LEAPP_FLOAT64);
    const auto single = static_cast<float>(dt);
    must(cuMemsetD32(kValues, std::bit_cast<unsigned>(single), kCount));
    launch("add", x, kValues, y);
    must(cuMemcpyHtoD(kValues + sizeof single, &single, sizeof single));
    launch("accumulate", kValues, y);
  });
}

void scalar_in_a_loop(int call) {
  const float factor = 0.1F * static_cast<float>(wavy(call));
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "factor", &factor, LEAPP_FLOAT32);
    launch("scale", x, y, 1.0F);
    while (leapp_while("shrink", exceeds(y, 2.5F))) launch("scale", y, y, factor);
  });
}

void scalar_behind_a_guard(int call) {
  const float factor = static_cast<float>(wavy(call));
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "factor", &factor, LEAPP_FLOAT32);
    launch("scale", x, y, factor);
    if (exceeds(y, 0)) launch("scale", y, y, factor);
  });
}

void unused_scalars(int call) {
  const float steady = 0.25F;
  const double ignored = wavy(call);
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "steady", &steady, LEAPP_FLOAT32);
    leapp_input_scalar("step", "ignored", &ignored, LEAPP_FLOAT64);
    launch("scale", x, y, steady);
  });
}

/// The host changes the number on its way in one call, which the journal does not have in full.
void clamped_once(int call) {
  const float factor = static_cast<float>(wavy(call));
  with_ports(call, [&](Buffer x, Buffer y) {
    leapp_input_scalar("step", "factor", &factor, LEAPP_FLOAT32);
    launch("scale", x, y, call == 90 ? 2.5F : factor);
  });
}

template <bool kMarkedStep>
void clock_as_state(int call) {
  static double time = 0;
  if (call % 30 == 0) time = 0;
  const double dt = kMarkedStep ? wavy(call) : 1.0 / 60;
  const leapp::ScopedCall scope{"step"};
  const Buffer x = next_input(call);
  static const Buffer kY = allocate();
  mark(leapp_input, "x", x);
  if (kMarkedStep) leapp_input_scalar("step", "dt", &dt, LEAPP_FLOAT64);
  leapp_state_scalar("step", "time", &time, LEAPP_FLOAT64);
  launch("scale", x, kY, static_cast<float>(time));
  time += dt;
  add_numbers(kY, kY, time);
  mark(leapp_output, "y", kY);
}

void state_by_another_rule(int call) {
  static double gain = 1;
  with_ports(call, [](Buffer x, Buffer y) {
    leapp_state_scalar("step", "gain", &gain, LEAPP_FLOAT64);
    launch("scale", x, y, static_cast<float>(gain));
    gain *= 0.9;
  });
}

// ---- Counters and clocks

void counters(int call) {
  static const Buffer kValues = allocate();
  with_ports(call, [&](Buffer x, Buffer y) {
    launch("add_noise", x, y, static_cast<unsigned>(call));
    add_numbers(y, y, 0, call + 7);
    add_numbers(y, y, 0, 20 - 3LL * call);
    must(cuMemsetD32(kValues, std::bit_cast<unsigned>(0.5F * static_cast<float>(call)), kCount));
    launch("accumulate", kValues, y);
  });
}

template <typename Clock, int kSubsteps>
void summed_clock(int call) {
  static Clock time = 0;
  with_ports(call, [](Buffer x, Buffer y) {
    launch("scale", x, y, 1.0F);
    for (int substep = 0; substep < kSubsteps; ++substep) {
      time += static_cast<Clock>(1.0 / 60 / kSubsteps);
      launch("scale", y, y, static_cast<float>(time));
    }
  });
}

/// Only an experiment shows that the word is an argument, since it moves too far to be taken for a counter.
void counter_in_a_struct(int call) {
  struct Settings {
    unsigned seed;
    float amount;
    std::array<unsigned, 14> spare;
  };
  with_ports(call, [&](Buffer x, Buffer y) {
    launch("look_up", x, y, Settings{.spare = {static_cast<unsigned>(1000 * call)}}, char{},
           std::array{1.0, 0.0});
  });
}

void counter_that_stumbles(int call) {
  with_ports(call, [&](Buffer x, Buffer y) {
    launch("add_noise", x, y, static_cast<unsigned>(call == 90 ? 3 : call));
  });
}

void sine_of_a_clock(int call) {
  with_ports(call, [&](Buffer x, Buffer y) {
    launch("scale", x, y, static_cast<float>(wavy(call)));
    launch("scale", y, y, static_cast<float>(wavy(call)));
    add_numbers(y, y, std::sqrt(call + 2));
  });
}

// ---- Random generators

/// It works as PyTorch's does, and is marked as leapp_cuda marks that.
class Generator {
 public:
  Generator(const char* name, uint64_t seed) : name_(name), seed_(seed + static_cast<uint64_t>(variant())) {}

  void draw(Buffer x, Buffer y, uint64_t advance = 4) {
    launch("draw_with_PhiloxCudaState", x, y, std::array<uint64_t, 4>{seed_, offset_});
    offset_ += advance;
  }

  void seed(uint64_t seed) { std::tie(seed_, offset_) = std::pair{seed, 0}; }

  void during(const char* region, const std::function<void()>& body) {
    std::array<uint64_t, 4> words{seed_, offset_};
    body();
    std::tie(words[2], words[3]) = std::tie(seed_, offset_);
    const std::array<int64_t, 2> shape{2, 2};
    const leapp_marker marker{.size = sizeof marker,
                              .kind = LEAPP_MARKER_GENERATOR,
                              .region = region,
                              .name = name_.c_str(),
                              .data = words.data(),
                              .dtype = LEAPP_UINT64,
                              .rank = 2,
                              .shape = shape.data(),
                              .taken = name_ == "rng" ? 1 : 0};
    if (const leapp_marker_function recorder = leapp_detail_recorder()) recorder(&marker);
  }

 private:
  std::string name_;
  uint64_t seed_;
  uint64_t offset_ = 0;
};

Generator& usual() {
  static Generator generator{"rng", 0};
  return generator;
}

void draw_between_calls(int call) {
  static const Buffer kElsewhere = filled(0);
  for (int draw = 0; draw < call % 3; ++draw) usual().draw(kElsewhere, kElsewhere);
}

/// A variant has another default seed, and makes no draws between its calls.
void draws(int call) {
  static Generator own{"rng_own", 99 - static_cast<uint64_t>(variant())};
  if (variant() == 0) draw_between_calls(call);
  with_ports(call, [](Buffer x, Buffer y) {
    usual().during("step", [&] {
      own.during("step", [&] {
        usual().draw(x, y);
        own.draw(y, y);
        usual().draw(y, y, 8);
      });
    });
  });
}

/// Two generators have the same offsets in every call.
template <uint64_t kOwnSeed>
void draws_in_step(int call) {
  static Generator own{"rng_own", kOwnSeed};
  with_ports(call, [](Buffer x, Buffer y) {
    usual().during("step", [&] {
      own.during("step", [&] {
        own.draw(x, y);
        usual().draw(y, y);
      });
    });
  });
}

void draws_in_a_loop(int call) {
  draw_between_calls(call);
  with_ports(call, [](Buffer x, Buffer y) {
    usual().during("step", [&] {
      usual().draw(x, y, 12);
      while (leapp_while("reject", exceeds(y, 2.5F))) {
        launch("scale", y, y, 0.5F);
        usual().draw(y, y);
      }
      usual().draw(y, y, 8);
    });
  });
}

void seeded_before_each_call(int call) {
  usual().seed(static_cast<uint64_t>(1000 * wavy(call)));
  with_ports(call, [](Buffer x, Buffer y) { usual().during("step", [&] { usual().draw(x, y); }); });
}

void regions_that_draw(int call) {
  static const std::array kOutputs{allocate(), allocate()};
  Buffer x = next_input(call);
  for (const size_t index : {0, 1}) {
    const char* region = index == 0 ? "first" : "second";
    const leapp::ScopedCall scope{region};
    mark(leapp_input, "x", x, 1, region);
    usual().during(region, [&] { usual().draw(x, kOutputs.at(index), 4 + 4 * index); });
    mark(leapp_output, "y", x = kOutputs.at(index), 1, region);
  }
}

}  // namespace

Scenarios scalars() {
  return {{"every_width", every_width},
          {"scalar_in_transfers", scalar_in_transfers},
          {"scalar_in_a_loop", scalar_in_a_loop},
          {"scalar_behind_a_guard", scalar_behind_a_guard},
          {"unused_scalars", unused_scalars},
          {"clamped_once", clamped_once},
          {"clock_as_state", clock_as_state<false>},
          {"clock_with_marked_step", clock_as_state<true>},
          {"state_by_another_rule", state_by_another_rule},
          {"counters", counters},
          {"double_clock", summed_clock<double, 1>},
          {"float_clock", summed_clock<float, 1>},
          {"substeps", summed_clock<double, 3>},
          {"counter_in_a_struct", counter_in_a_struct},
          {"counter_that_stumbles", counter_that_stumbles},
          {"sine_of_a_clock", sine_of_a_clock},
          {"draws", draws},
          {"draws_in_step", draws_in_step<5>},
          {"twin_generators", draws_in_step<0>},
          {"draws_in_a_loop", draws_in_a_loop},
          {"seeded_before_each_call", seeded_before_each_call},
          {"regions_that_draw", regions_that_draw}};
}

}  // namespace scenario
