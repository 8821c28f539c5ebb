// Programs that change, or seem to, only after their kept calls. test_watched.py says what must come of each.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <utility>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr size_t kBytes = sizeof(Values);

/// Scenarios count calls from 0 and leapp from 1, so this is true from the call that leapp names 20.
bool is_late(int call) { return call >= 19; }

/// A call that doubles its input, and then does whatever `more` does.
void doubling(int call, const std::function<void(Buffer x, Buffer y)>& more = [](Buffer, Buffer) {}) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    launch("scale", x, y, 2.0F);
    more(x, y);
    return y;
  });
}

void host_flag(int call) {
  doubling(call, [&](Buffer x, Buffer y) { launch(is_late(call) ? "accumulate" : "apply_gain", x, y); });
}

void other_grid(int call) {
  doubling(call, [&](Buffer x, Buffer y) {
    unsigned count = kCount;
    std::array<void*, 3> arguments{&x, &y, &count};
    must(cuLaunchKernel(function_of("accumulate"), is_late(call) ? 2 : 1, 1, 1, kCount, 1, 1, 0, nullptr,
                        arguments.data(), nullptr));
  });
}

void other_order(int call) {
  doubling(call, [&](Buffer x, Buffer y) {
    if (is_late(call)) launch("clamp_in_place", y, 50.0F);
    launch("accumulate", x, y);
    if (!is_late(call)) launch("clamp_in_place", y, 50.0F);
  });
}

void other_fill(int call) {
  static const Buffer kBias = allocate();
  doubling(call, [&](Buffer, Buffer y) {
    must(cuMemsetD32(kBias, is_late(call) ? 0x3F800000 : 0, kCount));
    launch("accumulate", kBias, y);
  });
}

/// Only call 20 differs, and no sample of the calls would find that one.
void other_upload(int call) {
  static const Buffer kBias = allocate();
  doubling(call, [&](Buffer, Buffer y) {
    must(cuMemcpyHtoD(kBias, values_for(call == 19 ? 1 : 0).data(), kBytes));
    launch("accumulate", kBias, y);
  });
}

/// The window stays at the cache's start until the cache is full.
void slide(int call, Buffer cache, Buffer y) {
  launch("accumulate", cache + std::clamp(call - 18, 0, 63) * kBytes, y);
}

void sliding_cache(int call) {
  static const Buffer kCache = filled(1, size_t{64} * kCount);
  doubling(call, [&](Buffer, Buffer y) { slide(call, kCache, y); });
}

void sliding_state(int call) {
  static const Buffer kCache = filled(1, size_t{64} * kCount);
  doubling(call, [&](Buffer x, Buffer y) {
    const int64_t shape = int64_t{64} * kCount;
    leapp_state("step", "cache", reinterpret_cast<const void*>(kCache), LEAPP_FLOAT32, 1, &shape, nullptr);
    launch("accumulate", x, kCache);
    slide(call, kCache, y);
  });
}

void other_weights(int call) {
  static const std::array kWeights{filled(1), filled(2)};
  doubling(call, [&](Buffer, Buffer y) { launch("accumulate", kWeights.at(is_late(call) ? 1 : 0), y); });
}

void other_temporary(int call) {
  doubling(call, [&](Buffer x, Buffer y) {
    const std::array temporaries{allocate(), allocate()};
    launch("scale", x, temporaries[0], 3.0F);
    launch("scale", x, temporaries[1], 4.0F);
    launch("accumulate", temporaries.at(is_late(call) ? 1 : 0), y);
    for (const Buffer each : temporaries) must(cuMemFree(each));
  });
}

void other_type(int call) {
  doubling(call, [&](Buffer x, Buffer) {
    const int64_t shape = kCount;
    leapp_output("step", "z", reinterpret_cast<const void*>(x), is_late(call) ? LEAPP_INT32 : LEAPP_FLOAT32,
                 1, &shape, nullptr);
  });
}

/// Other code uploads a command before every call, or only before call 20.
void command(int call, bool always, int new_value) {
  static const Buffer kCommand = allocate();
  if (always || call == 0 || call == 19)
    must(cuMemcpyHtoD(kCommand, values_for(is_late(call) ? new_value : 0).data(), kBytes));
  doubling(call, [](Buffer, Buffer y) { launch("accumulate", kCommand, y); });
}

void trained_weights(int call) {
  static const Buffer kWeights = filled(1);
  if (call == 19) launch("accumulate", next_input(call), kWeights);
  doubling(call, [](Buffer, Buffer y) { launch("accumulate", kWeights, y); });
}

enum class Setter { kUpload, kFill, kKernel, kCopy, kNone };

