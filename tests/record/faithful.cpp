// Programs that must replay as they ran. test_faithful.py says what each computes.
#include <thread>
#include <utility>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr size_t kBytes = sizeof(Values);

void two_heads(int call, const char* region, const std::array<const char*, 3>& names) {
  static const std::array kWeights{filled(0.5F), filled(-3)};
  static const std::array kResults{allocate(), allocate()};
  const Buffer obs = next_input(call);
  const leapp::ScopedCall scope{region};
  mark(leapp_input, names[0], obs, 1, region);
  for (size_t head = 0; head < 2; ++head) {
    launch("add", obs, kWeights[head], kResults[head]);
    mark(leapp_output, names[head + 1], kResults[head], 1, region);
  }
}

void recurrent(int call, float gain) {
  static const Buffer kH = filled(1);
  step(next_input(call), [&](Buffer x, Buffer y) {
    mark(leapp_state, "h", kH);
    launch("accumulate", x, kH);
    launch("scale", kH, y, gain);
    return y;
  });
}

/// The states' inputs and outputs sort in opposite orders: `action_in` is first, but `action_out` is last.
void action_history(int call) {
  static const Buffer kAction = filled(1);
  static const Buffer kLast = filled(5);
  step(next_input(call), [](Buffer x, Buffer y) {
    mark(leapp_state, "action", kAction);
    mark(leapp_state, "action_last", kLast);
    launch("scale", kLast, y, 2.0F);
    launch("scale", kAction, kLast, -1.0F);
    launch("accumulate", x, kAction);
    launch("accumulate", kAction, y);
    return y;
  });
}

void only_state(int) {
  static const Buffer kH = filled(1);
  static const Buffer kY = allocate();
  const leapp::ScopedCall scope{"step"};
  mark(leapp_state, "h", kH);
  launch("scale", kH, kY, -2.0F);
  launch("accumulate", kY, kH);
  mark(leapp_output, "y", kY);
}

void episode_reset(int call) {
  static const Buffer kH = filled(0);
  if (call == 2) must(cuMemsetD32(kH, 0, kCount));
  step(next_input(call), [](Buffer x, Buffer) {
    mark(leapp_state, "h", kH);
    launch("accumulate", x, kH);
    return kH;
  });
}

void swap(int call, bool declared) {
  static Buffer now = filled(0);
  static Buffer next = filled(0);
  step(next_input(call), [&](Buffer x, Buffer) {
    if (declared) mark(leapp_state, "h", now);
    launch("add", now, x, next);
    if (declared) mark(leapp_update_state, "h", next);
    return next;
  });
  std::swap(now, next);
}

/// Each call adds to one of two totals, and leaves the other idle.
void alternating(int call) {
  static const std::array<Buffer, 2> kTotals{filled(1), filled(100)};
  step(next_input(call), [&](Buffer x, Buffer) {
    launch("accumulate", x, kTotals.at(call % 2));
    return kTotals.at(call % 2);
  });
}

void rebinding(int call) {
  static Buffer h = filled(0);
  step(next_input(call), [](Buffer x, Buffer) {
    const Buffer next = allocate();
    launch("add", h, x, next);
    must(cuMemFree(std::exchange(h, next)));
    return h;
  });
}

void accumulator(int call, bool zeroed_inside, bool zeroed_outside) {
  static const Buffer kTotal = filled(0);
  if (zeroed_outside) must(cuMemsetD32(kTotal, 0, kCount));
  step(next_input(call), [&](Buffer x, Buffer) {
    if (zeroed_inside) must(cuMemsetD32(kTotal, 0, kCount));
    launch("accumulate", x, kTotal);
    return kTotal;
  });
}

/// The output is the input of eight calls before, so no traced call shows the ring to matter.
void delay_ring(int call) {
  constexpr size_t kDepth = 8;
  static const Buffer kRing = filled(0, kDepth * kCount);
  step(next_input(call), [](Buffer x, Buffer y) {
    must(cuMemcpyDtoD(y, kRing, kBytes));
    for (size_t i = 1; i < kDepth; ++i)
      must(cuMemcpyDtoD(kRing + (i - 1) * kBytes, kRing + i * kBytes, kBytes));
    must(cuMemcpyDtoD(kRing + (kDepth - 1) * kBytes, x, kBytes));
    return y;
  });
}

