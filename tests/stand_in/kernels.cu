// The kernels that the stand-in driver can run. nvcc makes a real cubin of this file, and host_kernels.cpp
// includes it, so what is analysed and what runs cannot drift apart.
//
// Parameters come in one order: what is read, what is written, what is updated, then scalars.

__device__ unsigned int counter = 0;
__constant__ float gain = 2.0F;

static __device__ __forceinline__ unsigned int element() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void scale(const float* x, float* y, float factor, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = x[i] * factor;
}

extern "C" __global__ void double_or_sample(const float* x, float* y, cudaTextureObject_t texture,
                                            unsigned int count) {
  if (const unsigned int i = element(); i < count)
    y[i] = texture == 0 ? 2 * x[i] : tex1Dfetch<float>(texture, i);
}

extern "C" __global__ void add(const float* a, const float* b, float* y, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = a[i] + b[i];
}

extern "C" __global__ void accumulate(const float* x, float* total, unsigned int count) {
  if (const unsigned int i = element(); i < count) total[i] += x[i];
}

extern "C" __global__ void sum_atomically(const float* x, float* total, unsigned int count) {
  if (const unsigned int i = element(); i < count) atomicAdd(total, x[i]);
}

// The stand-in runs this kernel's threads in a random order, so the list's order varies as on a GPU.
extern "C" __global__ void append(const float* x, float* list, unsigned long long* length,
                                  unsigned int count) {
  if (const unsigned int i = element(); i < count) list[atomicAdd(length, 1ULL)] = x[i];
}

// The first thread adds the list up in its order. Each term is large, and is taken away again later, so
// rounding errors are far larger than any fixed tolerance would allow.
extern "C" __global__ void add_up(const float* list, float* total, float decay, unsigned int count) {
  if (element() != 0) return;
  float sum = 0;
  for (unsigned int i = 0; i < count; ++i) sum += 3001.7F * list[i];
  for (unsigned int i = 0; i < count; ++i) sum -= 3000.7F * list[count - 1 - i];
  for (unsigned int i = 0; i < count; ++i)
    total[i] = decay * total[i] + (i % 2 == 0 ? sum : sum - 36 * floorf(sum / 36 + 0.5F));
}

// It writes nothing while every value is within the limit.
extern "C" __global__ void clamp_in_place(float* x, float limit, unsigned int count) {
  if (const unsigned int i = element(); i < count && x[i] > limit) x[i] = limit;
}

extern "C" __global__ void gather(const float* const* table, float* y, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = *table[i];
}

extern "C" __global__ void choose_pointer(const float* x, float* rare, float* usual, float** slot,
                                          unsigned int) {
  *slot = x[0] > 50 ? rare : usual;
}

extern "C" __global__ void choose_from_table(const float* x, float* const* table, float** slot,
                                             unsigned int) {
  *slot = table[x[0] > 50 ? 1 : 0];
}

extern "C" __global__ void read_through(float* const* slot, const float* if_null, float* y,
                                        unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = (*slot != nullptr ? *slot : if_null)[i];
}

extern "C" __global__ void write_through(const float* x, float* const* slot, unsigned int count) {
  if (const unsigned int i = element(); i < count && *slot != nullptr) (*slot)[i] = x[i];
}

extern "C" __global__ void add_grid_id(const float* x, float* y, unsigned int count) {
  unsigned int grid = 0;  // NOLINT(misc-const-correctness): only a GPU has the register
#ifdef __CUDACC__
  asm volatile("mov.u32 %0, %%gridid;" : "=r"(grid));
#endif
  if (const unsigned int i = element(); i < count) y[i] = x[i] + static_cast<float>(grid);
}

extern "C" __global__ void apply_gain(const float* x, float* y, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = x[i] * gain;
}

// One thread does it all, so that the counter moves once.
extern "C" __global__ void count_calls(const float* x, float* y, unsigned int count) {
  if (element() != 0) return;
  const auto calls = static_cast<float>(++counter);
  for (unsigned int i = 0; i < count; ++i) y[i] = x[i] * gain + calls;
}

extern "C" __global__ void add_noise(const float* x, float* y, unsigned int seed, unsigned int count) {
  const unsigned int i = element();
  if (i < count) y[i] = x[i] + static_cast<float>(((seed + i) * 2654435761U) >> 24) / 256.0F;
}

extern "C" __global__ void add_numbers(const float* x, float* y, double wide, long long whole,
                                       unsigned int count) {
  if (const unsigned int i = element(); i < count)
    y[i] = x[i] + static_cast<float>(wide + static_cast<double>(whole));
}

