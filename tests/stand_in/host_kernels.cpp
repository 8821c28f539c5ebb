#include "host_kernels.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <tuple>
#include <utility>

#include "graphs.h"
#include "program/guard_layout.h"
#include "runtime/condition_kernel.h"
#include "runtime/scalar_kernels.h"
#include "runtime/transfer_kernels.h"

namespace stand_in {
namespace {

// Just enough of CUDA C++ for kernels.cu and compare.cu.
struct Index {
  unsigned int x = 0;
};
Index gridDim, blockDim, blockIdx, threadIdx;

void atomicAdd(float* total, float value) { *total += value; }

unsigned long long atomicAdd(unsigned long long* total, unsigned long long value) {
  return std::exchange(*total, *total + value);
}

unsigned long long atomicMax(unsigned long long* most, unsigned long long value) {
  return std::exchange(*most, std::max(*most, value));
}

long long clock64() {
  static long long ticks = 0;
  return ++ticks;
}

void cudaGraphSetConditional(unsigned long long handle, unsigned int value) { set_condition(handle, value); }

using cudaTextureObject_t = unsigned long long;

template <typename Value>
Value tex1Dfetch(cudaTextureObject_t, unsigned int) {
  std::abort();
}

using cudaGraphDeviceNode_t = void*;

int cudaGraphKernelNodeSetParam(void* node, size_t offset, const void* value, size_t size_bytes) {
  set_parameter(node, offset, value, size_bytes);
  return 0;
}

#undef __global__
#undef __device__
#undef __constant__
#undef __forceinline__
#undef __grid_constant__
#define __global__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __grid_constant__
#define __threadfence()
#define __trap() std::_Exit(1)
#include "kernels.cu"
#include "passes/compare.cu"
#include "runtime/condition_kernel.cu"
#include "runtime/scalar_kernels.cu"

void strided_copy(leapp::StridedCopy copy) {  // NOLINT(performance-unnecessary-value-param): it is a kernel
  // A host would forgive what a GPU does not.
  assert((copy.source | copy.target) % copy.unit_bytes == 0);
  leapp::copy_units(copy, element(), uint64_t{gridDim.x} * blockDim.x);
}

void linear_copies(leapp::LinearCopies copies) {  // NOLINT(performance-unnecessary-value-param)
  leapp::copy_pieces(copies, blockIdx.x, threadIdx.x);
}

void find_difference(leapp::RangePair pair) {
  leapp::find_difference(pair, element(), uint64_t{gridDim.x} * blockDim.x);
}

/// It reads the ends of each range, so that a sanitiser sees a wrong one.
void prefetch(leapp::Prefetch all) {  // NOLINT(performance-unnecessary-value-param)
  for (const auto& [address, size_bytes] : std::span{all.ranges, all.count}) {
    uint8_t copy = 0;
    for (const uint64_t at : {address, address + size_bytes - 1})
      leapp::move_unit<uint8_t>(at, reinterpret_cast<uint64_t>(&copy));
  }
}

template <typename... Arguments>
HostKernel host_kernel(void (*kernel)(Arguments...), bool shuffled = false) {
  std::vector<HostKernel::Parameter> layout;
  size_t end = 0;
  for (const auto& [size, alignment] : {std::pair{sizeof(Arguments), alignof(Arguments)}...}) {
    layout.push_back({leapp::round_up(end, alignment), size});
    end = layout.back().offset + size;
  }
  return {layout,
          [kernel, layout, shuffled](leapp::ByteSpan parameters, unsigned int blocks, unsigned int threads) {
            auto next = layout.begin();
            const std::tuple<Arguments...> arguments{leapp::load<Arguments>(parameters, next++->offset)...};
            gridDim.x = blocks;
            blockDim.x = threads;
            std::vector<unsigned int> order(threads);
            std::iota(order.begin(), order.end(), 0U);
            if (shuffled) std::shuffle(order.begin(), order.end(), std::random_device{});
            for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
              for (const unsigned int thread : order) {
                threadIdx.x = thread;
                std::apply(kernel, arguments);
              }
            }
          }};
}

}  // namespace

const HostKernel* find_host_kernel(const std::string& symbol) {
#define STAND_IN_KERNEL(name) {#name, host_kernel(name)}
  static const auto* kernels =
      new std::map<std::string, HostKernel>{STAND_IN_KERNEL(scale),
                                            STAND_IN_KERNEL(add),
                                            STAND_IN_KERNEL(accumulate),
                                            STAND_IN_KERNEL(sum_atomically),
                                            {"append", host_kernel(append, true)},
                                            STAND_IN_KERNEL(add_up),
                                            STAND_IN_KERNEL(clamp_in_place),
                                            STAND_IN_KERNEL(gather),
                                            STAND_IN_KERNEL(choose_pointer),
                                            STAND_IN_KERNEL(choose_from_table),
                                            STAND_IN_KERNEL(read_through),
                                            STAND_IN_KERNEL(write_through),
                                            STAND_IN_KERNEL(add_grid_id),
                                            STAND_IN_KERNEL(apply_gain),
                                            STAND_IN_KERNEL(count_calls),
                                            STAND_IN_KERNEL(add_noise),
                                            STAND_IN_KERNEL(double_or_sample),
                                            STAND_IN_KERNEL(add_jitter),
                                            STAND_IN_KERNEL(add_residue),
                                            STAND_IN_KERNEL(leapp_compare),
                                            STAND_IN_KERNEL(perturb),
                                            STAND_IN_KERNEL(wait_for),
                                            STAND_IN_KERNEL(replace_outliers),
                                            STAND_IN_KERNEL(choose),
                                            STAND_IN_KERNEL(sign_or_trap),
                                            STAND_IN_KERNEL(look_up),
                                            STAND_IN_KERNEL(excess),
                                            STAND_IN_KERNEL(exceeds),
                                            STAND_IN_KERNEL(is_within),
                                            STAND_IN_KERNEL(steer),
                                            STAND_IN_KERNEL(steer_by_index),
                                            STAND_IN_KERNEL(leapp_set_condition),
                                            STAND_IN_KERNEL(leapp_assign),
                                            STAND_IN_KERNEL(leapp_set_arguments),
                                            STAND_IN_KERNEL(add_numbers),
                                            STAND_IN_KERNEL(draw_with_PhiloxCudaState),
                                            {leapp::kStridedCopySymbol, host_kernel(strided_copy)},
                                            {leapp::kLinearCopiesSymbol, host_kernel(linear_copies)},
                                            {leapp::kPrefetchSymbol, host_kernel(prefetch)},
                                            {leapp::kFindDifferenceSymbol, host_kernel(find_difference)}};
  const auto found = kernels->find(symbol);
  return found == kernels->end() ? nullptr : &found->second;
}

std::span<std::byte> find_host_variable(const std::string& symbol) {
  if (symbol == "counter") return std::as_writable_bytes(std::span{&counter, 1});
  if (symbol == "gain") return std::as_writable_bytes(std::span{&gain, 1});
  return {};
}

}  // namespace stand_in