/// Sets every element of `target` to `value`, which is 1 or 2.
void set(Buffer target, Setter setter, int value) {
  static const std::array kSources{filled(1), filled(2)};
  const auto number = static_cast<float>(value);
  Values values{};
  values.fill(number);
  if (setter == Setter::kUpload) must(cuMemcpyHtoD(target, values.data(), kBytes));
  if (setter == Setter::kFill) must(cuMemsetD32(target, std::bit_cast<unsigned>(number), kCount));
  if (setter == Setter::kKernel) launch("scale", kSources[0], target, number);
  if (setter == Setter::kCopy) must(cuMemcpyDtoD(target, kSources.at(value - 1), kBytes));
}

/// A command that is a new tensor before every call. Only call 20 has `kLateValue`.
template <Setter kSetter, int kLateValue, Setter kLateSetter = kSetter>
void new_command(int call) {
  const Buffer command = allocate();
  set(command, call == 19 ? kLateSetter : kSetter, call == 19 ? kLateValue : 1);
  doubling(call, [&](Buffer, Buffer y) { launch("accumulate", command, y); });
  must(cuMemFree(command));
}

/// A constant that is built again before calls 20, 39 and so on, and has `kLateValue` from call 153 on.
template <Setter kSetter, int kLateValue>
void rebuilt_constant(int call) {
  static Buffer constant = allocate();
  if (call % 19 == 0) {
    must(cuMemFree(std::exchange(constant, allocate())));
    set(constant, kSetter, call >= 152 ? kLateValue : 1);
  }
  doubling(call, [](Buffer, Buffer y) { launch("accumulate", constant, y); });
}

/// One lasting gain, which is set before every call. Only call 20 has `kLateValue`.
template <Setter kSetter, int kLateValue>
void set_gain(int call) {
  static const Buffer kGain = allocate();
  set(kGain, kSetter, call == 19 ? kLateValue : 1);
  doubling(call, [](Buffer, Buffer y) { launch("accumulate", kGain, y); });
}

enum class Rebinding { kFreezes, kResets, kRestarts, kCloned };

/// `h = h + x`, until something else happens to `h` before call 20.
template <Rebinding kLate, bool kDeclared = false>
void rebound(int call) {
  static const Buffer kFirst = filled(0);
  static Buffer h = filled(0);
  if (call == 19 && kLate != Rebinding::kFreezes) {
    const Buffer old = std::exchange(h, kLate == Rebinding::kRestarts ? kFirst : allocate());
    if (kLate == Rebinding::kResets) must(cuMemsetD32(h, 0, kCount));
    if (kLate == Rebinding::kCloned) must(cuMemcpyDtoD(h, old, kBytes));
  }
  step(next_input(call), [&](Buffer x, Buffer) {
    const Buffer next = allocate();
    if (kDeclared) mark(leapp_state, "h", h);
    launch("add", h, x, next);
    if (kDeclared) mark(leapp_update_state, "h", next);
    if (kLate != Rebinding::kFreezes || call < 18) h = next;
    return next;
  });
}

/// Each call adds to one of two totals. Call 20 takes the wrong one, or finds its own cleared.
template <bool kCleared>
void upset_turns(int call) {
  static const std::array<Buffer, 2> kTotals{filled(1), filled(100)};
  if (kCleared && call == 19) must(cuMemsetD8(kTotals[1], 0, sizeof(Values)));
  step(next_input(call), [&](Buffer x, Buffer) {
    const Buffer total = kTotals.at(!kCleared && call == 19 ? 0 : call % 2);
    launch("accumulate", x, total);
    return total;
  });
}

/// Two buffers take turns, except that call 19 does not swap them.
void missed_swap(int call) {
  static std::array buffers{filled(0), filled(0)};
  step(next_input(call), [](Buffer x, Buffer) {
    launch("add", buffers[0], x, buffers[1]);
    return buffers[1];
  });
  if (call != 18) std::swap(buffers[0], buffers[1]);
}

/// The ports are in host memory that moves. In call 20, the host halves one of them into another array.
template <bool kHalvesInput, bool kHalvesOutput>
void host_arrays(int call) {
  static const Buffer kStaged = allocate();
  static std::array<Values, 16> arrays{};
  const auto halved = [&](Values& values, bool halves) -> Values& {
    if (!halves || call != 19) return values;
    std::ranges::transform(values, arrays.back().begin(), [](float value) { return value / 2; });
    return arrays.back();
  };
  Values& x = arrays.at(call % 7) = values_for(call);
  Values& y = arrays.at(7 + call % 8);
  step(host(x.data()), [&](Buffer, Buffer result) {
    must(cuMemcpyHtoD(kStaged, halved(x, kHalvesInput).data(), kBytes));
    launch("scale", kStaged, result, 2.0F);
    must(cuMemcpyDtoH(y.data(), result, kBytes));
    return host(halved(y, kHalvesOutput).data());
  });
}

