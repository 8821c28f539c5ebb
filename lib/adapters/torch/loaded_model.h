#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "adapters/torch/streams.h"
#include "adapters/torch/tensors.h"
#include "base/owning_process.h"

namespace leapp {

/// Where a call's outputs go, and how its work is ordered.
struct Placement {
  int device = kOnHost;
  CUstream stream = nullptr;
  CUgraph capture = nullptr;
};

using SharedModel = std::shared_ptr<leapp_model>;

/// Throws if the runtime refuses the bundle. Keeps no reference to it.
SharedModel open_model(const TorchTensor& bundle, const std::string& runtime_metadata,
                       const Placement& placement);

/// A bundle on one GPU, with its one session. A pool would let calls overlap, but a session carries the
/// buffers that outlive a call and are no port, and each call must see what the last one left there.
class LoadedModel {
 public:
  explicit LoadedModel(SharedModel model);

  int device() const { return leapp_model_device(model_.get()); }

  /// Any thread may call it at any time.
  std::vector<TorchTensor> run(std::vector<TorchTensor> inputs, const Placement& placement);

 private:
  SharedModel model_;
  std::shared_ptr<leapp_session> session_;
  OwningProcess process_;
  std::mutex mutex_;
};

}  // namespace leapp
