#include "passes/buffer_uses.h"

namespace leapp {

Table<BufferId, BufferUses> find_uses(const Region& region) {
  Table<BufferId, BufferUses> uses(region.buffers.size());
  for (const OperationId id : region.call.operations.ids()) {
    const Operation& operation = region.call.operations[id];
    for (const BufferId buffer : buffers_named(operation)) uses[buffer].all.push_back(id);
    for (const BufferId buffer : operation.reads) uses[buffer].readers.push_back(id);
    for (const BufferId buffer : operation.writes) uses[buffer].writers.push_back(id);
  }
  return uses;
}

Table<BufferId, BufferId> no_replacements(const Region& region) {
  const std::vector<BufferId> ids = region.buffers.ids();
  return {ids.begin(), ids.end()};
}

bool is_plain_scratch(const Buffer& buffer) {
  return buffer.kind == BufferKind::kScratch && !buffer.global && buffer.initial.empty();
}

std::set<BufferId> reached_through_memory(const Region& region) {
  std::set<BufferId> reached;
  for (const Buffer& buffer : region.buffers) {
    for (const Relocation& pointer : buffer.relocations) reached.insert(pointer.target.buffer);
  }
  for (const Operation& operation : region.call.operations) {
    for_each_nested(operation, [&](const Operation& each) {
      std::set<BufferId> passed;
      for_each_operand<Address>(each.action, [&](const Address& address) { passed.insert(address.buffer); });
      // What the operations in a block use is judged with each of those.
      for_each_operand<Block>(each.action, [&](const Block& block) {
        for (const Operation& nested : block.operations)
          for_each_buffer(nested, [&](BufferId id) { passed.insert(id); });
      });
      std::ranges::set_difference(buffers_named(each), passed, std::inserter(reached, reached.end()));
    });
  }
  return reached;
}

}  // namespace leapp