void temporaries(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    Buffer from = x;
    for (int i = 0; i < 3; ++i) {
      const Buffer to = allocate();
      launch("scale", from, to, 2.0F);
      if (from != x) must(cuMemFree(from));
      from = to;
    }
    must(cuMemcpyDtoD(y, from, kBytes));
    must(cuMemFree(from));
    return y;
  });
}

void upload_reversal(Buffer table, Buffer source) {
  std::array<Buffer, kCount> pointers{};
  for (unsigned i = 0; i < kCount; ++i) pointers[i] = source + (kCount - 1 - i) * sizeof(float);
  must(cuMemcpyHtoD(table, pointers.data(), sizeof(pointers)));
}

void pointer_table(int call, bool uploaded_in_call) {
  static const Buffer kTable = allocate(2 * kCount);
  static const Buffer kLasting = allocate();
  if (call == 0) upload_reversal(kTable, kLasting);
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer doubled = uploaded_in_call ? allocate() : kLasting;
    if (uploaded_in_call) upload_reversal(kTable, doubled);
    launch("scale", x, doubled, 2.0F);
    launch("gather", kTable, y);
    return y;
  });
}

void variables(int call) {
  const float gain = 3;
  if (call == 0) must(cuMemcpyHtoD(variable("gain"), &gain, sizeof(gain)));
  step(next_input(call), [](Buffer x, Buffer y) { return launch("count_calls", x, y), y; });
}

void reused_stack_value(int call) {
  static const Buffer kOffset = allocate();
  step(next_input(call), [](Buffer x, Buffer y) {
    Values offset{};
    for (const float value : {1.0F, 10.0F}) {
      offset.fill(value);
      must(cuMemcpyHtoD(kOffset, offset.data(), kBytes));
      launch("add", value == 1 ? x : y, kOffset, y);
    }
    return y;
  });
}

void host_ports(int call) {
  static const Buffer kStaged = allocate();
  Values x = values_for(call);
  Values y{};
  step(host(x.data()), [&](Buffer, Buffer result) {
    must(cuMemcpyHtoD(kStaged, x.data(), kBytes));
    launch("scale", kStaged, result, 2.0F);
    must(cuMemcpyDtoH(y.data(), result, kBytes));
    return host(y.data());
  });
}

void upload_before_marker(int call) {
  static const Buffer kY = allocate();
  const leapp::ScopedCall scope{"step"};
  const Buffer x = next_input(call);
  mark(leapp_input, "x", x);
  launch("scale", x, kY, 2.0F);
  mark(leapp_output, "y", kY);
}

/// The input is one column of a simulator's buffer, and the output is read backwards.
void views(int call) {
  static const Buffer kRows = allocate(3 * kCount);
  static const Buffer kPacked = allocate();
  std::array<float, size_t{3} * kCount> rows{};
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<float>(i + 100 * static_cast<size_t>(call));
  must(cuMemcpyHtoD(kRows, rows.data(), sizeof(rows)));
  const leapp::ScopedCall scope{"step"};
  mark(leapp_input, "x", kRows + sizeof(float), 3);
  const CUDA_MEMCPY2D column{.srcXInBytes = sizeof(float),
                             .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                             .srcDevice = kRows,
                             .srcPitch = 3 * sizeof(float),
                             .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                             .dstDevice = kPacked,
                             .dstPitch = sizeof(float),
                             .WidthInBytes = sizeof(float),
                             .Height = kCount};
  must(cuMemcpy2D(&column));
  launch("scale", kPacked, kPacked, 2.0F);
  mark(leapp_output, "y", kPacked + kBytes - sizeof(float), -1);
}

void moving_slice(int call) {
  static const Buffer kBatch = allocate(64 * kCount);
  for (int row = 0; call == 0 && row < 64; ++row)
    must(cuMemcpyHtoD(kBatch + row * kBytes, values_for(row).data(), kBytes));
  step(kBatch + call * kBytes, [](Buffer x, Buffer y) { return launch("scale", x, y, 2.0F), y; });
}

void unfired_clamp(int call) {
  static const Buffer kOther = allocate();
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    launch("clamp_in_place", y, 1000.0F);
    launch("scale", x, kOther, 5.0F);
    mark(leapp_output, "other", kOther);
    return y;
  });
}