// It has the layout of PyTorch's state, whose words are pointers if `captured` is set.
struct DrawState {
  unsigned long long seed;
  unsigned long long offset;
  unsigned long long addend;
  bool captured;
};

extern "C" __global__ void draw_with_PhiloxCudaState(const float* x, float* y, DrawState state,
                                                     unsigned int count) {
  if (state.captured) {
    state.seed = *reinterpret_cast<const unsigned long long*>(state.seed);
    state.offset = *reinterpret_cast<const unsigned long long*>(state.offset) + state.addend;
  }
  const unsigned int i = element();
  const unsigned long long mixed =
      ((state.seed + 1) * 0x9E3779B97F4A7C15ULL + state.offset + i) * 0xD1B54A32D192ED03ULL;
  if (i < count) y[i] = x[i] + static_cast<float>(mixed >> 48) / 65536.0F;
}

// Too large for a word that changes in it to be told from a leftover.
struct Settings {
  unsigned int seed;
  float amount;
  unsigned int spare[14];
};

extern "C" __global__ void perturb(const float* x, float* y, Settings settings, unsigned int count) {
  const unsigned int i = element();
  if (i < count) y[i] = x[i] + settings.amount * static_cast<float>(settings.seed % 16);
}

// The amount shows only where an input, or the seed, is beyond anything that a short trace sees.
extern "C" __global__ void replace_outliers(const float* x, float* y, Settings settings, unsigned int count) {
  const unsigned int i = element();
  if (i < count) y[i] = x[i] > 1000 || settings.seed > 1'000'000 ? settings.amount : x[i];
}

struct Gain {
  double factor;
  unsigned long long host_only;
};

// The index makes every parameter count as loaded but the one-byte `tag`, which leaves a gap.
extern "C" __global__ void look_up(const float* x, float* y, const __grid_constant__ Settings settings,
                                   char /*tag*/, Gain scaling, unsigned int count) {
  const unsigned int i = element();
  if (i < count) y[i] = x[i] * static_cast<float>(scaling.factor) + static_cast<float>(settings.spare[i]);
}

extern "C" __global__ void choose(const float* x, const float* rare, float* y, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = x[i] > 1000 ? rare[i] : x[i];
}

extern "C" __global__ void sign_or_trap(const float* x, float* y, unsigned int count) {
  const unsigned int i = element();
  if (i < count && x[i] * x[i] < 1e-3F) __trap();
  if (i < count) y[i] = x[i] < 0 ? -1 : 1;
}

extern "C" __global__ void excess(const float* x, float* y, float limit, unsigned int count) {
  if (const unsigned int i = element(); i < count) y[i] = x[i] > limit ? x[i] - limit : 0;
}

// Its last bits vary from run to run.
extern "C" __global__ void add_jitter(const float* x, float* y, unsigned int count) {
  const unsigned int i = element();
  if (i < count) y[i] = x[i] * (1.0F + static_cast<float>(1 + clock64() % 61) * 0x1p-22F);
}

// It stands for a kernel that reads uninitialised memory, which holds other bytes in the traced process.
extern "C" __global__ void add_residue(const float* x, float* y, unsigned int count) {
  float residue = 0;  // NOLINT(misc-const-correctness): only the stand-in changes it
#ifndef __CUDACC__
  if (std::getenv("LEAPP_RECORDING") != nullptr) residue = 1e-5F;
#endif
  if (const unsigned int i = element(); i < count) y[i] = x[i] + residue;
}

extern "C" __global__ void wait_for(const volatile unsigned int* flag) {
  while (*flag == 0) {
  }
}

extern "C" __global__ void exceeds(const float* x, unsigned int* flag, float limit, unsigned int) {
  *flag = x[0] > limit ? 1 : 0;
}

extern "C" __global__ void is_within(const float* x, unsigned int* flag, float limit, unsigned int) {
  *flag = x[0] > limit ? 0 : 1;
}

extern "C" __global__ void steer(const float* x, unsigned long long handle, float limit, unsigned int) {
  if (element() == 0) cudaGraphSetConditional(handle, x[0] > limit ? 1 : 0);
}

// It leaves the handle at its default value unless the first element is above the limit.
extern "C" __global__ void steer_by_index(const float* x, unsigned long long handle, float limit,
                                          unsigned int) {
  if (element() == 0 && x[0] > limit) cudaGraphSetConditional(handle, static_cast<unsigned int>(x[0]) % 4);
}
