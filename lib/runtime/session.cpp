#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "program/actions.h"
#include "runtime/launcher.h"

namespace leapp {
namespace {

RegionStorage make_storage(const Model& model) {
  RegionStorage storage{model.program(), model.region(), model.private_parts(), &model.shared_storage(),
                        model.meter()};
  storage.load_code(model.program(), model.context().device());
  return storage;
}

/// Copies between a buffer and the caller's memory at `theirs`, and is finished with that if it is pageable.
void copy_with_caller(CUdeviceptr source, CUdeviceptr target, uint64_t size_bytes, const void* theirs,
                      CUstream stream) {
  if (size_bytes == 0) return;
  const RelaxedCapture relaxed;
  check_launched(driver().cuMemcpyAsync(target, source, size_bytes, stream), "a copy of a tensor");
  if (is_pageable(theirs)) check(driver().cuStreamSynchronize(stream), "copy a tensor");
}

}  // namespace

/// All that needs the context to be current when it is destroyed.
struct Session::Parts {
  Parts(const Model& model, const Schedule& schedule)
      : storage(make_storage(model)),
        uploader(storage.upload_bytes()),
        guards(model, storage),
        call(model, storage, guards),
        launcher(call, guards, schedule) {}

  CUdeviceptr address(PortId port) const { return call.address(call.port(port).buffer); }

  /// The address of a state's value, or 0 if there is nothing to copy.
  CUdeviceptr state_address(size_t index, ByteSpan value) const {
    const std::vector<PortId>& states = call.states;
    if (index >= states.size()) {
      throw Error{{.summary = formatted("cannot copy state {}", index),
                   .cause = formatted("the model has {}", counted(states.size(), "state port")),
                   .remedy = "number them from 0"}};
    }
    const Port& port = call.port(states[index]);
    if (port.pruned) return 0;
    if (value.size() == port.type.size_bytes() && (value.empty() || value.data() != nullptr)) {
      return address(states[index]);
    }
    throw Error{{.summary = formatted("cannot copy the state '{}'", port.name),
                 .cause = formatted("it is a {} of {}, but the memory given {}", to_string(port.type),
                                    counted(port.type.size_bytes(), "byte"),
                                    value.data() == nullptr ? "is null" : formatted("has {}", value.size())),
                 .remedy = "pass memory of the port's size"}};
  }

  Stream stream = make_stream();
  RegionStorage storage;
  Uploader uploader;
  Guards guards;
  LoweredCall call;
  Launcher launcher;
};

Session::Session(std::shared_ptr<const Model> model, const Schedule& schedule) : model_(std::move(model)) {
  const CurrentContext current{model_->context()};
  const RelaxedCapture relaxed;
  parts_ = std::make_unique<Parts>(*model_, schedule);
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
  const RelaxedCapture relaxed;
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): after a fault there is nothing left to wait for
  }
  parts_.reset();
}

const std::vector<PortId>& Session::inputs() const { return parts_->call.inputs; }
const std::vector<PortId>& Session::outputs() const { return parts_->call.outputs; }
const std::vector<PortId>& Session::states() const { return parts_->call.states; }
const Schedule& Session::schedule() const { return parts_->launcher.schedule(); }
CUstream Session::stream() const { return parts_->stream.get(); }

void Session::set_capture_events(bool enabled) { parts_->launcher.set_capture_events(enabled); }

void Session::set_schedule(const Schedule& schedule) {
  const CurrentContext current{model_->context()};
  const RelaxedCapture relaxed;
  parts_->launcher.set_schedule(schedule);
}

void Session::run(std::span<const void* const> inputs, std::span<void* const> outputs, CUstream stream) {
  const CurrentContext current{model_->context()};
  parts_->launcher.launch({inputs, outputs}, stream);
}

void Session::prepare(std::span<const void* const> inputs, std::span<void* const> outputs) {
  const CurrentContext current{model_->context()};
  parts_->launcher.prepare({inputs, outputs});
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
  const RelaxedCapture relaxed;
  parts_->launcher.begin_work(stream);
  parts_->storage.upload_plain(parts_->uploader, stream);
  parts_->storage.upload_linked(parts_->uploader, stream);
  model_->issue_load_operations(parts_->storage, stream);
  parts_->launcher.end_work(stream);
}

