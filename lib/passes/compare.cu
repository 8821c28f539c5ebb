// The kernel of a lowered guard. Export compiles it with NVRTC, and the tests' stand-in driver runs it on the
// host.

#include "program/guard_layout.h"

static __device__ __forceinline__ const unsigned char* watched_byte(const unsigned char* watched,
                                                                    const leapp::GuardShape& shape,
                                                                    unsigned long long at) {
  if (shape.loop_count == 0) return watched + at;
  watched += at % shape.run_bytes;
  at /= shape.run_bytes;
  for (unsigned int depth = 0; depth < shape.loop_count; ++depth) {
    watched += static_cast<long long>(at % shape.loops[depth].count) * shape.loops[depth].stride_bytes;
    at /= shape.loops[depth].count;
  }
  return watched;
}

static __device__ __forceinline__ leapp::GuardVerdict read_word(const unsigned char* watched,
                                                                const unsigned char* expected,
                                                                const leapp::GuardShape& shape,
                                                                unsigned long long at) {
  leapp::GuardVerdict word{shape.size_bytes - at, at, 0, 0, 0};
  for (unsigned long long i = 0; i < leapp::kGuardWordBytes && i < word.remaining_bytes; ++i) {
    word.found |= static_cast<unsigned long long>(*watched_byte(watched, shape, at + i)) << 8 * i;
    word.expected |= static_cast<unsigned long long>(expected[at + i]) << 8 * i;
  }
  return word;
}

extern "C" __global__ void leapp_compare(const unsigned char* watched, const unsigned char* expected,
                                         void* result, const __grid_constant__ leapp::GuardShape shape) {
  auto* const verdict = static_cast<leapp::GuardVerdict*>(result);
  const unsigned long long threads = static_cast<unsigned long long>(gridDim.x) * blockDim.x;
  const unsigned long long thread = static_cast<unsigned long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  for (unsigned long long at = thread * leapp::kGuardWordBytes; at < shape.size_bytes;
       at += threads * leapp::kGuardWordBytes) {
    const leapp::GuardVerdict word = read_word(watched, expected, shape, at);
    if (word.found == word.expected) continue;
    atomicMax(&verdict->remaining_bytes, word.remaining_bytes);
    break;
  }
  // Only the last thread to finish knows which word is the first, so it writes the verdict.
  __threadfence();
  if (atomicAdd(&verdict->finished_threads, 1ULL) != threads - 1) return;
  __threadfence();
  const unsigned long long remaining_bytes = atomicMax(&verdict->remaining_bytes, 0ULL);
  *verdict = remaining_bytes == 0 ? leapp::GuardVerdict{}
                                  : read_word(watched, expected, shape, shape.size_bytes - remaining_bytes);
}
