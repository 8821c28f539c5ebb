#include "recover/binding_editor.h"

#include "base/text.h"
#include "program/check.h"
#include "program/traversal.h"
#include "recover/ports.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

void replace_action(Operation& operation, Action action) {
  Operation made = make_operation(std::move(action));
  std::tie(operation.action, operation.reads, operation.writes) =
      std::tie(made.action, made.reads, made.writes);
}

}  // namespace

BindingEditor::BindingEditor(RegionEditor& editor) : editor_(editor) {
  for (Operation* operation : all_operations(region().call)) by_number_[operation->number] = operation;
}

PortId BindingEditor::add_port(Port port,
                               const std::function<std::pair<Words, Words>(uint64_t call)>& values) {
  if (region().ports.size() >= kMaxPorts) {
    throw refusal(region().name, formatted("its changing arguments would need more than {} ports", kMaxPorts),
                  "compute those values on the GPU");
  }
  const std::string wanted = port.name;
  for (int suffix = 2; !is_free_name(region(), port.name); ++suffix)
    port.name = formatted("{}_{}", wanted, suffix);
  const auto blob_of = [&](const Words& words) {
    return Blob::copy_of(std::as_bytes(std::span{words}).first(port.type.size_bytes()));
  };
  const bool is_state = port.role == PortRole::kState;
  for (Case& recorded : region().cases) {
    const auto [before, after] = values(recorded.call);
    recorded.values.add({blob_of(before), is_state ? blob_of(after) : Blob{}});
  }
  port.buffer =
      editor_.add_buffer({.kind = BufferKind::kPort,
                          .size_bytes = port.type.size_bytes(),
                          .initial = is_state ? region().cases.front().values.back().before : Blob{}});
  if (is_state) port.next = port.buffer;
  return region().ports.add(std::move(port));
}

void BindingEditor::bind_launch(uint32_t operation, uint32_t at, const Scalar& value) {
  Operation& bound = *by_number_.at(operation);
  auto& launch = std::get<Launch>(bound.action);
  std::fill_n(launch.parameters.begin() + at, size_of(value.rule.result), std::byte{0});
  launch.bindings.insert(std::ranges::upper_bound(launch.bindings, at, {}, &Binding::at), {at, value});
  std::ranges::copy(sources_of(value), std::back_inserter(bound.reads));
  sort_unique(bound.reads);
}

void BindingEditor::bind(ArgumentHistory& history, uint32_t at, const Scalar& value) {
  history.take(at, size_of(value.rule.result));
  Operation& operation = *by_number_.at(history.operation);
  if (history.kind == ArgumentHistory::Kind::kLaunch) return bind_launch(history.operation, at, value);
  if (history.kind == ArgumentHistory::Kind::kUpload) {
    const Address target = std::get<Copy>(operation.action).target;
    return replace_action(operation, Assign{value, target});
  }
  // A fill becomes a copy that reads one element over and over.
  const Fill fill = std::get<Fill>(operation.action);
  const Address element{editor_.add_buffer({.size_bytes = fill.element_bytes})};
  before_.emplace(history.operation, editor_.adopt(make_operation(Assign{value, element})));
  const Pattern pattern{
      fill.element_bytes,
      {{fill.columns, 0, fill.element_bytes}, {fill.rows, 0, static_cast<int64_t>(fill.pitch_bytes)}}};
  replace_action(operation, Copy{element, fill.target, simplified(pattern)});
}

void BindingEditor::assign(const Assign& assignment, std::optional<uint32_t> after) {
  Operation operation = editor_.adopt(make_operation(assignment));
  if (after) {
    after_.emplace(*after, std::move(operation));
  } else {
    at_end_.push_back(std::move(operation));
  }
}

void BindingEditor::insert_into(Block& block) {
  for (Operation& operation : std::exchange(block.operations, {})) {
    const uint32_t number = operation.number;
    for_each_operand<Block>(operation.action, [&](Block& nested) { insert_into(nested); });
    for (auto [at, end] = before_.equal_range(number); at != end; ++at) block.operations.add(at->second);
    block.operations.add(std::move(operation));
    for (auto [at, end] = after_.equal_range(number); at != end; ++at) block.operations.add(at->second);
  }
}

void BindingEditor::finish() {
  if (!before_.empty() || !after_.empty()) insert_into(region().call);
  for (Operation& operation : at_end_) region().call.operations.add(std::move(operation));
}

}  // namespace leapp::recover
