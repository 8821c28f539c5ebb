// Bodies that attract each other and a wandering attractor, marked for leapp:
//
//   leapp trace -- nbody | leapp prune --keep force | leapp export-onnx -o nbody.onnx
//
// The attractor is the input, and positions and velocities are state. The energy is a diagnostic with kernels
// of its own, which pruning removes. Every sum has a fixed order, so results repeat bit for bit.
#include <leapp/annotate.h>

#include <cstdio>
#include <optional>
#include <random>
#include <vector>

#include "device_array.h"
#include "history.h"
#include "options.h"

constexpr int kBodies = 256;
constexpr int kBlockSize = 64;
constexpr int kBlocks = kBodies / kBlockSize;
constexpr float kTimeStep = 0.01f;
constexpr float kSoftening = 0.01f;
constexpr unsigned kWarmupSteps = 10;

__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator*(float3 a, float b) { return {a.x * b, a.y * b, a.z * b}; }
__device__ float squared(float3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }
__device__ float closeness(float3 offset) { return rsqrtf(squared(offset) + kSoftening); }

/// The acceleration towards a unit mass at `offset`.
__device__ float3 pull(float3 offset) {
  const float near = closeness(offset);
  return offset * (near * near * near);
}

__global__ void compute_forces(const float3* position, const float* mass, const float3* attractor,
                               float3* force) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float3 here = position[i];
  float3 acceleration = pull(*attractor - here);
  for (int j = 0; j < kBodies; ++j) acceleration = acceleration + pull(position[j] - here) * mass[j];
  force[i] = acceleration * mass[i];
}

__global__ void integrate(const float3* force, const float* mass, float3* position, float3* velocity) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  velocity[i] = velocity[i] + force[i] * (kTimeStep / mass[i]);
  position[i] = position[i] + velocity[i] * kTimeStep;
}

__global__ void compute_energies(const float3* position, const float3* velocity, const float* mass,
                                 float* energies) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float potential = 0;
  for (unsigned j = 0; j < i; ++j) potential -= mass[j] * closeness(position[j] - position[i]);
  energies[i] = mass[i] * (0.5f * squared(velocity[i]) + potential);
}

__global__ void sum_energies(const float* energies, float* total) {
  __shared__ float sums[kBodies];
  sums[threadIdx.x] = energies[threadIdx.x];
  for (unsigned half = kBodies / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) *total = sums[0];
}

struct System {
  DeviceArray attractor{{3}};
  DeviceArray mass{{kBodies}};
  DeviceArray position{{kBodies, 3}};
  DeviceArray velocity{{kBodies, 3}};
  DeviceArray force{{kBodies, 3}};
  DeviceArray energies{{kBodies}};
  DeviceArray energy{{1}};
};

float3* vectors(const DeviceArray& array) { return reinterpret_cast<float3*>(array.data()); }

void step(const System& s) {
  const int64_t one[] = {1}, point[] = {3}, per_body[] = {kBodies, 3};

  const leapp::ScopedCall call("step");
  leapp_input("step", "attractor", s.attractor.data(), LEAPP_FLOAT32, 1, point, nullptr);
  leapp_state("step", "position", s.position.data(), LEAPP_FLOAT32, 2, per_body, nullptr);
  leapp_state("step", "velocity", s.velocity.data(), LEAPP_FLOAT32, 2, per_body, nullptr);

  compute_forces<<<kBlocks, kBlockSize>>>(vectors(s.position), s.mass.data(), vectors(s.attractor),
                                          vectors(s.force));
  integrate<<<kBlocks, kBlockSize>>>(vectors(s.force), s.mass.data(), vectors(s.position),
                                     vectors(s.velocity));
  compute_energies<<<kBlocks, kBlockSize>>>(vectors(s.position), vectors(s.velocity), s.mass.data(),
                                            s.energies.data());
  sum_energies<<<1, kBodies>>>(s.energies.data(), s.energy.data());
  check(cudaGetLastError(), "launch a step");

  leapp_output("step", "force", s.force.data(), LEAPP_FLOAT32, 2, per_body, nullptr);
  leapp_output("step", "energy", s.energy.data(), LEAPP_FLOAT32, 1, one, nullptr);
}

void randomise(const DeviceArray& array, std::mt19937& random, float low, float high) {
  std::vector<float> values(array.size());
  for (float& value : values) value = std::uniform_real_distribution<float>(low, high)(random);
  array.upload(values);
}

void simulate(const Options& options) {
  const System system;
  std::mt19937 layout(1);
  randomise(system.mass, layout, 0.5f / kBodies, 1.5f / kBodies);
  randomise(system.position, layout, -1, 1);
  randomise(system.velocity, layout, -0.1f, 0.1f);
  leapp_register_buffer("step", "mass", system.mass.data(), LEAPP_FLOAT32, 1, system.mass.shape().data(),
                        nullptr);

  std::mt19937 wander(options.seed);
  History history(options.save);
  std::optional<leapp::ScopedProfiler> profiler;  // the capture range for nsys and ncu, to the end of the run
  for (unsigned i = 0; i < options.steps; ++i) {
    if (i == kWarmupSteps) profiler.emplace();
    const leapp::ScopedRange range("step");
    randomise(system.attractor, wander, -1, 1);
    step(system);
    history.add("attractor", system.attractor);
    history.add("force", system.force);
    history.add("energy", system.energy);
  }
  history.save();
  std::printf("energy after %u steps: %g\n", options.steps, system.energy.download()[0]);
}

int main(int argc, char** argv) { return run_with_options(argc, argv, simulate); }
