#include "runtime/session.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "program/names.h"
#include "runtime/launcher.h"
#include "runtime/lowering.h"

namespace leapp {
namespace {

using Storages = std::map<RegionId, RegionStorage>;

std::vector<RegionId> regions_of(const Program& program, const SessionOptions& options) {
  return options.region ? std::vector{*options.region} : program.regions.ids();
}

std::vector<PortRef> ports_of(const Program& program, const SessionOptions& options, PortRole role) {
  std::vector<PortRef> ports = ports_with_role(program, role);
  std::erase_if(ports, [&](PortRef port) { return options.region && port.region != *options.region; });
  return ports;
}

Storages make_storages(const Model& model, const SessionOptions& options) {
  Storages storages;
  for (const RegionId id : regions_of(model.program(), options)) {
    storages.try_emplace(id, model.program(), model.program().regions[id], model.private_parts(id),
                         &model.shared_storage(id), model.context().device(), model.meter());
  }
  return storages;
}

uint64_t upload_bytes(const Storages& storages) {
  uint64_t total = 0;
  for (const auto& [region, storage] : storages) total += storage.upload_bytes();
  return total;
}

/// Copies between a buffer and the caller's memory at `theirs`, and is finished with that if it is pageable.
void copy_with_caller(CUdeviceptr source, CUdeviceptr target, uint64_t size_bytes, const void* theirs,
                      CUstream stream) {
  if (size_bytes == 0) return;
  check_work(driver().cuMemcpyAsync(target, source, size_bytes, stream), "a copy of a tensor");
  if (!locate(theirs)) check(driver().cuStreamSynchronize(stream), "copy a tensor");
}

}  // namespace

/// All that needs the context to be current when it is destroyed.
struct Session::Parts {
  Parts(const Model& model, const SessionOptions& options)
      : program(model.program()),
        inputs(ports_of(program, options, PortRole::kInput)),
        outputs(ports_of(program, options, PortRole::kOutput)),
        states(ports_of(program, options, PortRole::kState)),
        storages(make_storages(model, options)),
        uploader(upload_bytes(storages)),
        guards(model, storages),
        call(lower_call(model, options)),
        launcher(call, guards, program, model.context().get()) {}

  LoweredCall lower_call(const Model& model, const SessionOptions& options) {
    LoweredCall result{.steps = plan_call(program, regions_of(program, options), options.serial)};
    result.cuts = find_cuts(program, result.steps);
    for (const CallStep& step : result.steps) {
      const size_t position = result.works.size();
      if (const auto* task = std::get_if<OperationStep>(&step.task)) {
        first_steps.try_emplace(task->region, position);
        const Operation& operation = program.regions[task->region].operations[task->operation];
        result.works.push_back(lower(operation, storages.at(task->region), model, guards.landing(*task)));
        continue;
      }
      const PortRef ref = std::get<PortStep>(step.task).port;
      const Port& port = port_at(program, ref);
      const CUdeviceptr buffer = address(ref.region, port.buffer);
      const uint64_t size_bytes = port.type.size_bytes();
      if (port.role == PortRole::kState) {
        result.works.emplace_back(linear_copy(address(ref.region, port.next), buffer, size_bytes));
        continue;
      }
      const bool is_input = port.role == PortRole::kInput;
      const std::vector<PortRef>& ports = is_input ? inputs : outputs;
      const size_t slot = std::ranges::lower_bound(ports, ref) - ports.begin();
      result.bindings.push_back(
          {.step = position, .is_input = is_input, .slot = slot, .size_bytes = size_bytes});
      result.works.emplace_back(linear_copy(is_input ? 0 : buffer, is_input ? buffer : 0, size_bytes));
    }
    return result;
  }

  CUdeviceptr address(RegionId region, BufferId buffer) const {
    return storages.at(region).address({buffer});
  }

  void require_pointers(PortRole role, std::span<const void* const> pointers) const {
    const bool is_input = role == PortRole::kInput;
    const std::vector<PortRef>& ports = is_input ? inputs : outputs;
    const char* noun = is_input ? "input" : "output";
    if (pointers.size() != ports.size()) {
      throw Error{{.summary = "cannot run the model",
                   .cause = formatted("it has {}, but {} given", counted(ports.size(), noun),
                                      counted(pointers.size(), "pointer was", "pointers were")),
                   .remedy = formatted("pass one for each {}, pruned ones included", noun)}};
    }
    for (const PortBinding& binding : call.bindings) {
      if (binding.is_input != is_input || pointers[binding.slot] != nullptr) continue;
      const PortRef port = ports[binding.slot];
      throw Error{{.summary = "cannot run the model",
                   .cause = formatted("the pointer for {} '{}' is null", noun, full_name(program, port)),
                   .remedy = formatted("pass memory for a {}", to_string(port_at(program, port).type))}};
    }
  }

  /// The address of a state's value, or 0 if there is nothing to copy.
  CUdeviceptr state_address(size_t index, ByteSpan value) const {
    if (index >= states.size()) {
      throw Error{{.summary = formatted("cannot copy state {}", index),
                   .cause = formatted("the model has {}", counted(states.size(), "state port")),
                   .remedy = "number them from 0"}};
    }
    const Port& port = port_at(program, states[index]);
    if (port.pruned) return 0;
    if (value.size() == port.type.size_bytes() && (value.empty() || value.data() != nullptr)) {
      return address(states[index].region, port.buffer);
    }
    throw Error{{.summary = formatted("cannot copy the state '{}'", full_name(program, states[index])),
                 .cause = formatted("it is a {} of {}, but the memory given {}", to_string(port.type),
                                    counted(port.type.size_bytes(), "byte"),
                                    value.data() == nullptr ? "is null" : formatted("has {}", value.size())),
                 .remedy = "pass memory of the port's size"}};
  }

