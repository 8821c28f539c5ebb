// Damped particles, with nothing of leapp's in it. Usage: unmarked SEED STEPS
// It writes each step's forces to forces.bin and its energies to energies.bin.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int kCount = 300;

__global__ void push(const float3* force, const float* mass, float3* velocity) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kCount) return;
  const float3 v = velocity[i];
  velocity[i] = {0.9F * v.x + force[i].x / mass[i], 0.9F * v.y + force[i].y / mass[i],
                 0.9F * v.z + force[i].z / mass[i]};
}

__global__ void measure(const float3* velocity, const float* mass, float* energy) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kCount) energy[i] = mass[i] * norm3df(velocity[i].x, velocity[i].y, velocity[i].z);
}

template <typename Value>
Value* on_device(const std::vector<Value>& values) {
  Value* device = nullptr;
  cudaMalloc(&device, values.size() * sizeof(Value));
  cudaMemcpy(device, values.data(), values.size() * sizeof(Value), cudaMemcpyHostToDevice);
  return device;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  nvtxRangePushA("main");  // before CUDA has started
  std::mt19937 random(std::atoi(argv[1]));
  std::normal_distribution<float> normal;
  std::vector<float3> forces(kCount);
  std::vector<float> energies(kCount);
  float3* force = on_device(forces);
  float3* velocity = on_device(std::vector<float3>(kCount, {1, 2, 3}));
  float* mass = on_device(std::vector<float>(kCount, 3));
  float* energy = on_device(energies);
  FILE* force_file = std::fopen("forces.bin", "wb");
  FILE* energy_file = std::fopen("energies.bin", "wb");

  for (int step = std::atoi(argv[2]); step > 0; --step) {
    for (float3& each : forces) each = {normal(random), normal(random), normal(random)};
    cudaMemcpy(force, forces.data(), kCount * sizeof(float3), cudaMemcpyHostToDevice);
    cudaProfilerStart();
    nvtxRangePushA("step");
    push<<<3, 128>>>(force, mass, velocity);
    measure<<<3, 128>>>(velocity, mass, energy);
    nvtxRangePop();
    cudaProfilerStop();
    cudaMemcpy(energies.data(), energy, kCount * sizeof(float), cudaMemcpyDeviceToHost);
    std::fwrite(forces.data(), sizeof(float3), kCount, force_file);
    std::fwrite(energies.data(), sizeof(float), kCount, energy_file);
  }
  nvtxRangePop();
  return std::fclose(force_file) != 0 || std::fclose(energy_file) != 0 || cudaGetLastError() != cudaSuccess;
}
