// CUPTI's callback API, over the stand-in driver.

#include <cupti_callbacks.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "stand_in.h"

struct CUpti_Subscriber_st {
  static constexpr size_t kMaxIds = 2048;

  std::atomic<CUpti_CallbackFunc> callback;
  void* data;
  std::array<std::array<std::atomic<bool>, kMaxIds>, CUPTI_CB_DOMAIN_SIZE> enabled;
};

namespace {

CUpti_Subscriber_st only_subscriber;

void forward(uint32_t domain, uint32_t id, const void* data) {
  const CUpti_CallbackFunc callback = only_subscriber.callback;
  if (callback != nullptr && only_subscriber.enabled.at(domain).at(id)) {
    callback(only_subscriber.data, static_cast<CUpti_CallbackDomain>(domain), id, data);
  }
}

}  // namespace

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* data,
                              CUpti_SubscriberParams* parameters) {
  if (only_subscriber.callback != nullptr || std::getenv("LEAPP_STAND_IN_CUPTI_TAKEN") != nullptr) {
    if (parameters != nullptr && parameters->oldSubscriberName != nullptr) {
      std::snprintf(parameters->oldSubscriberName, parameters->oldSubscriberSize, "another profiler");
    }
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  only_subscriber.data = data;
  only_subscriber.callback = callback;
  *subscriber = &only_subscriber;
  stand_in_listen(forward);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* data) {
  return cuptiSubscribe_v2(subscriber, callback, data, nullptr);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (subscriber != &only_subscriber || domain >= CUPTI_CB_DOMAIN_SIZE ||
      id >= CUpti_Subscriber_st::kMaxIds) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  subscriber->enabled[domain][id] = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
  CUptiResult result = CUPTI_SUCCESS;
  for (CUpti_CallbackId id = 0; id < CUpti_Subscriber_st::kMaxIds; ++id) {
    result = cuptiEnableCallback(enable, subscriber, domain, id);
  }
  return result;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  switch (result) {
    case CUPTI_SUCCESS: *text = "CUPTI_SUCCESS"; break;
    case CUPTI_ERROR_INVALID_PARAMETER: *text = "CUPTI_ERROR_INVALID_PARAMETER"; break;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
      break;
    default: return CUPTI_ERROR_INVALID_PARAMETER;
  }
  return CUPTI_SUCCESS;
}
