#pragma once

#include <optional>
#include <variant>

#include "record/modules.h"

namespace leapp::record {

struct LaunchRequest {
  std::shared_ptr<LiveKernel> kernel;
  LaunchShape shape;
  Bytes parameters;
};

/// Either end may be in host memory.
struct CopyRequest {
  uint64_t source = 0;
  uint64_t target = 0;
  Pattern pattern;
};

struct FillRequest {
  uint64_t target = 0;
  Fill fill;
};

/// Work that replay cannot reproduce. `what` completes "the region uses ...".
struct UnmodelledRequest {
  std::string what;
};

/// One piece of work that the program asked for, whichever of the driver's many functions it used.
using Request = std::variant<LaunchRequest, CopyRequest, FillRequest, UnmodelledRequest>;

struct Batch {
  CUstream stream = nullptr;
  std::vector<Request> requests;
  bool synchronous = false;  ///< the host may rely on its having finished
};

/// Whether the call launches a kernel, copies or fills. It reads only the function's name.
bool submits_work(const ApiCall& call);

/// What such a call asks for, on entry. A form that is not understood gives an UnmodelledRequest.
Batch decode(const ApiCall& call, Modules& modules);

/// The pieces that graph nodes share with direct calls.
Request launch_request(Modules& modules, CUfunction handle, LaunchShape shape,
                       std::span<const CUlaunchAttribute> attributes, void** arguments, void** extra);
Request copy_request(const CUDA_MEMCPY3D& copy);
Request fill_request(uint64_t target, uint32_t value, uint32_t element_bytes, uint64_t columns,
                     uint64_t rows = 1, uint64_t pitch_bytes = 0);

}  // namespace leapp::record
