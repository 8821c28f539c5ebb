// Programs with several regions. test_pipelines.py says which edges must be found, and which must not.
#include <algorithm>
#include <utility>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

const void* pointer(Buffer buffer) { return reinterpret_cast<const void*>(buffer); }

Buffer element(Buffer buffer, size_t index) { return buffer + index * sizeof(float); }

/// One call of a region whose output `y` is its input `x`, `stride` elements apart, times `factor`.
Buffer scaled(const char* region, Buffer x, float factor, int64_t stride = 1) {
  const leapp::ScopedCall call{region};
  mark(leapp_input, "x", x, stride, region);
  const Buffer y = allocate();
  for (int64_t i = 0; stride != 1 && i < kCount; ++i)
    must(cuMemcpyDtoD(element(y, i), element(x, i * stride), sizeof(float)));
  launch("scale", stride == 1 ? x : y, y, factor);
  mark(leapp_output, "y", y, 1, region);
  return y;
}

/// One call of a region whose output `y` is the sum of its inputs `x` and `last`.
Buffer summed(const char* region, Buffer x, Buffer last) {
  const leapp::ScopedCall call{region};
  mark(leapp_input, "x", x, 1, region);
  mark(leapp_input, "last", last, 1, region);
  const Buffer y = allocate();
  launch("add", x, last, y);
  mark(leapp_output, "y", y, 1, region);
  return y;
}

Buffer uploaded(const Values& values) {
  const Buffer buffer = allocate();
  must(cuMemcpyHtoD(buffer, values.data(), sizeof values));
  return buffer;
}

Buffer observe(Buffer q, Buffer last_action) {
  const leapp::ScopedCall call{"observe"};
  const std::array<int64_t, 2> shape{2, 4};
  const std::array<const char*, 5> joints{"hip", "knee", "no", "größe: 1", nullptr};
  const std::array<const char* const*, 2> axes{nullptr, joints.data()};
  const leapp_meaning meaning{"state/joint/position", axes.data()};
  leapp_input_as("observe", "q", pointer(q), LEAPP_FLOAT32, 2, shape.data(), nullptr, &meaning);
  mark(leapp_input, "last_action", last_action, 1, "observe");
  const Buffer features = allocate();
  launch("add", q, last_action, features);
  mark(leapp_output, "features", features, 1, "observe");
  return features;
}

Buffer policy(Buffer features) {
  static const Buffer kMemory = filled(1);
  const leapp::ScopedCall call{"policy"};
  mark(leapp_input, "features", features, 1, "policy");
  mark(leapp_state, "h", kMemory, 1, "policy");
  const Buffer action = allocate();
  const Buffer value = allocate();
  launch("accumulate", features, kMemory);
  launch("scale", kMemory, action, -0.5F);
  launch("apply_gain", features, value);
  mark(leapp_output, "action", action, 1, "policy");
  mark(leapp_output, "value", value, 1, "policy");
  return action;
}

/// The action comes back through a copy.
void controller(int call) {
  static const Buffer kLastAction = filled(3);
  const Buffer action = policy(observe(next_input(call), kLastAction));
  must(cuMemcpyDtoD(kLastAction, action, sizeof(Values)));
  const Buffer trim = uploaded(values_for(call + 10));
  const leapp::ScopedCall post{"post"};
  mark(leapp_input, "action", action, 1, "post");
  mark(leapp_input, "trim", trim, 1, "post");
  const Buffer torque = allocate();
  launch("apply_gain", action, torque);
  launch("accumulate", trim, torque);
  const int64_t shape = kCount;
  const leapp_meaning meaning{"target/joint/effort", nullptr};
  leapp_output_as("post", "torque", pointer(torque), LEAPP_FLOAT32, 1, &shape, nullptr, &meaning);
}