  void issue_step(size_t step, CUstream on) const {
    const CUresult result = issue_work(call.works[step], on);
    if (result != CUDA_SUCCESS) check_work(result, describe(program, call.steps[step]));
  }

  const Program& program;
  std::vector<PortRef> inputs;
  std::vector<PortRef> outputs;
  std::vector<PortRef> states;
  Stream stream = make_stream();
  Storages storages;
  Uploader uploader;
  Guards guards;
  std::map<RegionId, size_t> first_steps;  ///< of each region's operations
  LoweredCall call;
  Launcher launcher;
};

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options)
    : model_(std::move(model)) {
  const CurrentContext current{model_->context()};
  parts_ = std::make_unique<Parts>(*model_, options);
  try {
    reset(stream());
    wait();
  } catch (...) {
    parts_.reset();
    throw;
  }
}

Session::~Session() {
  const CurrentContext current{model_->context()};
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): after a fault there is nothing left to wait for
  }
  parts_.reset();
}

const std::vector<PortRef>& Session::inputs() const { return parts_->inputs; }
const std::vector<PortRef>& Session::outputs() const { return parts_->outputs; }
const std::vector<PortRef>& Session::states() const { return parts_->states; }
CUstream Session::stream() const { return parts_->stream.get(); }

void Session::run(std::span<const void* const> inputs, std::span<void* const> outputs, CUstream stream) {
  parts_->require_pointers(PortRole::kInput, inputs);
  parts_->require_pointers(PortRole::kOutput, outputs);
  const CurrentContext current{model_->context()};
  parts_->launcher.launch(inputs, outputs, stream);
}

void Session::prepare(std::span<const void* const> inputs, std::span<void* const> outputs) {
  parts_->require_pointers(PortRole::kInput, inputs);
  parts_->require_pointers(PortRole::kOutput, outputs);
  const CurrentContext current{model_->context()};
  parts_->launcher.prepare(inputs, outputs);
}

void Session::wait() {
  const CurrentContext current{model_->context()};
  parts_->launcher.wait();
}

void Session::get_state(size_t index, std::span<std::byte> value, CUstream stream) {
  const CUdeviceptr state = parts_->state_address(index, value);
  if (state == 0) return;
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  copy_with_caller(state, address_of(value.data()), value.size(), value.data(), stream);
  parts_->launcher.end_work(stream);
}

void Session::set_state(size_t index, ByteSpan value, CUstream stream) {
  const CUdeviceptr state = parts_->state_address(index, value);
  if (state == 0) return;
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  copy_with_caller(address_of(value.data()), state, value.size(), value.data(), stream);
  parts_->launcher.end_work(stream);
}

void Session::reset(CUstream stream) {
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  for (const auto& [region, storage] : parts_->storages) storage.initialise(parts_->uploader, stream);
  parts_->launcher.end_work(stream);
}

void Session::begin_call(std::span<const void* const> inputs, CUstream stream) {
  parts_->require_pointers(PortRole::kInput, inputs);
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  parts_->guards.back_up(stream);
  for (const PortBinding& binding : parts_->call.bindings) {
    if (!binding.is_input) break;
    const CUdeviceptr buffer = std::get<CUDA_MEMCPY3D>(parts_->call.works[binding.step]).dstDevice;
    const void* input = inputs[binding.slot];
    copy_with_caller(address_of(input), buffer, binding.size_bytes, input, stream);
  }
}

void Session::issue(RegionId region, OperationId operation, CUstream stream) {
  assert(parts_->program.regions[region].operations.contains(operation));
  const CurrentContext current{model_->context()};
  const size_t step = parts_->first_steps.at(region) + index_of(operation);
  parts_->issue_step(step, stream);
  if (std::holds_alternative<Guard>(parts_->program.regions[region].operations[operation].action)) {
    parts_->guards.enforce({&parts_->call.steps[step], 1}, stream);
  }
}

void Session::end_call(std::span<void* const> outputs, CUstream stream) {
  parts_->require_pointers(PortRole::kOutput, outputs);
  const CurrentContext current{model_->context()};
  const LoweredCall& call = parts_->call;
  for (const PortBinding& binding : call.bindings) {
    if (binding.is_input) continue;
    const CUdeviceptr buffer = std::get<CUDA_MEMCPY3D>(call.works[binding.step]).srcDevice;
    const void* output = outputs[binding.slot];
    copy_with_caller(buffer, address_of(output), binding.size_bytes, output, stream);
  }
  for (size_t step = 0; step < call.steps.size(); ++step) {
    const auto* copy = std::get_if<PortStep>(&call.steps[step].task);
    if (copy != nullptr && port_at(parts_->program, copy->port).role == PortRole::kState) {
      parts_->issue_step(step, stream);
    }
  }
  parts_->launcher.end_work(stream);
}

void Session::clear_buffer(RegionId region, BufferId buffer, CUstream stream, uint8_t value) {
  const Buffer& cleared = parts_->program.regions[region].buffers[buffer];
  assert(cleared.kind != BufferKind::kConstant);
  if (cleared.size_bytes == 0) return;
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  check(driver().cuMemsetD8Async(parts_->address(region, buffer), value, cleared.size_bytes, stream),
        "clear a buffer");
  parts_->launcher.end_work(stream);
}

Bytes Session::read_buffer(RegionId region, BufferId buffer, CUstream stream) {
  const CurrentContext current{model_->context()};
  Bytes bytes(parts_->program.regions[region].buffers[buffer].size_bytes);
  parts_->launcher.begin_work(stream);
  copy_with_caller(parts_->address(region, buffer), address_of(bytes.data()), bytes.size(), bytes.data(),
                   stream);
  return bytes;
}

}  // namespace leapp
