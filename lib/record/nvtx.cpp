// NVTX's injection interface. Every way to open or close a range ends in the BoundaryDetector's `open_range`
// or `close_range`. Nothing in this file takes a lock, because programs use NVTX on any thread, in the child
// of a fork, and while they exit.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "record/recorder.h"

namespace leapp::record {
namespace {

/// The low bits of a range's id hold the recorder's token, so that no table of ranges is needed.
constexpr int kTokenBits = 16;

constexpr auto kNvtx = journal::Selector::Kind::kNvtx;

std::atomic<uint64_t> ranges_started;

std::string message_of(const char* text) { return text != nullptr ? text : ""; }

/// Converts a wide string to UTF-8, whatever the program's locale.
std::string message_of(const wchar_t* text) {
  constexpr std::array<uint32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  std::string message;
  for (; text != nullptr && *text != 0; ++text) {
    const auto point = std::char_traits<wchar_t>::to_int_type(*text);
    int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    message += static_cast<char>(kLeads.at(more) | point >> 6 * more);
    while (more-- > 0) message += static_cast<char>(0x80 | (point >> 6 * more & 0x3F));
  }
  return message;
}

std::string message_of(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return {};
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII: return message_of(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE: return message_of(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: return message_of(reinterpret_cast<char*>(event->message.registered));
    default: return {};
  }
}

/// The handle of a registered string is a copy of its text. NVTX gives no occasion to free the copy.
template <typename Character>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const Character* text) noexcept {
  return reinterpret_cast<nvtxStringHandle_t>(strdup(message_of(text).c_str()));
}

/// A domain's handle is a hash of its name, so that domains with the same name are the same domain.
template <typename Character>
nvtxDomainHandle_t create_domain(const Character* name) noexcept {
  return reinterpret_cast<nvtxDomainHandle_t>(std::hash<std::string>{}(message_of(name)) | 1);
}

struct Pushed {
  nvtxDomainHandle_t domain = nullptr;
  BoundaryDetector::RangeToken token = 0;
};

/// This thread's pushed ranges. NVTX gives each domain its own stack, and this one list holds them all. Like
/// RecorderThread, it is never destroyed.
std::vector<Pushed>& pushed() {
  static thread_local auto* const kRanges = new std::vector<Pushed>;
  return *kRanges;
}

int depth_of(nvtxDomainHandle_t domain) {
  return static_cast<int>(std::ranges::count(pushed(), domain, &Pushed::domain));
}

template <typename Message>
int push_in(nvtxDomainHandle_t domain, Message message) noexcept {
  const auto token = recorder()->boundaries().open_range({kNvtx, message_of(message)});
  pushed().push_back({domain, token});
  return depth_of(domain) - 1;
}

int pop_in(nvtxDomainHandle_t domain) noexcept {
  std::vector<Pushed>& ranges = pushed();
  const auto top = std::ranges::find(ranges | std::views::reverse, domain, &Pushed::domain);
  if (top == ranges.rend()) return -1;
  const BoundaryDetector::RangeToken token = top->token;
  ranges.erase(std::prev(top.base()));
  recorder()->boundaries().close_range(token);
  return depth_of(domain);
}

template <typename Message>
nvtxRangeId_t start_in(nvtxDomainHandle_t /*domain*/, Message message) noexcept {
  return ++ranges_started << kTokenBits | recorder()->boundaries().open_range({kNvtx, message_of(message)});
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) noexcept {
  recorder()->boundaries().close_range(id % (1 << kTokenBits));
}

/// The form of a function that has no domain among its parameters.
template <auto Function, typename... Parameters>
auto in_default_domain(Parameters... parameters) noexcept {
  return Function(nullptr, parameters...);
}

/// One of NVTX's tables of functions. Those that are not set do nothing.
class Functions {
 public:
  Functions(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && table_[id] != nullptr) *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

template <typename Message>
void set_openers(const Functions& core, unsigned push, unsigned start) {
  core.set(push, in_default_domain<push_in<Message>, Message>);
  core.set(start, in_default_domain<start_in<Message>, Message>);
}

}  // namespace

/// Each library in a process has its own copy of NVTX 3, and each copy calls this on its first use. It needs
/// neither CUPTI nor an initialised driver, so a range that opens before CUDA's first call is seen too.
/// Returning zero leaves that copy of NVTX doing nothing.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  if (recorder() == nullptr) return 0;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  using Event = const nvtxEventAttributes_t*;

  const Functions core{*callbacks, NVTX_CB_MODULE_CORE};
  set_openers<const char*>(core, NVTX_CBID_CORE_RangePushA, NVTX_CBID_CORE_RangeStartA);
  set_openers<const wchar_t*>(core, NVTX_CBID_CORE_RangePushW, NVTX_CBID_CORE_RangeStartW);
  set_openers<Event>(core, NVTX_CBID_CORE_RangePushEx, NVTX_CBID_CORE_RangeStartEx);
  core.set(NVTX_CBID_CORE_RangePop, in_default_domain<pop_in>);
  core.set(NVTX_CBID_CORE_RangeEnd, in_default_domain<end_in, nvtxRangeId_t>);

  const Functions domains{*callbacks, NVTX_CB_MODULE_CORE2};
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  return 1;
}

}  // namespace leapp::record
