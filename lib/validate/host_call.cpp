#include "validate/host_call.h"

#include <algorithm>

#include "program/names.h"

namespace leapp {

HostCall::HostCall(const Program& program, Session& session) : program_(program), session_(session) {
  for (const PortRef ref : session.outputs()) {
    const Port& port = port_at(program, ref);
    Bytes& value = outputs_[ref] = Bytes(port.pruned ? 0 : port.type.size_bytes());
    output_pointers_.push_back(value.data());
  }
}

void HostCall::run(std::span<const void* const> inputs) {
  session_.run(inputs, output_pointers_, session_.stream());
  session_.wait();
}

size_t HostCall::state_index(PortRef port) const {
  return std::ranges::lower_bound(session_.states(), port) - session_.states().begin();
}

void HostCall::with_inputs(const Case& values,
                           const std::function<void(std::span<const void* const>)>& use) const {
  std::vector<Bytes> bytes;
  std::vector<const void*> inputs;
  bytes.reserve(session_.inputs().size());
  for (const PortRef input : session_.inputs()) {
    inputs.push_back(bytes.emplace_back(values.values[input.port].before.bytes()).data());
  }
  use(inputs);
}

void HostCall::run(const Case& values) {
  with_inputs(values, [&](std::span<const void* const> inputs) { run(inputs); });
}

void HostCall::begin_slowly(const Case& values) {
  with_inputs(values,
              [&](std::span<const void* const> inputs) { session_.begin_call(inputs, session_.stream()); });
}

void HostCall::end_slowly() {
  session_.end_call(output_pointers_, session_.stream());
  session_.wait();
}

void HostCall::set_state(PortRef port, const Blob& value) {
  session_.set_state(state_index(port), value.bytes(), session_.stream());
}

Bytes HostCall::value(PortRef port) {
  if (port_at(program_, port).role == PortRole::kOutput) return outputs_.at(port);
  Bytes state(port_at(program_, port).type.size_bytes());
  session_.get_state(state_index(port), state, session_.stream());
  return state;
}

}  // namespace leapp
