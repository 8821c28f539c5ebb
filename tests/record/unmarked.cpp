// Programs without markers. test_unmarked.py says what must be inferred of each.
#include <cudaProfiler.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <deque>
#include <thread>
#include <utility>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

/// Both an NVTX range and a start and stop of the profiler.
void in_range(const std::function<void()>& body) {
  nvtxRangePushA("step");
  must(cuProfilerStart());
  body();
  must(cuProfilerStop());
  nvtxRangePop();
}

void upload(Buffer target, const Values& values) {
  must(cuMemcpyHtoD(target, values.data(), sizeof(values)));
}

Values download(Buffer source, size_t floats = kCount) {
  Values values{};
  must(cuMemcpyDtoH(values.data(), source, floats * sizeof(float)));
  return values;
}

/// total += x; y = total + weights.
void simulation(int call) {
  static const Buffer kWeights = filled(3);
  static const Buffer kTotal = filled(1);
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] {
    launch("accumulate", x, kTotal);
    launch("add", kTotal, kWeights, kResult);
  });
  download(kResult);
}

/// As a framework does it: h = h + x; y = 2 * h, with new buffers for each and the transfers in the range.
void framework(int call) {
  static Buffer h = filled(1);
  in_range([&] {
    const Buffer x = allocate();
    upload(x, values_for(call));
    const Buffer next = allocate();
    launch("add", h, x, next);
    must(cuMemFree(std::exchange(h, next)));
    const Buffer y = allocate();
    launch("scale", h, y, 2.0F);
    download(y);
    for (const Buffer each : {x, y}) must(cuMemFree(each));
  });
}

/// x *= 2 in place, then y += x on a y that is cleared before each step.
void prepared(int call) {
  static const Buffer kSum = allocate();
  const Buffer x = next_input(call);
  must(cuMemsetD8(kSum, 0, sizeof(Values)));
  in_range([&] {
    launch("scale", x, x, 2.0F);
    launch("accumulate", x, kSum);
  });
}

/// The input arrives by device copies, one of them from a buffer that is uploaded to.
void copied_in(int call) {
  static const Buffer kStaged = allocate();
  static const Buffer kInput = allocate();
  static const Buffer kResult = filled(0);
  must(cuMemcpyDtoD(kStaged, next_input(call), sizeof(Values)));
  must(cuMemcpyDtoD(kInput, kStaged, sizeof(Values)));
  in_range([&] { launch("scale", kInput, kResult, 2.0F); });
}

/// y = x + the last x, which a copy at the step's end keeps.
void delayed(int call) {
  static const Buffer kLast = filled(1);
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] {
    launch("add", x, kLast, kResult);
    must(cuMemcpyDtoD(kLast, x, sizeof(Values)));
  });
}

void swapped(int call) {
  static Buffer now = filled(1);
  static Buffer next = filled(0);
  const Buffer x = next_input(call);
  in_range([&] { launch("add", now, x, next); });
  std::swap(now, next);
}

void watched_and_reset(int call) {
  static const Buffer kTotal = filled(1);
  if (call == 2) upload(kTotal, {});
  const Buffer x = next_input(call);
  in_range([&] { launch("accumulate", x, kTotal); });
  download(kTotal);
}

void rows(int call) {
  constexpr size_t kRows = 8;
  static const Buffer kInputs = allocate(kRows * kCount);
  static const Buffer kResults = filled(0, kRows * kCount);
  for (int row = 0; call == 0 && row < int{kRows}; ++row)
    upload(kInputs + row * sizeof(Values), values_for(row));
  in_range([&] { launch("scale", kInputs + call * sizeof(Values), kResults + call * sizeof(Values), 2.0F); });
}

/// The state is read only after a part of it is written, so only a trial shows that it is state.
void half_kept(int call) {
  static const Buffer kHalves = filled(0, size_t{2} * kCount);
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] {
    launch("scale", x, kHalves, 1.0F);
    launch("accumulate", kHalves, kHalves + sizeof(Values));
    launch("scale", kHalves + sizeof(Values), kResult, 2.0F);
  });
  download(kResult);
}

/// y = 2 * x, with `more` in the range after that.
void doubling(int call, const std::function<void(Buffer y)>& more) {
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] {
    launch("scale", x, kResult, 2.0F);
    more(kResult);
  });
}

void queued(int call) {
  static std::deque<Buffer> queue{filled(0), filled(0)};
  doubling(call, [](Buffer y) {
    const Buffer sum = allocate();
    launch("add", y, queue.front(), sum);
    queue.push_back(sum);
    queue.pop_front();
  });
}

void first_input_kept(int call) {
  static const Buffer kFirst = allocate();
  doubling(call, [&](Buffer y) {
    if (call == 0) must(cuMemcpyDtoD(kFirst, y, sizeof(Values)));
    launch("accumulate", kFirst, y);
  });
}

nvtxEventAttributes_t event_with(nvtxMessageType_t type, nvtxMessageValue_t message) {
  return {.version = NVTX_VERSION,
          .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
          .messageType = type,
          .message = message};
}

