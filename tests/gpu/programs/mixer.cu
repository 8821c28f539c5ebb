// A marked program whose results the host can work out exactly. It has constants, state and two branches. Its
// loads are 16 bytes wide and `y` mirrors `a`, so ports that are misaligned or overlap cannot be used in
// place.
#include <leapp/annotate.h>

#include "mixer.h"

__global__ void look_up(const uint4* x, const uint32_t* table, uint4* y) {
  const uint4 v = x[kRows - 1 - (blockIdx.x * blockDim.x + threadIdx.x)];
  y[blockIdx.x * blockDim.x + threadIdx.x] = {table[v.x % kTableSize], table[v.y % kTableSize],
                                              table[v.z % kTableSize], table[v.w % kTableSize]};
}

__global__ void advance(const uint32_t* x, uint32_t* h) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  h[i] = h[i] * 3 + x[i];
}

__global__ void sum(const uint32_t* a, const uint32_t* y, const uint32_t* h, uint32_t* z) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  z[i] = a[i] + y[i] + h[i];
}

static uint32_t* upload(const Values& values, uint32_t* target = nullptr) {
  if (target == nullptr) cudaMalloc(&target, values.size() * sizeof(uint32_t));
  cudaMemcpy(target, values.data(), values.size() * sizeof(uint32_t), cudaMemcpyHostToDevice);
  return target;
}

static uint4* rows(uint32_t* values) { return reinterpret_cast<uint4*>(values); }

int main() {
  Values entries(kTableSize);
  for (uint32_t i = 0; i < kTableSize; ++i) entries[i] = table_entry(i);
  const Values ones(kCount, 1);
  uint32_t *table = upload(entries), *a = upload(ones), *b = upload(ones), *h = upload(ones);
  uint32_t *y = upload(ones), *z = upload(ones), *looked_up = upload(ones);
  const int64_t shape[] = {kRows, 4};
  std::mt19937 random(0);
  for (int call = 0; call < 8; ++call) {
    upload(random_values(random), a);
    upload(random_values(random), b);
    const leapp::ScopedCall scope("mix");
    leapp_input("mix", "a", a, LEAPP_INT32, 2, shape, nullptr);
    leapp_input("mix", "b", b, LEAPP_INT32, 2, shape, nullptr);
    leapp_state("mix", "h", h, LEAPP_INT32, 2, shape, nullptr);
    look_up<<<kRows / 32, 32>>>(rows(a), table, rows(y));
    look_up<<<kRows / 32, 32>>>(rows(b), table, rows(looked_up));
    advance<<<kCount / 64, 64>>>(looked_up, h);
    sum<<<kCount / 64, 64>>>(a, y, h, z);
    leapp_output("mix", "y", y, LEAPP_INT32, 2, shape, nullptr);
    leapp_output("mix", "z", z, LEAPP_INT32, 2, shape, nullptr);
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