void Session::begin_call(std::span<const void* const> inputs, CUstream stream) {
  require_pointers(parts_->call, true, inputs);
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  parts_->guards.back_up(stream);
  for (const CallPort& port : parts_->call.ports) {
    if (!port.is_input) break;
    const void* input = inputs[port.slot];
    copy_with_caller(address_of(input), parts_->address(port.id), port.size_bytes, input, stream);
  }
}

void Session::issue(OperationId id, CUstream stream) {
  const CurrentContext current{model_->context()};
  follow_control(parts_->call, model_->region().call.operations[id], stream,
                 [&](const Operation& each) { return issue(each, stream), true; });
}

bool Session::follow(CUstream stream, const IssueOperation& visit) {
  const CurrentContext current{model_->context()};
  return std::ranges::all_of(model_->region().call.operations, [&](const Operation& operation) {
    return follow_control(parts_->call, operation, stream, visit);
  });
}

void Session::issue(const Operation& operation, CUstream stream) {
  const CurrentContext current{model_->context()};
  const CUresult result = issue_alone(parts_->call, launch_of(operation), stream);
  if (result != CUDA_SUCCESS) check_launched(result, describe(model_->program(), operation));
  if (!traits_of(model_->program(), operation.action).needs_host) return;
  // An operation that needs the host is never nested.
  const CallStep step{static_cast<OperationId>(&operation - model_->region().call.operations.data())};
  parts_->guards.enforce({&step, 1}, stream);
}

void Session::issue(const DriverLaunch& launch, CUstream stream) {
  const CurrentContext current{model_->context()};
  check_launched(issue_alone(parts_->call, launch, stream), "a launch with other arguments");
}

const DriverLaunch& Session::launch_of(const Operation& operation) const {
  return parts_->call.launch_of(operation);
}

CUdeviceptr Session::address_of_buffer(BufferId buffer) const { return parts_->call.address(buffer); }

void Session::end_call(std::span<void* const> outputs, CUstream stream) {
  const LoweredCall& call = parts_->call;
  require_pointers(call, false, outputs);
  const CurrentContext current{model_->context()};
  for (const CallPort& port : call.ports) {
    if (port.is_input) continue;
    const void* output = outputs[port.slot];
    copy_with_caller(parts_->address(port.id), address_of(output), port.size_bytes, output, stream);
  }
  for (const PortId id : ports_with_bytes(model_->region(), PortRole::kState)) {
    const Port& state = call.port(id);
    check(driver().cuMemcpyAsync(parts_->address(id), call.address(state.next), state.type.size_bytes(),
                                 stream),
          "carry the state");
  }
  parts_->launcher.end_work(stream);
}

void Session::clear_buffer(BufferId buffer, CUstream stream, uint8_t value) {
  const Buffer& cleared = model_->region().buffers[buffer];
  assert(cleared.kind != BufferKind::kConstant);
  if (cleared.size_bytes == 0) return;
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  check(driver().cuMemsetD8Async(parts_->call.address(buffer), value, cleared.size_bytes, stream),
        "clear a buffer");
  parts_->launcher.end_work(stream);
}

void Session::write_buffer(BufferId buffer, ByteSpan bytes, CUstream stream) {
  assert(bytes.size() == model_->region().buffers[buffer].size_bytes);
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  copy_with_caller(address_of(bytes.data()), parts_->call.address(buffer), bytes.size(), bytes.data(),
                   stream);
  parts_->launcher.end_work(stream);
}

Bytes Session::read_buffer(BufferId buffer, CUstream stream) {
  const CurrentContext current{model_->context()};
  Bytes bytes(model_->region().buffers[buffer].size_bytes);
  parts_->launcher.begin_work(stream);
  copy_with_caller(parts_->call.address(buffer), address_of(bytes.data()), bytes.size(), bytes.data(),
                   stream);
  return bytes;
}

size_t Session::state_index(PortId port) const {
  return std::ranges::lower_bound(states(), port) - states().begin();
}

}  // namespace leapp
