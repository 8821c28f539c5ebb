#include "program/editor.h"

#include "program/dependencies.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// Returns the parts of these spans that lie between two eager operations.
std::vector<EagerBuffer> clipped(const std::vector<EagerBuffer>& spans, uint32_t begin, uint32_t end) {
  std::vector<EagerBuffer> parts;
  for (const EagerBuffer& span : spans) {
    const EagerBuffer part{span.number, std::max(span.begin, begin), std::min(span.end, end)};
    if (part.begin <= part.end) parts.push_back(part);
  }
  return parts;
}

void relink(const Program& program, Block& block, const std::set<uint32_t>& removed) {
  std::erase_if(block.operations, [&](const Operation& each) { return removed.contains(each.number); });
  for (Operation& operation : block.operations) {
    operation.after.clear();
    if (!traits_of(program, operation.action).has_blocks) continue;
    for_each_operand<Block>(operation.action, [&](Block& nested) { relink(program, nested, removed); });
    Operation effects = implied_effects(operation.action);
    operation.reads = std::move(effects.reads);
    operation.writes = std::move(effects.writes);
  }
  add_dependencies(program, block);
}

}  // namespace

RegionEditor::RegionEditor(const Program& program, Region& region, std::string pass,
                           uint32_t eager_operations)
    : program_(program), region_(region), pass_(std::move(pass)), next_operation_(eager_operations) {
  for (const Buffer& buffer : region.buffers) next_buffer_ = std::max(next_buffer_, buffer.number + 1);
  for (const Operation* operation : all_operations(region))
    next_operation_ = std::max(next_operation_, operation->number + 1);
}

BufferId RegionEditor::add_eager_buffer(Buffer buffer) {
  const BufferId id = add_buffer(std::move(buffer));
  region_.buffers[id].origin = {{{region_.buffers[id].number}}};
  return id;
}

Operation RegionEditor::adopt_eager(Operation operation) {
  operation.number = next_eager_operation_++;
  operation.origin = {{operation.number}};
  return operation;
}

void RegionEditor::append_eager(Operation operation) {
  region_.call.operations.add(adopt_eager(std::move(operation)));
}

BufferId RegionEditor::add_buffer(Buffer buffer) {
  buffer.number = next_buffer_++;
  buffer.origin = {.added_by = pass_};
  return region_.buffers.add(std::move(buffer));
}

Operation RegionEditor::adopt(Operation operation) {
  operation.number = next_operation_++;
  operation.origin = {.added_by = pass_};
  return operation;
}

void RegionEditor::prepend(Operation operation) {
  region_.call.operations.insert(region_.call.operations.begin(), adopt(std::move(operation)));
}

void RegionEditor::append(Operation operation) { region_.call.operations.add(adopt(std::move(operation))); }

/// The number of the first eager operation at or after `id`.
uint32_t RegionEditor::eager_position(OperationId id) const {
  for (const Operation& operation : std::span{region_.call.operations}.subspan(index_of(id))) {
    if (!operation.origin.eager.empty()) return operation.origin.eager.front();
  }
  return EagerBuffer::kEndOfCall;
}

BufferId RegionEditor::split_buffer(BufferId buffer, OperationId at) {
  const BufferId part = add_buffer(region_.buffers[buffer]);
  BufferOrigin& whole = region_.buffers[buffer].origin;
  region_.buffers[part].origin = {clipped(whole.eager, eager_position(at), EagerBuffer::kEndOfCall),
                                  whole.added_by};
  whole.eager = clipped(whole.eager, 0, eager_position(at));
  return part;
}

void RegionEditor::merge_buffers(BufferId earlier, BufferId later, OperationId at, BufferId staying) {
  std::vector<EagerBuffer> spans = std::move(region_.buffers[earlier].origin.eager);
  for (const EagerBuffer& span :
       clipped(region_.buffers[later].origin.eager, eager_position(at), EagerBuffer::kEndOfCall))
    spans.push_back(span);
  region_.buffers[staying].origin.eager = std::move(spans);
}

void RegionEditor::merge_operation(OperationId removed, OperationId into) {
  const Operation& gone = region_.call.operations[removed];
  std::vector<uint32_t>& eager = region_.call.operations[into].origin.eager;
  // An operation that a pass added has no place among the eager ones, and merging must not give it one.
  if (!eager.empty()) eager.insert(eager.end(), gone.origin.eager.begin(), gone.origin.eager.end());
  remove(gone);
}

void RegionEditor::finish() {
  for (Buffer& buffer : region_.buffers) buffer.offset_bytes.reset();
  relink(program_, region_.load, removed_);
  relink(program_, region_.call, removed_);
}

}  // namespace leapp
