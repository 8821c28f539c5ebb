// accumulator GAIN: `h += x; y = GAIN * h`, like the stand-in's scenario `recurrent`.

#include <leapp/annotate.h>

#include <cstdlib>
#include <initializer_list>

constexpr int64_t kCount = 8;

__global__ void fill(float* values, float first, float step) {
  values[threadIdx.x] = first + step * threadIdx.x;
}
__global__ void accumulate(const float* x, float* h) { h[threadIdx.x] += x[threadIdx.x]; }
__global__ void scale(const float* h, float* y, float gain) { y[threadIdx.x] = h[threadIdx.x] * gain; }

int main(int count, char** words) {
  if (count != 2) return 2;
  float *x, *h, *y;
  for (float** buffer : {&x, &h, &y}) cudaMalloc(buffer, kCount * sizeof(float));
  fill<<<1, kCount>>>(h, 1, 0);
  for (int call = 1; call <= 8; ++call) {
    fill<<<1, kCount>>>(x, call, call);
    leapp_begin("step");
    leapp_input("step", "x", x, LEAPP_FLOAT32, 1, &kCount, nullptr);
    leapp_state("step", "h", h, LEAPP_FLOAT32, 1, &kCount, nullptr);
    accumulate<<<1, kCount>>>(x, h);
    scale<<<1, kCount>>>(h, y, std::atof(words[1]));
    leapp_output("step", "y", y, LEAPP_FLOAT32, 1, &kCount, nullptr);
    leapp_end("step");
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
