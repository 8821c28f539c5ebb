// Kernels that use constant banks beyond their first 32 KiB. effects_test.cpp has what each one does.
#define KERNEL extern "C" __global__ void

__constant__ float filler[10000];
__constant__ float* far_target;
__constant__ float far_scale;

KERNEL reads_filler(float* out, int index) { *out = filler[index]; }
KERNEL reads_far_constant(float* out) { *out = far_scale; }
KERNEL follows_far_constant() { *far_target = 1; }

struct Padding {
  char bytes[32752];
};

KERNEL writes_last_parameter(const __grid_constant__ Padding padding, float* out) { *out = 1; }
