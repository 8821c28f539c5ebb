// Programs that no model could follow. test_refused.py says which cause each must be given.
#include <deque>
#include <utility>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr size_t kBytes = sizeof(Values);

/// A call that doubles its input, after whatever `trouble` does.
void doubling(int call, const std::function<void(Buffer x, Buffer y)>& trouble) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    trouble(x, y);
    return y;
  });
}

/// The seed moves by no steady step, so it cannot become a counter.
void seeded(int call) {
  doubling(call, [&](Buffer x, Buffer y) { launch("add_noise", x, y, static_cast<unsigned>(call * call)); });
}

/// The limit is never reached, so the proof alone would pass.
void idle_counter(int call) {
  const auto limit = static_cast<float>(9000 - call * call);
  doubling(call, [&](Buffer, Buffer y) { launch("clamp_in_place", y, limit); });
}

/// The kernel is not given the texture, but it may be in a later call.
void texture_in(int maker, int call) {
  CUtexObject texture = 0;
  if (call == maker) must(cuTexObjectCreate(&texture, nullptr, nullptr, nullptr));
  doubling(call, [](Buffer x, Buffer y) { launch("double_or_sample", x, y, CUtexObject{0}); });
}

void host_scale(int call) {
  doubling(call, [](Buffer x, Buffer y) {
    float first = 0;
    must(cuMemcpyDtoH(&first, x, sizeof(first)));
    launch("scale", x, y, 1 / first);
  });
}

void varying_upload(int call) {
  static const Buffer kNoise = allocate();
  doubling(call, [&](Buffer, Buffer y) {
    must(cuMemcpyHtoD(kNoise, values_for(call + 10).data(), kBytes));
    launch("accumulate", kNoise, y);
  });
}

void replans(int call, int period) {
  doubling(call, [&](Buffer x, Buffer y) {
    if (call % period == period - 1) launch("accumulate", x, y);
  });
}

void first_input_kept(int call) {
  static Buffer reference = 0;
  doubling(call, [](Buffer x, Buffer y) {
    if (reference == 0) must(cuMemcpyDtoD(reference = allocate(), x, kBytes));
    launch("accumulate", reference, y);
  });
}

void first_input_on_host(int call) {
  static float factor = 0;
  doubling(call, [](Buffer x, Buffer y) {
    if (factor == 0) must(cuMemcpyDtoH(&factor, x + 2 * sizeof(float), sizeof(factor)));
    launch("scale", x, y, 1 / factor);
  });
}

void undeclared_input(int call) {
  static const Buffer kCommand = allocate();
  must(cuMemcpyHtoD(kCommand, values_for(call).data(), kBytes));
  doubling(call, [](Buffer, Buffer y) { launch("accumulate", kCommand, y); });
}

/// No traced call reads back what an earlier one wrote.
void host_indexed_ring(int call) {
  static const Buffer kRing = filled(0, 8 * kCount);
  doubling(call, [&](Buffer x, Buffer y) {
    launch("accumulate", kRing + call % 8 * kBytes, y);
    launch("scale", x, kRing + call % 8 * kBytes, 1.0F);
  });
}

void queue_of_buffers(int call) {
  static std::deque<Buffer> queue;
  while (queue.size() < 8) queue.push_back(filled(0));
  doubling(call, [](Buffer x, Buffer y) {
    launch("accumulate", queue.front(), y);
    queue.pop_front();
    launch("scale", x, queue.emplace_back(allocate()), 1.0F);
  });
}

void update_forgotten(int call) {
  static Buffer now = filled(0);
  static Buffer next = filled(0);
  step(next_input(call), [](Buffer x, Buffer) {
    mark(leapp_state, "h", now);
    launch("add", now, x, next);
    return next;
  });
  std::swap(now, next);
}

void state_of_two_regions(int call) {
  static const Buffer kH = filled(0);
  const Buffer x = next_input(call);
  for (const char* region : {"predict", "correct"}) {
    const leapp::ScopedCall scope{region};
    mark(leapp_input, "x", x, 1, region);
    mark(leapp_state, "h", kH, 1, region);
    launch("accumulate", x, kH);
  }
}

/// A finite difference, which is zero in the first call however that is written.
void first_difference(int call, bool by_alias) {
  static Buffer previous = 0;
  const Buffer x = allocate();
  must(cuMemcpyDtoD(x, next_input(call), kBytes));
  step(x, [&](Buffer, Buffer y) {
    if (previous == 0 && by_alias) previous = x;
    if (previous == 0) must(cuMemsetD32(y, 0, kCount));
    if (previous != 0) launch("scale", previous, y, -1.0F), launch("accumulate", x, y);
    must(cuMemcpyDtoD(previous = allocate(), x, kBytes));
    return y;
  });
}

