// Kernels whose pointers take a detour on their way to an access. effects_test.cpp has what each one does.
#include <cstdint>
#include <cuda/std/utility>

#define KERNEL extern "C" __global__ void

KERNEL spilled(float* a, float* b, const int* choice) {
  float* volatile stack[2] = {a, b};
  stack[choice[threadIdx.x]][threadIdx.x] = 1;
}

// With so few registers, each pointer waits in a stack slot of its own while the loop runs.
extern "C" __global__ __maxnreg__(24) void spilled_apart(float* out, const float* in, int steps) {
  float* target = out + static_cast<int>(in[0]);
  const float* source = in + static_cast<int>(in[1]);
  float values[24];
  for (int i = 0; i < 24; ++i) values[i] = source[i];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < 24; ++i) values[i] *= values[(i + 1) % 24];
  }
  for (int i = 0; i < 24; ++i) target[i] = values[i] + source[i + 32];
}

KERNEL through_shared(float* out, const float* in) {
  __shared__ float* target;
  if (threadIdx.x == 0) target = out;
  __syncthreads();
  target[threadIdx.x] = in[threadIdx.x];
}

KERNEL shuffled(float* out, const float* in) {
  const uintptr_t row = __shfl_sync(~0U, reinterpret_cast<uintptr_t>(out + threadIdx.x * 32), 3);
  reinterpret_cast<float*>(row)[threadIdx.x] = in[threadIdx.x];
}

__device__ __noinline__ void put(float* target, float value) { target[threadIdx.x] = value; }
__device__ __noinline__ float* advance(float* base, int count) { return base + count * threadIdx.x; }

KERNEL calls(float* a, float* b, float* in) {
  put(a, *advance(in, 2));
  put(advance(b, 3), 2);
}

struct Pair {
  float* target;
  const float* source;
};

__device__ __noinline__ void copy_one(const Pair* pair) { *pair->target = *pair->source; }

KERNEL passes_struct(float* out, const float* in, const Pair* other) {
  const Pair pair{out + threadIdx.x, in};
  copy_one(other ? other : &pair);
}

__device__ __noinline__ void descend(float* a, float* b, int depth) {
  if (depth > 0) descend(b, a + 1, depth - 1);
  *a = depth;
}

KERNEL recurses(float* a, float* b, int depth) { descend(a, b, depth); }

KERNEL shared_or_global(float* out, const int* choice) {
  __shared__ float staging[32];
  put(*choice ? staging : out, 1);
}

struct Outputs {
  float* each[3];
};

KERNEL indexed_parameters(const float* in, const __grid_constant__ Outputs outputs) {
  outputs.each[blockIdx.x][threadIdx.x] = *in;
}

KERNEL indexed_backwards(const __grid_constant__ Outputs outputs, int64_t from_end) {
  outputs.each[2 - from_end][threadIdx.x] = 1;
}

KERNEL parameter_by_address(const __grid_constant__ Pair pair, const Pair* other) {
  copy_one(other ? other : &pair);
}

KERNEL pointer_table(float* const* table, const float* in) { table[blockIdx.x][threadIdx.x] = *in; }

struct Mesh {
  const float* points;
  const int* indices;
};

KERNEL descriptor(float* out, uint64_t id) {
  const Mesh* mesh = reinterpret_cast<const Mesh*>(id);
  out[threadIdx.x] = mesh->points[mesh->indices[threadIdx.x]];
}

KERNEL packed_table(const volatile uint32_t* halves) {
  *reinterpret_cast<float*>(halves[1] | uint64_t{halves[2]} << 32) = 1;
}

KERNEL table_through_shared(float* const* table) {
  __shared__ float* rows[32];
  rows[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  *rows[31 - threadIdx.x] = 1;
}

struct Node {
  Node* next;
  float value;
};

KERNEL linked_list(Node* node) {
  for (; node != nullptr; node = node->next) node->value = 0;
}

KERNEL builds_table(float** table, float* rows) { table[threadIdx.x] = rows + threadIdx.x * 32; }

KERNEL stores_then_follows(float* volatile* table, float* rows) {
  table[threadIdx.x] = rows + threadIdx.x;
  __syncthreads();
  *table[0] = 1;
}

__device__ int counter;
static __device__ float history[8];
__constant__ float scale[4];
__constant__ float offset;
__constant__ float* constant_target;
__device__ float* device_target;

KERNEL counts_calls(float* out) { *out = history[counter++]; }
KERNEL remembers(const float* in) { history[threadIdx.x] = *in; }
KERNEL scales(float* x) { x[threadIdx.x] *= scale[2]; }
KERNEL constant_by_address(float* out, const float* other) { *out = *(other ? other : &offset); }
KERNEL follows_constant() { constant_target[threadIdx.x] = offset; }
KERNEL follows_variable() { device_target[threadIdx.x] = 1; }
KERNEL sine(double* x) { *x = sin(*x); }

namespace own {
__device__ char flag;  // as small as a tag object, but not one
}

static __global__ void file_only(float* out) { *out = own::flag++; }
void launch_file_only() { file_only<<<1, 1>>>(nullptr); }