/// Leaves two files for `exit` to complete: one through a destructor, and one through its last flush.
void leaves_files_open(int call) {
  static std::ofstream stream{"stream.txt"};
  static FILE* const kFile = std::fopen("file.txt", "w");
  stream << call << '\n';
  std::fprintf(kFile, "%d\n", call);
  doubling(call);
}

void ends_badly(int call, void (*in_exit)()) {
  if (call == 0) std::atexit(in_exit);
  doubling(call);
}

void print_scaled(Buffer values) {
  const Buffer scaled = allocate();
  launch("scale", values, scaled, 0.125F);
  float first = 0;
  must(cuMemcpyDtoH(&first, scaled, sizeof(first)));
  must(cuMemFree(scaled));
}

/// The logging uses the region's own kernel, both before and after the region does.
void logs(int call, bool in_scope) {
  const auto log = [&](Buffer values) {
    if (call % 100 != 99) return;
    if (!in_scope) return print_scaled(values);
    const leapp::ScopedLogging scope;
    print_scaled(values);
  };
  step(next_input(call), [&](Buffer x, Buffer y) {
    log(x);
    launch("scale", x, y, 2.0F);
    log(y);
    return y;
  });
}

/// Has the layout of the kernel's parameter.
struct Perturbation {
  unsigned seed = 0;
  float amount = 1;
  std::array<unsigned, 14> spare{};
};

/// Bytes that the kernel never loads change in every call, as stack garbage does, and the input is a new
/// tensor.
void garbage(int call, int change_at) {
  static const std::array kWeights{filled(1), filled(2)};
  const Buffer input = allocate();
  must(cuMemcpyHtoD(input, values_for(call).data(), kBytes));
  Perturbation settings;
  settings.spare.fill(static_cast<unsigned>(call) * 2654435761U);
  step(input, [&](Buffer x, Buffer y) {
    launch("perturb", x, y, settings);
    launch("accumulate", kWeights.at(call + 1 == change_at ? 1 : 0), y);
    return y;
  });
  must(cuMemFree(input));
}

/// The total starts as sevens and then gets the input twice. The first call also fills a temporary with
/// nines.
void made_by_first_call(int call) {
  static const Buffer kOnes = filled(1);
  static Buffer total = 0;
  step(next_input(call), [](Buffer x, Buffer) {
    if (total == 0) {
      const Buffer temporary = allocate();
      launch("scale", kOnes, temporary, 9.0F);
      must(cuMemFree(temporary));
      launch("scale", kOnes, total = allocate(), 7.0F);
    }
    for (int i = 0; i < 2; ++i) launch("accumulate", x, total);
    return total;
  });
}

void idles(int call) {
  if (is_late(call)) pause();
  doubling(call);
}

void hangs_in_call(int call) {
  doubling(call, [&](Buffer, Buffer) {
    if (is_late(call)) pause();
  });
}

void slow(int call) {
  if (call >= 5) std::this_thread::sleep_for(std::chrono::milliseconds{200});
  doubling(call);
}

/// The loop is left from within call 20, before that call's work.
void breaks_out(int call) {
  if (!is_late(call)) return doubling(call);
  if (call > 19) return;
  const Buffer x = next_input(call);
  const leapp::ScopedCall scope{"step"};
  mark(leapp_input, "x", x);
}

/// After 19 calls the program rewrites its weights, opens another region, and never closes that one.
void later_phase(int call) {
  static const Buffer kWeights = filled(1);
  if (!is_late(call)) return doubling(call, [](Buffer, Buffer y) { launch("accumulate", kWeights, y); });
  must(cuMemsetD32(kWeights, 0, kCount));
  leapp_begin("evaluate");
  mark(leapp_input, "x", kWeights, 1, "evaluate");
}

void misuses_marker(int call) {
  if (is_late(call)) leapp_end("step");
  doubling(call);
}

void two_regions(int call, bool changes, bool skips) {
  static const Buffer kMiddle = allocate();
  static const Buffer kResult = allocate();
  const auto run = [](const char* region, const char* kernel, Buffer x, Buffer y) {
    const leapp::ScopedCall scope{region};
    mark(leapp_input, "x", x, 1, region);
    launch(kernel, x, y);
    mark(leapp_output, "y", y, 1, region);
  };
  run("first", "apply_gain", next_input(call), kMiddle);
  if (!skips || call != 19)
    run("second", changes && is_late(call) ? "accumulate" : "apply_gain", kMiddle, kResult);
}