void sometimes_rebound(int call) {
  static Buffer h = filled(0);
  step(next_input(call), [&](Buffer x, Buffer) {
    const Buffer next = allocate();
    launch("add", h, x, next);
    if (call % 2 == 1) h = next;
    return next;
  });
}

void rewritten_accumulator(int call) {
  static const Buffer kTotal = allocate();
  must(cuMemcpyHtoD(kTotal, values_for(3 * call).data(), kBytes));
  step(next_input(call), [](Buffer x, Buffer) { return launch("accumulate", x, kTotal), kTotal; });
}

/// What lies after the input is clamped to one value in every traced call.
void beside_the_port(int call) {
  static const Buffer kRows = allocate(2 * kCount);
  must(cuMemcpyHtoD(kRows, values_for(call).data(), kBytes));
  must(cuMemcpyHtoD(kRows + kBytes, values_for(call + 50).data(), kBytes));
  step(kRows, [](Buffer x, Buffer y) {
    launch("scale", kRows + kBytes, y, 1.0F);
    launch("clamp_in_place", y, 45.0F);
    launch("accumulate", x, y);
    return y;
  });
}

void warms_up_and_alternates(int call) {
  doubling(call, [&](Buffer x, Buffer y) {
    if (call == 0) filled(0);
    if (call % 2 == 1) launch("accumulate", x, y);
  });
}

void race(int call) {
  static const Buffer kShared = allocate();
  doubling(call, [](Buffer x, Buffer y) {
    CUstream other = nullptr;
    must(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    launch_on(other, "scale", x, kShared, 3.0F);
    launch("accumulate", kShared, y);
  });
}

void spins(int call) {
  static Buffer flag = filled(0);
  doubling(call, [](Buffer, Buffer) {
    std::array<void*, 1> arguments{&flag};
    launch_with("wait_for", nullptr, arguments.data());
  });
}

void mapped_host_memory(int call) {
  void* pinned = nullptr;
  must(cuMemHostAlloc(&pinned, kBytes, CU_MEMHOSTALLOC_DEVICEMAP));
  *static_cast<Values*>(pinned) = {};
  doubling(call, [&](Buffer, Buffer y) { launch("accumulate", host(pinned), y); });
}

void port_too_long(int call) {
  doubling(call, [](Buffer x, Buffer) { mark(leapp_output, "long", x, 2); });
}

}  // namespace

Scenarios refused() {
  return {
      {"seeded", seeded},
      {"idle_counter", idle_counter},
      {"host_scale", host_scale},
      {"varying_upload", varying_upload},
      {"replans_often", [](int call) { replans(call, 3); }},
      {"replans_late", [](int call) { replans(call, 7); }},
      {"first_input_kept", first_input_kept},
      {"first_input_on_host", first_input_on_host},
      {"undeclared_input", undeclared_input},
      {"host_indexed_ring", host_indexed_ring},
      {"queue_of_buffers", queue_of_buffers},
      {"update_forgotten", update_forgotten},
      {"state_of_two_regions", state_of_two_regions},
      {"first_difference", [](int call) { first_difference(call, false); }},
      {"first_difference_by_alias", [](int call) { first_difference(call, true); }},
      {"sometimes_rebound", sometimes_rebound},
      {"rewritten_accumulator", rewritten_accumulator},
      {"beside_the_port", beside_the_port},
      {"warms_up_and_alternates", warms_up_and_alternates},
      {"race", race},
      {"early_texture", [](int call) { texture_in(0, call); }},
      {"late_texture", [](int call) { texture_in(7, call); }},
      {"spins", spins},
      {"mapped_host_memory", mapped_host_memory},
      {"unmodelled_call",
       [](int call) {
         doubling(call, [](Buffer, Buffer y) { must(cuStreamWriteValue32(nullptr, y, 0, 0)); });
       }},
      {"equal_inputs", [](int) { doubling(0, [](Buffer, Buffer) {}); }},
      {"never_closes", [](int) { leapp_begin("step"); }},
      {"unmarked", [](int call) { next_input(call); }},
      {"not_open", [](int call) { mark(leapp_input, "x", next_input(call)); }},
      {"marked_twice", [](int call) { doubling(call, [](Buffer x, Buffer) { mark(leapp_input, "x", x); }); }},
      {"wild_pointer", [](int call) { doubling(call, [](Buffer, Buffer) { mark(leapp_output, "z", 64); }); }},
      {"port_too_long", port_too_long},
  };
}

}  // namespace scenario
