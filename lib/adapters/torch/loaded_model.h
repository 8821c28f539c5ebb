#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "adapters/torch/streams.h"
#include "adapters/torch/tensors.h"

namespace leapp {

/// Where a call's outputs go, and how its work is ordered.
struct Placement {
  int device = kOnHost;
  CUstream stream = nullptr;
  CUgraph capture = nullptr;
};

/// A bundle on one GPU, with a session for each of the calls that have been under way at once. A node's
/// sessions hold no state, so any serves any call.
class LoadedModel {
 public:
  /// Throws if the runtime refuses the bundle. Keeps no reference to it.
  LoadedModel(const TorchTensor& bundle, const std::string& runtime_metadata, const Placement& placement);

  int device() const { return leapp_model_device(model_.get()); }

  /// Any thread may call it at any time.
  std::vector<TorchTensor> run(std::vector<TorchTensor> inputs, const Placement& placement);

 private:
  struct IdleSession {
    std::shared_ptr<leapp_session> session;
    CUstream last_stream = nullptr;
  };

  std::shared_ptr<leapp_session> take_session(CUstream stream);
  void launch(std::span<const void* const> inputs, std::span<void* const> outputs, const Placement& placement,
              bool wait);

  std::shared_ptr<leapp_model> model_;
  std::mutex mutex_;
  std::vector<IdleSession> idle_;
};

}  // namespace leapp