/// Each call opens the range in another of NVTX's ways, among ranges that must not close it.
void every_form(int call) {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  const auto plain = event_with(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "é 步😀"});
  const auto wide = event_with(NVTX_MESSAGE_TYPE_UNICODE, {.unicode = L"é 步😀"});
  const auto registered =
      event_with(NVTX_MESSAGE_TYPE_REGISTERED,
                 {.registered = call % 2 == 0 ? nvtxDomainRegisterStringA(domain, plain.message.ascii)
                                              : nvtxDomainRegisterStringW(domain, wide.message.unicode)});
  const auto other = event_with(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "other"});
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  nvtxRangeId_t id = 0;
  nvtxDomainRangePushEx(nvtxDomainCreateA("third"), &other);
  switch (call) {
    case 0: nvtxRangePushA(plain.message.ascii); break;
    case 1: nvtxRangePushW(wide.message.unicode); break;
    case 2: nvtxRangePushEx(&wide); break;
    case 3: id = nvtxRangeStartA(plain.message.ascii); break;
    case 4: id = nvtxRangeStartW(wide.message.unicode); break;
    case 5: id = nvtxRangeStartEx(&plain); break;
    case 6: nvtxDomainRangePushEx(domain, &registered); break;
    default: id = nvtxDomainRangeStartEx(domain, &registered);
  }
  nvtxDomainRangePop(nvtxDomainCreateW(L"third"));
  nvtxRangeEnd(nvtxRangeStartEx(&other));
  nvtxRangePushEx(&plain);
  launch("scale", x, kResult, 2.0F);
  nvtxRangePop();
  launch("accumulate", x, kResult);
  if (call < 3) nvtxRangePop();
  if (call >= 3 && call < 6) std::thread{[id] { nvtxRangeEnd(id); }}.join();
  if (call == 6) nvtxDomainRangePop(nvtxDomainCreateW(L"library"));
  if (call > 6) nvtxDomainRangeEnd(domain, id);
}

/// Its first range is open before CUDA starts.
const bool kStartsEarly = std::getenv("LEAPP_TEST_EARLY_RANGE") != nullptr && nvtxRangePushA("step") >= 0;

void early_range(int call) {
  if (call > 0 || !kStartsEarly) nvtxRangePushA("step");
  const Buffer x = next_input(call);
  launch("scale", x, x, 2.0F);
  download(x);
  nvtxRangePop();
}

/// y = 6 * x, by way of a large buffer of which little is used.
void with_workspace(int call) {
  static const Buffer kWorkspace = filled(0, size_t{1} << 18);
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] {
    launch("scale", x, kWorkspace, 2.0F);
    launch("scale", kWorkspace, kResult, 3.0F);
  });
}

/// The call writes one half of a result, and other code the other half.
void shared_result(int call) {
  static const Buffer kHalves = filled(0, size_t{2} * kCount);
  const Buffer x = next_input(call);
  upload(kHalves + sizeof(Values), values_for(call + 9));
  in_range([&] { launch("scale", x, kHalves, 2.0F); });
}

/// Other code goes on to work in the result.
void reused_result(int call) {
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  in_range([&] { launch("scale", x, kResult, 2.0F); });
  launch("scale", kResult, kResult, -1.0F);
}

/// Two ranges, of which the second reads what the first wrote.
void two_ranges(int call) {
  static const Buffer kMiddle = filled(0);
  static const Buffer kResult = filled(0);
  const Buffer x = next_input(call);
  nvtxRangePushA("first");
  launch("scale", x, kMiddle, 2.0F);
  nvtxRangePop();
  nvtxRangePushA("second");
  launch("apply_gain", kMiddle, kResult);
  nvtxRangePop();
}

template <void (*More)(Buffer)>
void doubling_and(int call) {
  doubling(call, More);
}

void host_round_trip(Buffer y) { upload(y, download(y)); }

void scalar_branch(Buffer y) { launch("scale", y, y, download(y, 1)[0] > 0 ? 2.0F : 3.0F); }

void host_argument(Buffer y) { launch("scale", y, y, download(y)[0]); }

void early_result(Buffer y) {
  download(y);
  launch("scale", y, y, 2.0F);
}

void steady_flag(Buffer y) {
  launch("clamp_in_place", y, 4.0F);
  download(y + sizeof(float), 1);
}

void jitter(Buffer y) { launch("add_jitter", y, y); }

}  // namespace

Scenarios unmarked() {
  return {{"simulation", simulation},
          {"framework", framework},
          {"prepared", prepared},
          {"copied_in", copied_in},
          {"delayed_unmarked", delayed},
          {"swapped_unmarked", swapped},
          {"watched_and_reset", watched_and_reset},
          {"rows", rows},
          {"half_kept", half_kept},
          {"queued_unmarked", queued},
          {"first_result_kept", first_input_kept},
          {"every_form", every_form},
          {"early_range", early_range},
          {"with_workspace", with_workspace},
          {"shared_result", shared_result},
          {"reused_result", reused_result},
          {"two_ranges", two_ranges},
          {"host_round_trip", doubling_and<host_round_trip>},
          {"scalar_branch", doubling_and<scalar_branch>},
          {"host_argument", doubling_and<host_argument>},
          {"early_result", doubling_and<early_result>},
          {"steady_flag", doubling_and<steady_flag>},
          {"jitter_unmarked", doubling_and<jitter>},
          {"empty_range", [](int) { in_range([] {}); }}};
}

}  // namespace scenario
