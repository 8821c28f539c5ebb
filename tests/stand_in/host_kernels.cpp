#include "host_kernels.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>
#include <utility>

#include "program/guard_layout.h"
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

#define __global__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __grid_constant__
#define __threadfence()
#define __trap() std::_Exit(1)
#include "kernels.cu"
#include "passes/compare.cu"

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

template <typename... Arguments>
HostKernel host_kernel(void (*kernel)(Arguments...)) {
  std::vector<HostKernel::Parameter> layout;
  size_t end = 0;
  for (const auto& [size, alignment] : {std::pair{sizeof(Arguments), alignof(Arguments)}...}) {
    layout.push_back({leapp::round_up(end, alignment), size});
    end = layout.back().offset + size;
  }
  return {layout, [kernel, layout](leapp::ByteSpan parameters, unsigned int blocks, unsigned int threads) {
            auto next = layout.begin();
            const std::tuple<Arguments...> arguments{leapp::load<Arguments>(parameters, next++->offset)...};
            gridDim.x = blocks;
            blockDim.x = threads;
            for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
              for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) std::apply(kernel, arguments);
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
                                            STAND_IN_KERNEL(add_jitter),
                                            STAND_IN_KERNEL(leapp_compare),
                                            STAND_IN_KERNEL(perturb),
                                            STAND_IN_KERNEL(wait_for),
                                            STAND_IN_KERNEL(replace_outliers),
                                            STAND_IN_KERNEL(choose),
                                            STAND_IN_KERNEL(sign_or_trap),
                                            STAND_IN_KERNEL(look_up),
                                            STAND_IN_KERNEL(excess),
                                            {leapp::kStridedCopySymbol, host_kernel(strided_copy)},
                                            {leapp::kLinearCopiesSymbol, host_kernel(linear_copies)},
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
