#include "recover/state.h"

#include <algorithm>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "program/names.h"
#include "program/traversal.h"
#include "recover/capture.h"
#include "recover/history.h"
#include "recover/ports.h"
#include "recover/refusal.h"
#include "tensor/filler.h"

namespace leapp::recover {
namespace {

/// Returns `wanted` if a new state port can have that name, and otherwise "stateN".
std::string free_name(const Region& region, const std::string& wanted) {
  const auto is_added = [](const Port& port) { return port.origin != PortOrigin::kDeclared; };
  constexpr size_t kLongest = 256;
  if (!wanted.empty() && wanted.size() <= kLongest && is_utf8(wanted) && is_free_name(region, wanted))
    return wanted;
  for (auto number = std::ranges::count_if(region.ports, is_added);; ++number) {
    if (std::string name = formatted("state{}", number); is_free_name(region, name)) return name;
  }
}

/// A variable's storage belongs to its module, so the port gets a buffer of its own, and two copies.
BufferId mirror(RegionEditor& editor, BufferId variable) {
  Buffer& buffer = editor.region().buffers[variable];
  const uint64_t size = buffer.size_bytes;
  buffer.kind = BufferKind::kScratch;
  const BufferId port = editor.add_buffer({.size_bytes = size, .initial = std::exchange(buffer.initial, {})});
  editor.prepend(make_operation(linear_copy(port, variable, size)));
  editor.append(make_operation(linear_copy(variable, port, size)));
  return port;
}

/// Makes the candidate's buffer a state port, whose type is bytes unless the program gave it one.
PortId add_state_port(RegionEditor& editor, const StateCandidate& candidate, const std::string& name) {
  Region& region = editor.region();
  BufferId id = candidate.buffer;
  if (region.buffers[id].global) id = mirror(editor, id);
  Buffer& buffer = region.buffers[id];
  buffer.kind = BufferKind::kPort;
  buffer.initial = whole_value(buffer.initial, buffer.size_bytes);
  for (size_t i = 0; i < region.cases.size(); ++i) {
    const PortValues& values = candidate.values.at(i);
    region.cases[i].values.add({i == 0 ? buffer.initial : whole_value(values.before, buffer.size_bytes),
                                whole_value(values.after, buffer.size_bytes)});
  }
  return region.ports.add(
      {.name = name,
       .role = PortRole::kState,
       .type = candidate.type.value_or(TensorType{Dtype::kUint8, {static_cast<int64_t>(buffer.size_bytes)}}),
       .buffer = id,
       .next = id,
       .origin = PortOrigin::kFoundState});
}

/// Zeros, which the buffer held before the one-off work because the recorder clears new memory. If that work
/// left zeros, the result is a small positive number in every floating type instead.
Blob other_bytes_than(const Buffer& buffer) {
  return Blob{Bytes(buffer.size_bytes, std::byte{buffer.initial.empty() ? kSmallNumberByte : uint8_t{0}})};
}

/// Runs the trials on a copy of the program in which every candidate is a state port. Returns the buffers of
/// the candidates that affected a result, or nothing if the trials failed.
std::optional<std::set<BufferId>> try_candidates(Program program, RegionId id,
                                                 std::span<const StateCandidate> candidates,
                                                 const RunTrials& run_trials) {
  Region& region = program.regions[id];
  RegionEditor editor{program, region, "state"};
  std::map<PortId, std::vector<Blob>> alternatives;
  std::map<PortId, BufferId> buffers;
  for (const StateCandidate& candidate : candidates) {
    // There may be a great many candidates, and `free_name` looks at every port.
    const Buffer buffer = region.buffers[candidate.buffer];
    const PortId port = add_state_port(editor, candidate, formatted("buffer {}", buffer.number));
    buffers[port] = candidate.buffer;
    // A carried buffer is tried with the next case's bytes.
    const Blob other = candidate.carried ? Blob{} : other_bytes_than(buffer);
    std::vector<Blob>& bytes = alternatives[port];
    for (size_t i = 1; i <= region.cases.size(); ++i)
      bytes.push_back(candidate.carried ? region.cases[i % region.cases.size()].values[port].before : other);
  }
  editor.finish();
  const std::optional<std::vector<PortId>> ports = run_trials(program, id, alternatives);
  if (!ports) return std::nullopt;
  std::set<BufferId> influential;
  for (const PortId port : *ports) influential.insert(buffers.at(port));
  return influential;
}

/// Finds an output that has the candidate's value after every call. Values that never change would prove
/// nothing.
std::optional<PortId> output_showing(const Region& region, const StateCandidate& candidate) {
  const uint64_t size_bytes = region.buffers[candidate.buffer].size_bytes;
  if (std::ranges::all_of(candidate.values, [&](const PortValues& each) {
        return each.after == candidate.values.front().after;
      }))
    return std::nullopt;
  for (const PortId id : ports_with_role(region, PortRole::kOutput)) {
    const auto same = [&](const Case& recorded, const PortValues& values) {
      return recorded.values[id].after == whole_value(values.after, size_bytes);
    };
    if (region.ports[id].type.size_bytes() == size_bytes &&
        std::ranges::equal(region.cases, candidate.values, same))
      return id;
  }
  return std::nullopt;
}

/// Adds the port and the note for a candidate that is state, unless such state has to be refused.
void accept_state(RegionEditor& editor, const StateCandidate& candidate, bool marked, bool strict) {
  Region& region = editor.region();
  if (candidate.refusal) throw Error{*candidate.refusal};
  if (candidate.is_generator) {
    std::string name = "rng_state";
    for (int suffix = 2; !is_free_name(region, name); ++suffix) name = formatted("rng_state_{}", suffix);
    add_state_port(editor, candidate, name);
    return region.notes.push_back(
        {false, formatted("the state port '{}' is of a random generator; {} uses it first", name,
                          candidate.first_use)});
  }
  const std::string what =
      formatted("undeclared state: {} carries values from call to call; {} uses it first",
                describe(region.buffers[candidate.buffer]), candidate.first_use);
  if (marked && strict)
    throw refusal(region.name, what, "declare it with `leapp_state` or `state_tensors`, or drop --strict");
  const std::optional<PortId> output = marked ? output_showing(region, candidate) : std::nullopt;
  std::string name = region.buffers[candidate.buffer].name;
  if (name.empty() && output) name = region.ports[*output].name;
  if (output && name == region.ports[*output].name) name += "_state";
  name = free_name(region, name);
  const PortId port = add_state_port(editor, candidate, name);
  region.ports[port].shown_by = output;
  if (output && !candidate.type) region.ports[port].type = region.ports[*output].type;
  if (!marked) region.ports[port].origin = PortOrigin::kDeclared;
  region.notes.push_back(
      marked ? Note{true, formatted("{}, and it is exported as the state port '{}'", what, name)}
             : Note{false, formatted("{} is used first by {}", name, candidate.first_use)});
}

}  // namespace

void find_state(Program& program, RegionId id, const OpenQuestions& questions, bool strict,
                const RunTrials& run_trials) {
  if (questions.state_candidates.empty()) return;
  Region& region = program.regions[id];
  log(LogLevel::kInfo, formatted("looking for undeclared state in '{}'", region.name));
  const Progress progress{"looking for undeclared state"};
  const auto influential = try_candidates(program, id, questions.state_candidates, run_trials);
  if (!influential) {
    region.notes.push_back(
        {true,
         "a replay with another call's bytes failed, so every buffer that may be state is taken for it"});
  }
  RegionEditor editor{program, region, "state"};
  for (const StateCandidate& candidate : questions.state_candidates) {
    if (!influential || influential->contains(candidate.buffer) || candidate.needs_comparison)
      accept_state(editor, candidate, questions.marked, strict);
  }
  editor.finish();
}

void add_hidden_writes(Program& program, RegionId id, const OpenQuestions& questions, bool strict,
                       std::span<const HiddenWrite> writes) {
  if (writes.empty()) return;
  Region& region = program.regions[id];
  RegionEditor editor{program, region, "state"};
  std::map<uint32_t, Operation*> by_number;
  for (Operation* operation : all_operations(region.call)) by_number[operation->number] = operation;
  for (const HiddenWrite& write : writes) {
    Operation& operation = *by_number.at(write.operation);
    operation.writes.push_back(write.buffer);
    sort_unique(operation.writes);
    Buffer& buffer = region.buffers[write.buffer];
    if (buffer.kind != BufferKind::kConstant) continue;
    buffer.kind = BufferKind::kPersistent;
    const std::string what =
        formatted("undeclared state: no traced call changed {}, but on other inputs {} does",
                  describe(buffer), describe(program, operation));
    if (strict || questions.written_between_calls.contains(write.buffer))
      throw refusal(region.name, what, "declare it with `leapp_state` or `state_tensors`");
    region.notes.push_back({true, what + "; each session carries it from call to call, but it is no port"});
  }
  editor.finish();
}

}  // namespace leapp::recover
