#include "runtime/session.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "program/names.h"
#include "runtime/launcher.h"

namespace leapp {
namespace {

Storages make_storages(const Model& model, const SessionOptions& options) {
  const Program& program = model.program();
  Storages storages;
  for (const RegionId id : options.region ? std::vector{*options.region} : program.regions.ids()) {
    RegionStorage storage{program, program.regions[id], model.private_parts(id), &model.shared_storage(id),
                          model.meter()};
    storage.load_code(program, model.context().device());
    storages.emplace(id, std::move(storage));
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
  const RelaxedCapture relaxed;
  check_work(driver().cuMemcpyAsync(target, source, size_bytes, stream), "a copy of a tensor");
  if (is_pageable(theirs)) check(driver().cuStreamSynchronize(stream), "copy a tensor");
}

}  // namespace

/// All that needs the context to be current when it is destroyed.
struct Session::Parts {
  Parts(const Model& model, const SessionOptions& options)
      : program(model.program()),
        storages(make_storages(model, options)),
        uploader(upload_bytes(storages)),
        guards(model, storages),
        call(model, storages, guards),
        launcher(call, guards, options.serial ? kInOrder : Schedule{}) {}

  CUdeviceptr address(PortRef port) const { return call.address(port.region, port_at(program, port).buffer); }

  /// The address of a state's value, or 0 if there is nothing to copy.
  CUdeviceptr state_address(size_t index, ByteSpan value) const {
    const std::vector<PortRef>& states = call.states;
    if (index >= states.size()) {
      throw Error{{.summary = formatted("cannot copy state {}", index),
                   .cause = formatted("the model has {}", counted(states.size(), "state port")),
                   .remedy = "number them from 0"}};
    }
    const Port& port = port_at(program, states[index]);
    if (port.pruned) return 0;
    if (value.size() == port.type.size_bytes() && (value.empty() || value.data() != nullptr)) {
      return address(states[index]);
    }
    throw Error{{.summary = formatted("cannot copy the state '{}'", full_name(program, states[index])),
                 .cause = formatted("it is a {} of {}, but the memory given {}", to_string(port.type),
                                    counted(port.type.size_bytes(), "byte"),
                                    value.data() == nullptr ? "is null" : formatted("has {}", value.size())),
                 .remedy = "pass memory of the port's size"}};
  }

  const Program& program;
  Stream stream = make_stream();
  Storages storages;
  Uploader uploader;
  Guards guards;
  LoweredCall call;
  Launcher launcher;
};

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options)
    : model_(std::move(model)) {
  const CurrentContext current{model_->context()};
  const RelaxedCapture relaxed;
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
  const RelaxedCapture relaxed;
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): after a fault there is nothing left to wait for
  }
  parts_.reset();
}

const std::vector<PortRef>& Session::inputs() const { return parts_->call.inputs; }
const std::vector<PortRef>& Session::outputs() const { return parts_->call.outputs; }
const std::vector<PortRef>& Session::states() const { return parts_->call.states; }
const Schedule& Session::schedule() const { return parts_->launcher.schedule(); }
CUstream Session::stream() const { return parts_->stream.get(); }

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
  for (const auto& [region, storage] : parts_->storages) {
    storage.upload_plain(parts_->uploader, stream);
    storage.upload_linked(parts_->uploader, stream);
    model_->issue_load_operations(storage, stream);
  }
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
    copy_with_caller(address_of(input), parts_->address(port.ref), port.size_bytes, input, stream);
  }
}

void Session::issue(RegionId region, OperationId operation, CUstream stream) {
  const CurrentContext current{model_->context()};
  const CallStep step{OperationStep{region, operation}};
  const CUresult result = issue_work(parts_->call.work({region, operation}), stream);
  if (result != CUDA_SUCCESS) check_work(result, describe(parts_->program, step));
  if (std::holds_alternative<Guard>(parts_->program.regions[region].operations[operation].action)) {
    parts_->guards.enforce({&step, 1}, stream);
  }
}

void Session::end_call(std::span<void* const> outputs, CUstream stream) {
  const LoweredCall& call = parts_->call;
  require_pointers(call, false, outputs);
  const CurrentContext current{model_->context()};
  for (const CallPort& port : call.ports) {
    if (port.is_input) continue;
    const void* output = outputs[port.slot];
    copy_with_caller(parts_->address(port.ref), address_of(output), port.size_bytes, output, stream);
  }
  for (const PortRef ref : ports_with_bytes(parts_->program, call.regions, PortRole::kState)) {
    const Port& state = port_at(parts_->program, ref);
    check(driver().cuMemcpyAsync(parts_->address(ref), call.address(ref.region, state.next),
                                 state.type.size_bytes(), stream),
          "carry the state");
  }
  parts_->launcher.end_work(stream);
}

void Session::clear_buffer(RegionId region, BufferId buffer, CUstream stream, uint8_t value) {
  const Buffer& cleared = parts_->program.regions[region].buffers[buffer];
  assert(cleared.kind != BufferKind::kConstant);
  if (cleared.size_bytes == 0) return;
  const CurrentContext current{model_->context()};
  parts_->launcher.begin_work(stream);
  check(driver().cuMemsetD8Async(parts_->call.address(region, buffer), value, cleared.size_bytes, stream),
        "clear a buffer");
  parts_->launcher.end_work(stream);
}

Bytes Session::read_buffer(RegionId region, BufferId buffer, CUstream stream) {
  const CurrentContext current{model_->context()};
  Bytes bytes(parts_->program.regions[region].buffers[buffer].size_bytes);
  parts_->launcher.begin_work(stream);
  copy_with_caller(parts_->call.address(region, buffer), address_of(bytes.data()), bytes.size(), bytes.data(),
                   stream);
  return bytes;
}

}  // namespace leapp
