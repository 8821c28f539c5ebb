// Kernels and CUDA objects for programs whose hazard lies elsewhere. Each thread handles one element.
#pragma once

#include "hazard.h"

/// out = sin(a) + b / 2, so the order and the number of launches both show in the result.
__global__ void mix(const float* a, const float* b, float* out);

__global__ void scale(const float* x, float factor, float* out);

/// The graph of what `work` gives to `stream`.
template <typename Work>
cudaGraph_t capture(cudaStream_t stream, const Work& work) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph);

/// Makes `later` wait for all that `earlier` has been given.
void order(cudaStream_t earlier, cudaStream_t later);

/// A texture over kCount floats.
cudaTextureObject_t texture_of(float* data);

/// Adjacent mappings of virtual memory, each of `*piece_bytes`.
float* map_pieces(int pieces, size_t* piece_bytes);
