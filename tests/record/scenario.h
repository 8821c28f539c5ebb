#pragma once

// Marked programs for the stand-in driver, one for each behaviour of the recorder and of recovery.

#include <cuda.h>
#include <leapp/annotate.h>

#include <array>
#include <functional>
#include <map>
#include <string>

namespace scenario {

constexpr unsigned kCount = 8;
using Values = std::array<float, kCount>;

/// Runs once for each call, from 0. What outlives a call is in its static variables.
using Scenario = void (*)(int call);
using Scenarios = std::map<std::string, Scenario>;

Scenarios faithful();
Scenarios guarded();
Scenarios conditional_nodes();
Scenarios host_control();
Scenarios refused();
Scenarios diverging();
Scenarios latent();
Scenarios lifecycle();
Scenarios names();
Scenarios newer_cuda();
Scenarios order_dependent();
Scenarios portable();
Scenarios scalars();
Scenarios stored_pointers();
Scenarios unmarked();
Scenarios pipelines();
Scenarios vendor();
Scenarios watched();

/// Ends the program if a driver call has failed.
void must(CUresult result);

CUdeviceptr allocate(size_t floats = kCount);
CUdeviceptr filled(float value, size_t floats = kCount);
CUdeviceptr variable(const char* symbol);

/// The input of a call: `call + 1` times 1, 2, 3 and so on.
Values values_for(int call);

/// A buffer that is the same in every call, holding that call's values.
CUdeviceptr next_input(int call);

void make_context_current();
CUfunction function_of(const char* kernel);
void launch_with(const char* kernel, CUstream stream, void** arguments);

/// Every kernel's last parameter is the number of elements, which this adds.
template <typename... Arguments>
void launch_on(CUstream stream, const char* kernel, Arguments... arguments) {
  unsigned count = kCount;
  std::array<void*, sizeof...(Arguments) + 1> pointers{&arguments..., &count};
  launch_with(kernel, stream, pointers.data());
}

template <typename... Arguments>
void launch(const char* kernel, Arguments... arguments) {
  launch_on(nullptr, kernel, arguments...);
}

using Marker = decltype(&leapp_input);

/// Marks kCount floats, `stride` elements apart, in the region "step" unless another is named.
void mark(Marker marker, const char* name, CUdeviceptr data, int64_t stride = 1, const char* region = "step");

/// One call of "step", with the input `x` and the output `y`, which is what `body` gives.
void step(CUdeviceptr x, const std::function<CUdeviceptr(CUdeviceptr x, CUdeviceptr y)>& body);

inline CUdeviceptr host(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace scenario
