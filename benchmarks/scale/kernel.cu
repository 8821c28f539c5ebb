extern "C" __global__ void add(const float* a, const float* b, float* y, unsigned int count) {
  if (const unsigned int i = blockIdx.x * blockDim.x + threadIdx.x; i < count) y[i] = a[i] + b[i];
}