/// `wide` is x, then 3x.
void views(int call) {
  const Buffer wide = allocate(size_t{2} * kCount);
  {
    const Buffer x = next_input(call);
    const leapp::ScopedCall make{"make"};
    mark(leapp_input, "x", x, 1, "make");
    launch("scale", x, wide, 1.0F);
    launch("scale", x, element(wide, kCount), 3.0F);
    const std::array<int64_t, 2> shape{2, kCount};
    leapp_output("make", "wide", pointer(wide), LEAPP_FLOAT32, 2, shape.data(), nullptr);
  }
  scaled("row", element(wide, 4), 1);
  scaled("odd", element(wide, 1), 1, 2);
  scaled("backwards", element(wide, 9), 1, -1);
  // Two copies that each move half, and a copy of that.
  const Buffer first = allocate();
  const Buffer second = allocate();
  must(cuMemcpyDtoD(element(first, 4), element(wide, kCount), sizeof(Values) / 2));
  must(cuMemcpyDtoD(first, wide, sizeof(Values) / 2));
  must(cuMemcpyDtoD(second, first, sizeof(Values)));
  scaled("corner", second, 1);
}

/// The second region changes its input in place, after which the third takes a copy from before.
void changed_in_place(int call) {
  const Buffer y = scaled("first", next_input(call), 2);
  const Buffer copy = allocate();
  must(cuMemcpyDtoD(copy, y, sizeof(Values)));
  {
    const leapp::ScopedCall second{"second"};
    mark(leapp_input, "x", y, 1, "second");
    launch("scale", y, y, 5.0F);
    mark(leapp_output, "y", y, 1, "second");
  }
  scaled("third", copy, 3);
}

/// The first region's state is the second's input, and the second's state starts as its own input.
void from_state(int call) {
  static const Buffer kTotal = filled(0);
  const Buffer x = next_input(call);
  {
    const leapp::ScopedCall first{"first"};
    mark(leapp_input, "x", x, 1, "first");
    mark(leapp_state, "total", kTotal, 1, "first");
    launch("accumulate", x, kTotal);
  }
  static Buffer previous = filled(0);
  const leapp::ScopedCall second{"second"};
  mark(leapp_input, "x", kTotal, 1, "second");
  mark(leapp_state, "previous", previous, 1, "second");
  const Buffer y = allocate();
  launch("add", kTotal, previous, y);
  previous = allocate();
  must(cuMemcpyDtoD(previous, kTotal, sizeof(Values)));
  mark(leapp_update_state, "previous", previous, 1, "second");
  mark(leapp_output, "y", y, 1, "second");
}

/// "first" and then "second", whose input is what `between` makes of the other's output.
void two_regions(int call, Buffer (*between)(Buffer y, int call)) {
  scaled("second", between(scaled("first", next_input(call), 2), call), 3);
}

Buffer only_read(Buffer y, int /*call*/) {
  launch("scale", y, allocate(), 7.0F);
  Values log{};
  must(cuMemcpyDtoH(log.data(), y, sizeof log));
  return y;
}

Buffer silent_clamp(Buffer y, int /*call*/) {
  launch("clamp_in_place", y, 1000.0F);
  return y;
}

Buffer unmarked_kernel(Buffer y, int /*call*/) {
  const Buffer same = allocate();
  launch("scale", y, same, 1.0F);
  return same;
}

Buffer through_host(Buffer y, int /*call*/) {
  Values values{};
  must(cuMemcpyDtoH(values.data(), y, sizeof values));
  for (float& value : values) value = std::min(value, 1000.0F);
  return uploaded(values);
}

Buffer delayed(Buffer y, int /*call*/) {
  static Buffer held = filled(0);
  return std::exchange(held, y);
}

Buffer once_replaced(Buffer y, int call) { return call == 2 ? filled(4) : y; }

/// The clamp is in a region that is called too often for all its calls to be kept.
void clamp_in_faster_region(int call) {
  const Buffer y = scaled("first", next_input(call), 2);
  static const Buffer kOther = filled(1);
  for (int pass = 0; pass < 6; ++pass) {
    const Buffer x = call == 0 ? uploaded(values_for(pass)) : y;
    const leapp::ScopedCall fast{"fast"};
    mark(leapp_input, "x", x, 1, "fast");
    launch("clamp_in_place", x, 1000.0F);
    mark(leapp_output, "y", kOther, 1, "fast");
  }
  scaled("second", y, 3);
}

