#pragma once

// PyTorch's CUDA streams, and the lifetime of what their captures use. The functions behind these are looked
// up at run time, so one build serves PyTorch with and without CUDA.

#include <cuda.h>

#include <memory>
#include <mutex>

namespace leapp {

/// The calling thread's current stream on that GPU. Null is the default stream.
CUstream current_stream(int device);

void synchronize(CUstream stream, int device);

/// The graph that the stream is being captured into, or null.
CUgraph graph_being_captured(CUstream stream);

/// Holds `object` until the graph and all that were made from it are destroyed, and then retires it.
void keep_with_graph(CUgraph graph, std::shared_ptr<void> object);

/// Holds `object` until the next `free_retired`. For a caller that may not use CUDA: a callback of the
/// driver's, or a thread that is capturing.
void retire(std::shared_ptr<void> object);
void free_retired();

/// Guards the retired objects. It is exposed so that it can be held across a fork.
std::mutex& retired_mutex();

}  // namespace leapp
