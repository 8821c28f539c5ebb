#include "adapters/torch/loaded_model.h"

#include <stdexcept>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

void require_ok(leapp_status status) {
  if (status != LEAPP_OK) throw std::runtime_error{leapp_last_error()};
}

void require_input_count(const leapp_model* model, size_t given) {
  const size_t count = leapp_model_port_count(model, LEAPP_ROLE_INPUT);
  if (given == count) return;
  std::vector<std::string> names(count);
  for (size_t index = 0; index < count; ++index) {
    names[index] = leapp_model_port(model, LEAPP_ROLE_INPUT, index)->name;
  }
  throw Error{{.summary = "cannot run the model",
               .cause = formatted("it has {}, but was given {}", counted(count, "input"), given),
               .remedy = formatted("pass [{}]", joined(names))}};
}

}  // namespace

SharedModel open_model(const TorchTensor& bundle, const std::string& runtime_metadata,
                       const Placement& placement) {
  // The runtime reads the bundle on a stream of its own, and a copy into it may still be queued.
  if (bundle.is_cuda() && placement.capture == nullptr) synchronize(placement.stream, placement.device);
  leapp_model* model = nullptr;
  require_ok(leapp_model_open_node(bundle.const_data_ptr(), bundle.numel(), runtime_metadata.c_str(),
                                   placement.device, &model));
  return {model, leapp_model_close};
}

LoadedModel::LoadedModel(SharedModel model) : model_(std::move(model)) {
  leapp_session* session = nullptr;
  require_ok(leapp_session_create(model_.get(), &session));
  session_.reset(session, leapp_session_close);
}

std::vector<TorchTensor> LoadedModel::run(std::vector<TorchTensor> inputs, const Placement& placement) {
  if (!process_.is_current()) throw std::runtime_error{kInheritedModel};
  require_input_count(model_.get(), inputs.size());
  std::vector<const void*> sources(inputs.size());
  bool uses_host = placement.device == kOnHost;
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = dense_input(inputs[index], *leapp_model_port(model_.get(), LEAPP_ROLE_INPUT, index));
    sources[index] = inputs[index].const_data_ptr();
    uses_host = uses_host || inputs[index].is_cpu();
  }

  std::vector<void*> targets(leapp_model_port_count(model_.get(), LEAPP_ROLE_OUTPUT));
  std::vector<TorchTensor> outputs;
  outputs.reserve(targets.size());
  for (size_t index = 0; index < targets.size(); ++index) {
    outputs.push_back(
        new_output(*leapp_model_port(model_.get(), LEAPP_ROLE_OUTPUT, index), placement.device));
    targets[index] = outputs.back().mutable_data_ptr();
  }

  if (placement.capture != nullptr) keep_with_graph(placement.capture, session_);
  const std::scoped_lock lock{mutex_};
  require_ok(leapp_session_run(session_.get(), sources.data(), sources.size(), targets.data(), targets.size(),
                               placement.stream));
  // The runtime reads pinned memory in stream order, but the owner of a CPU tensor may change it on return.
  if (uses_host && placement.capture == nullptr) require_ok(leapp_session_wait(session_.get()));
  return outputs;
}

}  // namespace leapp
