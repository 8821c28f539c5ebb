#include "validate/case_runner.h"

#include <algorithm>

namespace leapp {

CaseRunner::CaseRunner(Session& session) : session_(session) {
  for (const PortId id : session.outputs()) {
    const Port& port = session.model().region().ports[id];
    Bytes& value = outputs_[id] = Bytes(port.pruned ? 0 : port.type.size_bytes());
    output_pointers_.push_back(value.data());
  }
}

void CaseRunner::run(std::span<const void* const> inputs) {
  session_.run(inputs, output_pointers_, session_.stream());
  session_.wait();
}

void CaseRunner::run(const Case& values, uint8_t background) {
  constexpr std::string_view kAction = "run the model";
  const CurrentContext current{session_.model().context()};
  CUstream stream = session_.stream();
  std::vector<DeviceMemory> memory;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (const PortId input : session_.inputs()) {
    const Bytes value = values.values[input].before.bytes();
    inputs.push_back(memory.emplace_back(allocate_device(value.size())).get());
    if (value.empty()) continue;
    check(driver().cuMemcpyHtoDAsync(address_of(inputs.back()), value.data(), value.size(), stream), kAction);
    check(driver().cuStreamSynchronize(stream), kAction);
  }
  for (const auto& [port, value] : outputs_) {
    outputs.push_back(memory.emplace_back(allocate_device(value.size())).get());
    if (!value.empty())
      check(driver().cuMemsetD8Async(address_of(outputs.back()), background, value.size(), stream), kAction);
  }
  session_.run(inputs, outputs, stream);
  auto output = outputs.begin();
  for (auto& [port, value] : outputs_) {
    const CUdeviceptr source = address_of(*output++);
    if (!value.empty())
      check(driver().cuMemcpyDtoHAsync(value.data(), source, value.size(), stream), kAction);
  }
  check(driver().cuStreamSynchronize(stream), kAction);
}

void CaseRunner::begin_stepwise(const Case& values) {
  std::vector<Bytes> bytes;
  std::vector<const void*> inputs;
  bytes.reserve(session_.inputs().size());
  for (const PortId input : session_.inputs()) {
    inputs.push_back(bytes.emplace_back(values.values[input].before.bytes()).data());
  }
  session_.begin_call(inputs, session_.stream());
}

void CaseRunner::end_stepwise() {
  session_.end_call(output_pointers_, session_.stream());
  session_.wait();
}

void CaseRunner::set_state(PortId port, const Blob& value) {
  session_.set_state(session_.state_index(port), value.bytes(), session_.stream());
}

Bytes CaseRunner::value(PortId port) {
  if (outputs_.contains(port)) return outputs_.at(port);
  Bytes state(session_.model().region().ports[port].type.size_bytes());
  session_.get_state(session_.state_index(port), state, session_.stream());
  return state;
}

}  // namespace leapp