/// While tracing every input is clamped to zero, so the clearing between calls changes nothing.
void unseen_reset(int call) {
  static const Buffer kTotal = filled(0);
  static const Buffer kNegative = allocate();
  must(cuMemsetD32(kTotal, 0, kCount));
  step(next_input(call), [](Buffer x, Buffer) {
    launch("scale", x, kNegative, 1.0F);
    launch("clamp_in_place", kNegative, 0.0F);
    launch("accumulate", kNegative, kTotal);
    return kTotal;
  });
}

void steady_command(int call) {
  static const Buffer kCommand = allocate();
  must(cuMemcpyHtoD(kCommand, values_for(0).data(), kBytes));
  step(next_input(call), [](Buffer x, Buffer y) { return launch("add", x, kCommand, y), y; });
}

void one_off_cache(int call) {
  static Buffer cache = 0;
  step(next_input(call), [](Buffer x, Buffer y) {
    if (cache == 0) launch("scale", filled(1), cache = allocate(), 7.0F);
    launch("add", x, cache, y);
    return y;
  });
}

void checked_first_call(int call) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    float sample = 0;
    if (call == 0) must(cuMemcpyDtoH(&sample, y + 2 * sizeof(float), sizeof(sample)));
    return y;
  });
}

void streams_and_threads(int call) {
  static const Buffer kSide = allocate();
  static const Buffer kUnrelated = allocate();
  step(next_input(call), [&](Buffer x, Buffer y) {
    CUstream stream = nullptr;
    CUevent done = nullptr;
    must(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    must(cuEventCreate(&done, 0));
    std::thread{[&] {
      make_context_current();
      launch_on(stream, "scale", x, kSide, 3.0F);
      must(cuEventRecord(done, stream));
      for (int i = 0; i < call; ++i) must(cuMemcpyHtoD(kUnrelated, values_for(i).data(), kBytes));
    }}.join();
    launch("scale", x, y, 2.0F);
    must(cuStreamWaitEvent(nullptr, done, 0));
    launch("accumulate", kSide, y);
    return y;
  });
}

/// A solver runs in the scope, and one of its launches changes nothing for the traced inputs.
void logged_solver(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    {
      const leapp::ScopedLogging scope;
      launch("scale", x, y, 2.0F);
      launch("clamp_in_place", y, 1000.0F);
    }
    return y;
  });
}

/// The host reads a size from one place before and after it is set, as sparse matrices do. That is no loop.
void steady_sizes(int call) {
  static const Buffer kSize = allocate(1);
  step(next_input(call), [](Buffer x, Buffer y) {
    uint32_t seen = 0;
    for (const uint32_t size : {0U, 8U}) {
      must(cuMemsetD32(kSize, size, 1));
      must(cuMemcpyDtoH(&seen, kSize, sizeof seen));
      launch("scale", size == 0 ? x : y, y, size == 0 ? 2.0F : 3.0F);
    }
    const leapp::ScopedLogging scope;
    must(cuMemsetD32(allocate(1), 0, 1));
    must(cuMemcpyDtoH(&seen, kSize, sizeof seen));
    return y;
  });
}

void logging(int call) {
  static const Buffer kSummary = allocate();
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    const leapp::ScopedLogging scope;
    Values seen{};
    if (call % 2 == 1) launch("scale", y, kSummary, 0.5F), must(cuMemcpyDtoH(seen.data(), kSummary, kBytes));
    return y;
  });
}

void aliases(int call) {
  static const Buffer kOnes = filled(1);
  const Buffer x = next_input(call);
  const leapp::ScopedCall scope{"step"};
  mark(leapp_input, "x", x);
  mark(leapp_output, "unchanged", x);
  launch("accumulate", kOnes, x);
  for (const char* name : {"x", "y"}) mark(leapp_output, name, x);
  mark(leapp_output, "ones", kOnes);
  const int64_t none = 0;
  leapp_output("step", "empty", nullptr, LEAPP_FLOAT32, 1, &none, nullptr);
}

