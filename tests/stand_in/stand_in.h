#pragma once

// A stand-in for libcuda.so.1 and libcupti.so.13, so that tests drive every stage without a GPU. A program
// gets it by linking stand_in_cuda, or through LD_LIBRARY_PATH.
//
// It reports one sm_90 GPU. Device memory is host memory, full of garbage at first. Modules are real cubins,
// but only the kernels of kernels.cu and the runtime's own can be launched, as host functions. To bring out a
// missing wait or edge, work runs only when something waits for it, and a graph's newest ready node runs
// first.
//
// The environment, which is read at each use:
// - LEAPP_STAND_IN_LOG=FILE appends "cuProfilerStart", "cuProfilerStop", and "launch SYMBOL" as it runs.
//   For PTX it appends "compile REGISTERS", with 0 for no limit.
// - LEAPP_STAND_IN_ARCHITECTURE=N: the GPU is an sm_N.
// - LEAPP_STAND_IN_DRIVER=N: the driver is for that CUDA version, such as 12040. It refuses the code, nodes
//   and launch attributes of later ones. The library in the folder `older` also lacks their functions.
// - LEAPP_STAND_IN_CACHE=N: the GPU's L2 cache has that many bytes.
// - LEAPP_STAND_IN_NO_DEVICE=1: cuInit finds no GPU.
// - LEAPP_STAND_IN_FAIL_LAUNCH=N: the context's Nth kernel faults; it stays broken until it is released.
// - LEAPP_STAND_IN_NO_UPDATES=1: an executable graph's nodes cannot be updated.
// - LEAPP_STAND_IN_COPIES=fast, slow or wrong: how a specialised copy compares with the kernel that it stands
//   for. A module without variables is taken for such a copy.
// - LEAPP_STAND_IN_CUPTI_TAKEN=1: CUPTI has a subscriber already, called "another profiler".

#include <cuda.h>

#include <cstdint>

extern "C" {

/// How often a function has been called. `name` is the exported one: "cuMemAlloc_v2". Null counts them all.
uint64_t stand_in_call_count(const char* name);

/// How many allocations, modules, streams, events, graphs and shares in the context are held.
uint64_t stand_in_live_objects();

/// How many edges that let a kernel start early have been added to graphs. The stand-in still waits.
uint64_t stand_in_early_edges();

/// How many of those do not wait for the earlier kernel to release the later one.
uint64_t stand_in_unreleased_edges();

/// What cuStreamIsCapturing says of the stream. Nothing is really captured.
void stand_in_set_capturing(CUstream stream, bool capturing);

/// Makes the edges from a capture's last nodes programmatic ones, as a launch that may start early does.
void stand_in_use_programmatic_edges(CUstream stream);

/// How the stand-in CUPTI hears of everything. The arguments are those of a CUPTI callback.
using StandInListener = void (*)(uint32_t domain, uint32_t id, const void* data);
void stand_in_listen(StandInListener listener);
}
