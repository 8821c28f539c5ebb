#pragma once

// PyTorch's tensors as the ports of a model.

#include <leapp/runtime.h>
#include <torch/csrc/stable/tensor.h>

#include <span>

#include "base/digest.h"

namespace leapp {

using TorchTensor = torch::stable::Tensor;

/// In place of a GPU's number. The runtime then chooses the GPU.
constexpr int kOnHost = LEAPP_DEVICE_CURRENT;

/// The GPU that holds any of them, or kOnHost. Throws Error if they are on two.
int common_device(std::span<const TorchTensor> inputs, const TorchTensor& bundle);

/// Throws Error unless it is a dense row of bytes.
void require_bundle(const TorchTensor& bundle);

/// The tensor, or a dense copy made on the current stream. Throws Error unless it has the port's type.
TorchTensor dense_input(const TorchTensor& tensor, const leapp_port& port);

TorchTensor new_output(const leapp_port& port, int device);

/// Of a bundle on any device. It waits for the current stream.
Digest digest_of_contents(TorchTensor bundle);

/// A number that PyTorch changes when the tensor is written in place. An inference tensor's stays 0.
int64_t version_of(const TorchTensor& tensor);

/// Whether both are the same view of one storage. Equal addresses do not show that, since a storage need not
/// own its memory.
bool is_same_view(const TorchTensor& first, const TorchTensor& second);

}  // namespace leapp