/// Copies an input to an output for each element type. The first is a scalar.
void every_type(int call) {
  constexpr std::array kTypes{LEAPP_INT64,  LEAPP_FLOAT32, LEAPP_UINT8,   LEAPP_INT8,    LEAPP_UINT16,
                              LEAPP_INT16,  LEAPP_INT32,   LEAPP_BOOL,    LEAPP_FLOAT16, LEAPP_FLOAT64,
                              LEAPP_UINT32, LEAPP_UINT64,  LEAPP_BFLOAT16};
  constexpr std::array<size_t, kTypes.size()> kSizes{8, 24, 6, 6, 12, 12, 24, 6, 12, 48, 24, 48, 12};
  constexpr std::array<int64_t, 2> kShape{2, 3};
  static std::array<std::pair<Buffer, Buffer>, kTypes.size()> buffers{};
  for (auto& [from, to] : buffers) {
    if (call == 0) from = allocate(12), to = allocate(12);
    must(cuMemsetD8(from, call % 2, 48));
  }
  const leapp::ScopedCall scope{"step"};
  for (size_t i = 0; i < kTypes.size(); ++i) {
    const auto mark_typed = [&](Marker marker, const std::string& prefix, Buffer data) {
      marker("step", (prefix + std::to_string(kTypes[i])).c_str(), reinterpret_cast<const void*>(data),
             kTypes[i], i == 0 ? 0 : 2, kShape.data(), nullptr);
    };
    mark_typed(leapp_input, "x", buffers[i].first);
    must(cuMemcpyDtoD(buffers[i].second, buffers[i].first, kSizes[i]));
    mark_typed(leapp_output, "y", buffers[i].second);
  }
}

void nested_regions(int call) {
  static const Buffer kInner = allocate();
  step(next_input(call), [](Buffer x, Buffer y) {
    {
      const leapp::ScopedCall inner{"inner"};
      mark(leapp_input, "x", x, 1, "inner");
      launch("scale", x, kInner, 2.0F);
      mark(leapp_output, "y", kInner, 1, "inner");
    }
    launch("scale", kInner, y, 3.0F);
    return y;
  });
}

void idle_texture_code(int call) {
  step(next_input(call), [](CUdeviceptr x, CUdeviceptr y) {
    launch("double_or_sample", x, y, CUtexObject{0});
    return y;
  });
}

}  // namespace

Scenarios faithful() {
  return {
      {"actor_critic", [](int call) { two_heads(call, "policy", {"obs", "action", "value"}); }},
      {"odd_names",
       [](int call) {
         two_heads(call, "../a <b> & \"c\"\t\x1b[0m", {"x y/é", "../../'out', \"1\"", "<значение>\n%41"});
       }},
      {"recurrent", [](int call) { recurrent(call, 2); }},
      {"recurrent_negated", [](int call) { recurrent(call, -2); }},
      {"action_history", action_history},
      {"only_state", only_state},
      {"episode_reset", episode_reset},
      {"alternating", alternating},
      {"declared_swap", [](int call) { swap(call, true); }},
      {"undeclared_swap", [](int call) { swap(call, false); }},
      {"rebinding", rebinding},
      {"zeroed_inside", [](int call) { accumulator(call, true, false); }},
      {"zeroed_outside", [](int call) { accumulator(call, false, true); }},
      {"never_zeroed", [](int call) { accumulator(call, false, false); }},
      {"delay_ring", delay_ring},
      {"temporaries", temporaries},
      {"lasting_table", [](int call) { pointer_table(call, false); }},
      {"uploaded_table", [](int call) { pointer_table(call, true); }},
      {"variables", variables},
      {"reused_stack_value", reused_stack_value},
      {"host_ports", host_ports},
      {"upload_before_marker", upload_before_marker},
      {"views", views},
      {"moving_slice", moving_slice},
      {"unfired_clamp", unfired_clamp},
      {"unseen_reset", unseen_reset},
      {"steady_command", steady_command},
      {"one_off_cache", one_off_cache},
      {"checked_first_call", checked_first_call},
      {"streams_and_threads", streams_and_threads},
      {"logging", logging},
      {"logged_solver", logged_solver},
      {"steady_sizes", steady_sizes},
      {"aliases", aliases},
      {"idle_texture_code", idle_texture_code},
      {"every_type", every_type},
      {"nested_regions", nested_regions},
  };
}

}  // namespace scenario
