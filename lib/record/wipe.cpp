#include "record/wipe.h"

#include <alloca.h>
#include <pthread.h>

#include <cstdint>
#include <cstring>

namespace leapp::record {
namespace {

constexpr uintptr_t kWipedBytes = uintptr_t{48} << 10;

struct Stack {
  uintptr_t lowest = 0;
  uintptr_t size_bytes = 0;
  bool known = false;
};

Stack own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {.known = true};
  void* lowest = nullptr;
  size_t size_bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &size_bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(lowest), size_bytes, true};
}

}  // namespace

void wipe_stack() {
  static thread_local Stack stack;
  if (!stack.known) stack = own_stack();
  // A fiber runs on a stack of unknown size, which is left alone.
  const uintptr_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
  if (room < stack.size_bytes && room > 2 * kWipedBytes) explicit_bzero(alloca(kWipedBytes), kWipedBytes);
}

}  // namespace leapp::record