void half_rate(int call) {
  const Buffer y = scaled("first", next_input(call), 2);
  if (call % 2 == 0) scaled("second", y, 3);
}

/// Only a call that --every 3 does not keep is out of order.
void changing_order(int call) {
  static Buffer y = 0;
  if (call == 1) scaled("second", y, 3);
  y = scaled("first", next_input(call), 2);
  if (call != 1) scaled("second", y, 3);
}

void feedback(int call, bool resets) {
  static Buffer last = filled(1);
  if (resets && call == 3) must(cuMemsetD8(last, 0, sizeof(Values)));
  last = scaled("second", summed("first", next_input(call), last), 0.5F);
}

/// The second region hands a setting back, which the host never changes while it is traced.
void echoed_setting(int call) {
  static const Buffer kSetting = filled(2);
  const Buffer y = summed("first", next_input(call), kSetting);
  const leapp::ScopedCall second{"second"};
  mark(leapp_input, "x", y, 1, "second");
  mark(leapp_output, "y", y, 1, "second");
  mark(leapp_output, "setting", kSetting, 1, "second");
}

/// The last region's host reads the same bytes in every traced call.
void guarded_pipeline(int call) {
  static const Buffer kLast = filled(1);
  const Buffer y = scaled("second", summed("first", next_input(call), kLast), 0.5F);
  must(cuMemcpyDtoD(kLast, y, sizeof(Values)));
  const leapp::ScopedCall watch{"watch"};
  mark(leapp_input, "x", y, 1, "watch");
  const Buffer flag = allocate();
  launch("scale", y, flag, 1.0F);
  launch("clamp_in_place", flag, 1.0F);
  float first = 0;
  must(cuMemcpyDtoH(&first, flag, sizeof first));
  mark(leapp_output, "flag", flag, 1, "watch");
}

void odd_pipeline(int call) {
  static Buffer last = filled(1);
  const Buffer y = scaled("../a: [b] #\"c\"\n", summed("no", next_input(call), last), 2);
  last = scaled("1e3", scaled("значение\t*", y, 0.5F), 0.5F);
}

void miscounted_names(int call) {
  const leapp::ScopedCall step{"step"};
  const int64_t shape = kCount;
  const std::array<const char*, 2> names{"one", nullptr};
  const char* const* axis = names.data();
  const leapp_meaning meaning{nullptr, &axis};
  leapp_input_as("step", "x", pointer(next_input(call)), LEAPP_FLOAT32, 1, &shape, nullptr, &meaning);
}

}  // namespace

Scenarios pipelines() {
  return {{"controller", controller},
          {"pipeline_views", views},
          {"changed_in_place", changed_in_place},
          {"from_state", from_state},
          {"only_read", [](int call) { two_regions(call, only_read); }},
          {"clamp_between", [](int call) { two_regions(call, silent_clamp); }},
          {"kernel_between", [](int call) { two_regions(call, unmarked_kernel); }},
          {"host_between", [](int call) { two_regions(call, through_host); }},
          {"delay_between", [](int call) { two_regions(call, delayed); }},
          {"once_replaced", [](int call) { two_regions(call, once_replaced); }},
          {"clamp_in_faster_region", clamp_in_faster_region},
          {"half_rate", half_rate},
          {"changing_order", changing_order},
          {"feedback", [](int call) { feedback(call, false); }},
          {"feedback_reset", [](int call) { feedback(call, true); }},
          {"echoed_setting", echoed_setting},
          {"guarded_pipeline", guarded_pipeline},
          {"odd_pipeline", odd_pipeline},
          {"miscounted_names", miscounted_names}};
}

}  // namespace scenario
