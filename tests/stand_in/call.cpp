#include "call.h"

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

#include "stand_in.h"

namespace stand_in {
namespace {

using CallCounts = std::map<std::string, uint64_t>;

std::atomic<StandInListener> listener = nullptr;
std::atomic<uint32_t> last_id = 0;
thread_local leapp::ByteSpan new_cubin;

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (const StandInListener function = listener) function(domain, id, data);
}

void notify_of_module() {
  const leapp::ByteSpan cubin = std::exchange(new_cubin, {});
  if (cubin.empty()) return;
  CUpti_ModuleResourceData module{++last_id, cubin.size(), reinterpret_cast<const char*>(cubin.data())};
  const CUpti_ResourceData data{.context = current_context(), .resourceDescriptor = &module};
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
}

CUresult run_locked(const Call& call, const std::function<void()>& body) {
  const std::lock_guard lock{lasting<std::mutex>()};
  ++lasting<CallCounts>()[call.name];
  const bool in_context = call.needs == Needs::kContext;
  if (in_context && current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  try {
    if (!in_context || context_fault() == CUDA_SUCCESS) body();
  } catch (const CUresult result) {
    return result;
  }
  return in_context ? context_fault() : CUDA_SUCCESS;
}

}  // namespace

CUresult Call::operator()(const std::function<void()>& body) const {
  CUresult result = CUDA_SUCCESS;
  uint64_t correlation = 0;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = name,
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .context = current_context(),
                          .contextUid = 1,
                          .correlationData = &correlation,
                          .correlationId = ++last_id};
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  result = run_locked(*this, body);
  notify_of_module();
  data.callbackSite = CUPTI_API_EXIT;
  data.context = current_context();
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

void announce_module(leapp::ByteSpan cubin) { new_cubin = cubin; }

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

void write_log(const std::string& line) {
  if (const char* path = std::getenv("LEAPP_STAND_IN_LOG"))
    std::ofstream{path, std::ios::app} << line << '\n';
}

}  // namespace stand_in

using namespace stand_in;

uint64_t stand_in_call_count(const char* name) {
  const std::lock_guard lock{lasting<std::mutex>()};
  uint64_t total = 0;
  for (const auto& [each, count] : lasting<CallCounts>())
    total += name == nullptr || each == name ? count : 0;
  return total;
}

uint64_t stand_in_live_objects() {
  const std::lock_guard lock{lasting<std::mutex>()};
  return context_shares() + live_allocations() + live_modules() + live_streams_and_events() + live_graphs();
}

void stand_in_listen(StandInListener function) { listener = function; }
