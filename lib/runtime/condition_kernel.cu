#include "runtime/condition_kernel.h"

extern "C" __global__ void leapp_set_condition(const leapp::ConditionUpdate update) {
  cudaGraphSetConditional(update.handle, leapp::next_condition(update));
}
