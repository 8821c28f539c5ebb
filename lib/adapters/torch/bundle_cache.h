#pragma once

// The operator gets a bundle in every call, and must find its loaded model without reading it: it may weigh
// gigabytes, or lie on a GPU whose stream is being captured. So a model belongs to the memory that it was
// loaded from, and is dropped when that may hold another bundle:
//
// - Written in place, which changes the tensor's version. On the host the bundle's header is compared too. It
//   has a checksum of the digests of all the rest, and so shows every other bundle, however that got there.
// - Freed and reused. With Python, a finalizer on the storage reports that, and the model goes with it.
//
// Without Python nothing reports it. The cache then holds a tensor that is on a GPU, so that no other can
// have its storage. Equal bundles share code and constants, or a program that reloads a file would fill the
// GPU.

#include "adapters/torch/loaded_model.h"

namespace leapp {

/// The model of this bundle for a call so placed, which it loads if need be. Any thread may call these.
std::shared_ptr<LoadedModel> find_or_load(const TorchTensor& bundle, const std::string& runtime_metadata,
                                          const Placement& placement);

/// From now on, bundles are not held but given to leapp::_watch_bundle with a number for `retire_bundle`.
void announce_bundles();
void retire_bundle(int64_t number);

/// Returns how many there were.
size_t retire_all_bundles();

}  // namespace leapp
