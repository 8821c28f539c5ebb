// Programs with behaviour that no traced call shows in its results. test_latent.py says what must happen.
#include <algorithm>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr size_t kBytes = sizeof(Values);

/// As in kernels.cu.
struct Settings {
  unsigned seed = 0;
  float amount = 0;
  std::array<unsigned, 14> spare{};
};

/// A timer that the first call sets to 7, and that shows only for large inputs.
void timer(int call, Buffer& age) {
  static const Buffer kOnes = filled(1);
  step(next_input(call), [&](Buffer x, Buffer y) {
    if (call == 0 && age == 0) age = allocate();
    if (call == 0) launch("scale", kOnes, age, 7.0F);
    launch("accumulate", kOnes, age);
    launch("choose", x, age, y);
    return y;
  });
}

/// The first call's input is all zeros, so the copy that it keeps changes no byte of new memory.
void keeps_zeros(int call, bool by_kernel, bool updates) {
  static Buffer kept = 0;
  const Buffer input = next_input(call);
  if (call == 0) must(cuMemsetD8(input, 0, kBytes));
  step(input, [&](Buffer x, Buffer y) {
    if (call == 0) kept = allocate();
    if (call == 0 && by_kernel) launch("scale", x, kept, 2.0F);
    if (call == 0 && !by_kernel) must(cuMemcpyDtoD(kept, x, kBytes));
    if (updates) launch("accumulate", x, kept);
    launch("add", x, kept, y);
    return y;
  });
}

/// An autotuner tries a kernel on the input, and clears the state again.
void tunes_then_clears(int call) {
  static const Buffer kTotal = filled(0);
  step(next_input(call), [&](Buffer x, Buffer y) {
    if (call == 0) launch("scale", x, kTotal, 3.0F);
    if (call == 0) must(cuMemsetD8(kTotal, 0, kBytes));
    launch("accumulate", x, kTotal);
    launch("add", x, kTotal, y);
    return y;
  });
}

/// A warm-up runs the step on the input, and a kernel then puts the state back.
void warms_up_then_restores(int call) {
  static const Buffer kTotal = filled(5);
  step(next_input(call), [&](Buffer x, Buffer y) {
    if (call == 0) {
      const Buffer saved = allocate();
      launch("scale", kTotal, saved, 1.0F);
      launch("excess", x, kTotal, 0.0F);
      launch("scale", saved, kTotal, 1.0F);
    }
    launch("accumulate", x, kTotal);
    launch("add", x, kTotal, y);
    return y;
  });
}

/// The first call keeps its input, and then clears only the first element of the copy.
void keeps_most_of_the_input(int call) {
  static const Buffer kKept = filled(0);
  step(next_input(call), [&](Buffer x, Buffer y) {
    if (call == 0) must(cuMemcpyDtoD(kKept, x, kBytes));
    if (call == 0) must(cuMemsetD8(kKept, 0, sizeof(float)));
    launch("add", x, kKept, y);
    return y;
  });
}

/// The first call sets the timer in place of advancing it, so the steady work cannot stand for that call.
void first_call_only_sets(int call) {
  static const Buffer kOnes = filled(1);
  static const Buffer kAge = filled(0);
  step(next_input(call), [&](Buffer x, Buffer y) {
    if (call == 0) launch("scale", kOnes, kAge, 7.0F);
    if (call > 0) launch("accumulate", kOnes, kAge);
    launch("choose", x, kAge, y);
    return y;
  });
}

/// A kernel adds the part of each input that is beyond the limit, which is nothing while tracing.
void vendor_adds_zeros(int call) {
  static const Buffer kMemory = filled(5);
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer beyond = allocate();
    launch("excess", x, beyond, 1000.0F);
    launch("accumulate", beyond, kMemory);
    launch("scale", kMemory, y, 2.0F);
    launch("accumulate", x, y);
    return y;
  });
}

void with_settings(int call, const char* kernel, Settings settings) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch(kernel, x, y, settings);
    return y;
  });
}

/// It moves by no steady step.
float wandering(int call) { return static_cast<float>(call * call); }

/// As in kernels.cu.
struct Gain {
  double factor = 2;
  uint64_t host_only = 0;
};

void with_gain(int call, Gain gain) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch("look_up", x, y, Settings{}, char{}, gain);
    return y;
  });
}

/// One call whose output is in host memory. `after` runs between the download and the marker.
void host_output(int call, const std::function<Values&(Values& downloaded, Buffer y)>& after) {
  static const Buffer kResult = allocate();
  const Buffer x = next_input(call);
  leapp_begin("step");
  mark(leapp_input, "x", x);
  launch("scale", x, kResult, 2.0F);
  Values downloaded{};
  must(cuMemcpyDtoH(downloaded.data(), kResult, kBytes));
  mark(leapp_output, "y", host(after(downloaded, kResult).data()));
  leapp_end("step");
}

Values& clipped(Values& downloaded, Buffer /*y*/) {
  static Values other;
  std::ranges::transform(downloaded, other.begin(), [](float value) { return std::min(value, 1e4F); });
  return other;
}

Values& branched_on(Values& downloaded, Buffer y) {
  launch("clamp_in_place", y, downloaded[0] > 1e4F ? 0.0F : 1e9F);
  return downloaded;
}

}  // namespace

Scenarios latent() {
  return {
      {"state_made_by_first_call",
       [](int call) {
         static Buffer age = 0;
         timer(call, age);
       }},
      {"state_set_by_first_call",
       [](int call) {
         static Buffer age = filled(0);
         timer(call, age);
       }},
      {"keeps_copy_of_zeros", [](int call) { keeps_zeros(call, false, false); }},
      {"keeps_product_of_zeros", [](int call) { keeps_zeros(call, true, false); }},
      {"starts_state_from_zeros", [](int call) { keeps_zeros(call, false, true); }},
      {"tunes_then_clears", tunes_then_clears},
      {"warms_up_then_restores", warms_up_then_restores},
      {"keeps_most_of_the_input", keeps_most_of_the_input},
      {"first_call_only_sets", first_call_only_sets},
      {"vendor_adds_zeros", vendor_adds_zeros},
      {"argument_for_large_inputs",
       [](int call) { with_settings(call, "replace_outliers", {0, wandering(call)}); }},
      {"counter_with_large_steps",
       [](int call) { with_settings(call, "replace_outliers", {1000U * call, -1}); }},
      {"stale_bytes",
       [](int call) { with_settings(call, "perturb", {static_cast<unsigned>(wandering(call)), 0}); }},
      {"stale_member",
       [](int call) { with_gain(call, {.host_only = static_cast<uint64_t>(wandering(call))}); }},
      {"changing_member", [](int call) { with_gain(call, {.factor = 2 + 1e-6 * wandering(call)}); }},
      {"stale_counter", [](int call) { with_settings(call, "perturb", {48U * call, 0}); }},
      {"output_edited_on_the_host", [](int call) { host_output(call, clipped); }},
      {"host_branches_on_output", [](int call) { host_output(call, branched_on); }},
      {"output_downloaded_last",
       [](int call) { host_output(call, [](Values& own, Buffer) -> Values& { return own; }); }},
  };
}

}  // namespace scenario