void unmarked_loop(int call, bool changes) {
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  nvtxRangePushA("step");
  launch("scale", x, kResult, 2.0F);
  if (changes && is_late(call)) launch("accumulate", x, kResult);
  Values result{};
  must(cuMemcpyDtoH(result.data(), kResult, kBytes));
  nvtxRangePop();
}

}  // namespace

Scenarios watched() {
  return {
      {"host_flag_at_call_20", host_flag},
      {"other_grid", other_grid},
      {"other_order", other_order},
      {"other_fill", other_fill},
      {"other_upload", other_upload},
      {"sliding_cache", sliding_cache},
      {"sliding_state", sliding_state},
      {"other_weights", other_weights},
      {"other_temporary", other_temporary},
      {"other_type", other_type},
      {"late_command", [](int call) { command(call, false, 1); }},
      {"changing_command", [](int call) { command(call, true, 1); }},
      {"repeated_command", [](int call) { command(call, false, 0); }},
      {"trained_weights", trained_weights},
      {"new_upload_changes", new_command<Setter::kUpload, 2>},
      {"new_fill_changes", new_command<Setter::kFill, 2>},
      {"new_kernel_changes", new_command<Setter::kKernel, 2>},
      {"new_copy_changes", new_command<Setter::kCopy, 2>},
      {"new_upload", new_command<Setter::kUpload, 1>},
      {"new_kernel", new_command<Setter::kKernel, 1>},
      {"new_copy", new_command<Setter::kCopy, 1>},
      {"new_kernel_then_equal_upload", new_command<Setter::kKernel, 1, Setter::kUpload>},
      {"new_upload_then_kernel", new_command<Setter::kUpload, 2, Setter::kKernel>},
      {"new_upload_then_nothing", new_command<Setter::kUpload, 2, Setter::kNone>},
      {"rebuilt_constant", rebuilt_constant<Setter::kUpload, 1>},
      {"rebuilt_constant_changes", rebuilt_constant<Setter::kUpload, 2>},
      {"rebuilt_by_kernel", rebuilt_constant<Setter::kKernel, 1>},
      {"gain_by_kernel", set_gain<Setter::kKernel, 1>},
      {"gain_by_kernel_changes", set_gain<Setter::kKernel, 2>},
      {"gain_by_copy", set_gain<Setter::kCopy, 1>},
      {"gain_by_copy_changes", set_gain<Setter::kCopy, 2>},
      {"rebound_freezes", rebound<Rebinding::kFreezes>},
      {"rebound_resets", rebound<Rebinding::kResets>},
      {"rebound_restarts", rebound<Rebinding::kRestarts>},
      {"rebound_cloned", rebound<Rebinding::kCloned>},
      {"declared_resets", rebound<Rebinding::kResets, true>},
      {"missed_turn", upset_turns<false>},
      {"cleared_while_idle", upset_turns<true>},
      {"missed_swap", missed_swap},
      {"host_arrays", host_arrays<false, false>},
      {"host_halves_input", host_arrays<true, false>},
      {"host_halves_output", host_arrays<false, true>},
      {"leaves_files_open", leaves_files_open},
      {"crashes_in_exit", [](int call) { ends_badly(call, [] { std::raise(SIGKILL); }); }},
      {"hangs_in_exit", [](int call) { ends_badly(call, [] { pause(); }); }},
      {"logs_every_hundredth", [](int call) { logs(call, false); }},
      {"logs_in_scope", [](int call) { logs(call, true); }},
      {"garbage", [](int call) { garbage(call, 0); }},
      {"garbage_and_late_change", [](int call) { garbage(call, 4321); }},
      {"made_by_first_call", made_by_first_call},
      {"idles", idles},
      {"hangs_in_call", hangs_in_call},
      {"slow", slow},
      {"breaks_out", breaks_out},
      {"later_phase", later_phase},
      {"misuses_marker", misuses_marker},
      {"exits_at_call_20", [](int call) { is_late(call) ? std::exit(7) : doubling(call); }},
      {"two_steady_regions", [](int call) { two_regions(call, false, false); }},
      {"second_region_changes", [](int call) { two_regions(call, true, false); }},
      {"second_region_skips", [](int call) { two_regions(call, false, true); }},
      {"steady_unmarked", [](int call) { unmarked_loop(call, false); }},
      {"changing_unmarked", [](int call) { unmarked_loop(call, true); }},
  };
}

}  // namespace scenario
