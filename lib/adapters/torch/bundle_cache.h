#pragma once

// The operator gets a bundle in every call, and must find its loaded model without reading it: it may weigh
// gigabytes, or lie on a GPU whose stream is being captured. So a model belongs to the memory that it was
// loaded from, and is dropped when that may hold another bundle:
//
// - Freed and reused. With Python, a finalizer on the storage reports that, and the model goes with it.
//   Without, the cache holds the tensor, so that no other can have its storage.
// - Written in place, which changes the tensor's version. On the host the bundle's header is compared too. It
//   has a checksum of the digests of all the rest, and so shows writes that PyTorch does not count.
//
// Copies of a bundle do not share a model: the second could only be trusted after reading all of it.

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
