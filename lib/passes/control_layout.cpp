#include "passes/control_layout.h"

#include <ranges>

#include "program/editor.h"
#include "program/traversal.h"

namespace leapp {

Program with_control_layout(Program program) {
  constexpr uint64_t kDirtBytes = uint64_t{16} << 10;
  const Blob dirt{Bytes(kDirtBytes, std::byte{0x4D})};
  for (Region& region : program.regions) {
    RegionEditor editor{program, region, "control-layout"};
    Table<BufferId, Buffer> original = std::exchange(region.buffers, {});
    Table<BufferId, BufferId> moved(original.size());
    const std::vector<BufferId> ids = original.ids();
    for (const BufferId id : ids | std::views::reverse) {
      // Constants lie in other memory than the rest, so each buffer gets a neighbour of its own sort.
      const bool constant = original[id].kind == BufferKind::kConstant;
      moved[id] = region.buffers.add(std::move(original[id]));
      editor.add_buffer({.kind = constant ? BufferKind::kConstant : BufferKind::kPersistent,
                         .size_bytes = kDirtBytes,
                         .initial = dirt});
    }
    replace_buffers(region, moved);
    for (Buffer& buffer : region.buffers) {
      for (Relocation& pointer : buffer.relocations) pointer.target.buffer = moved[pointer.target.buffer];
    }
    editor.finish();
  }
  return program;
}

}  // namespace leapp
