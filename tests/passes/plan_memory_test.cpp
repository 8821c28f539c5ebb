#include <doctest/doctest.h>

#include <bitset>
#include <random>

#include "passes/analysed.h"
#include "passes/buffer_uses.h"
#include "passes/costs.h"
#include "passes/optimisations.h"

namespace leapp {
namespace {

constexpr size_t kMostOperations = 1024;
constexpr uint64_t kMebibyte = (uint64_t{1} << 20) - kBufferPaddingBytes;

/// Checks each pair that overlaps against every path there is, and gives their number.
size_t count_overlaps(const Region& region) {
  std::vector<std::bitset<kMostOperations>> ancestors;
  for (const Operation& operation : region.call.operations) {
    std::bitset<kMostOperations> found;
    for (const OperationId id : operation.after) (found |= ancestors[index_of(id)]).set(index_of(id));
    ancestors.push_back(found);
  }
  const Table<BufferId, BufferUses> uses = find_uses(region);
  std::vector<BufferId> planned = region.buffers.ids();
  std::erase_if(planned, [&](BufferId id) { return !region.buffers[id].offset_bytes; });
  std::ranges::sort(planned, {}, [&](BufferId id) { return uses[id].all.front(); });
  size_t overlaps = 0;
  size_t unordered = 0;
  for (size_t i = 0; i < planned.size(); ++i) {
    for (const BufferId later : std::span{planned}.subspan(i + 1)) {
      const Buffer& one = region.buffers[planned[i]];
      const Buffer& other = region.buffers[later];
      const uint64_t start = std::max(one.offset_bytes.value_or(0), other.offset_bytes.value_or(0));
      const auto ends = [&](const Buffer& each) {
        return each.offset_bytes.value_or(0) + each.size_bytes + kBufferPaddingBytes <= start;
      };
      if (ends(one) || ends(other)) continue;
      ++overlaps;
      for (const OperationId first : uses[planned[i]].all) {
        for (const OperationId second : uses[later].all)
          unordered += ancestors[index_of(second)][index_of(first)] ? 0 : 1;
      }
    }
  }
  CHECK(unordered == 0);
  return overlaps;
}

TEST_CASE_FIXTURE(Analysed, "a chain of any length needs three places at most, and no new dependency") {
  BufferId value = x;
  for (int i = 0; i < 2000; ++i) {
    const BufferId next = scratch("value", kMebibyte);
    map(std::exchange(value, next), next);
  }
  map(value, y);
  const Region planned = checked(plan_memory(program()));
  CHECK(scratch_bytes(planned) / kMebibyte <= 3);
  CHECK(planned.call.operations == checked(program()).call.operations);
}

TEST_CASE_FIXTURE(Analysed, "branches that may run side by side share nothing") {
  const BufferId left = scratch("left");
  const BufferId right = scratch("right");
  map(x, t);
  map(t, left);
  map(x, u);
  map(u, right);
  join(left, right, y);
  CHECK(count_overlaps(checked(plan_memory(program()))) == 0);
}

TEST_CASE_FIXTURE(Analysed, "scratch that is read before it is written keeps its own memory") {
  join(x, t, u);
  map(u, t);
  const Region planned = checked(plan_memory(program()));
  CHECK(!planned.buffers[t].offset_bytes);
  CHECK(planned.buffers[u].offset_bytes == 0);
}

TEST_CASE_FIXTURE(Analysed, "the fills of late workspaces are held back, off the critical path") {
  BufferId value = x;
  for (int layer = 0; layer < 60; ++layer) {
    const BufferId workspace = scratch("workspace", kMebibyte);
    const BufferId next = scratch("value");
    fill(workspace);
    launch("layer", {.reads = {std::exchange(value, next)}, .writes = {next}, .updates = {workspace}});
  }
  Program planned = plan_memory(program());
  Region& result = planned.regions.front();
  CHECK(count_overlaps(checked(planned)) > 0);
  CHECK(scratch_bytes(result) / kMebibyte <= 10);
  CHECK(critical_path_length(result) == critical_path_length(checked(program())));
  RegionEditor{planned, result, "test"}.finish();
  CHECK(result == checked(program()));
}

TEST_CASE("in random programs, narrow and wide, only ordered buffers overlap and no path grows") {
  for (const size_t width : {2, 5, 40, 700}) {
    CAPTURE(width);
    std::mt19937_64 random{width};
    Analysed builder;
    std::vector<BufferId> made{builder.x};
    const auto recent = [&] { return made[made.size() - 1 - random() % std::min(width, made.size())]; };
    while (builder.region().call.operations.size() < kMostOperations - 1) {
      const BufferId next = builder.scratch("value", 1 + random() % (uint64_t{1} << random() % 22));
      if (random() % 8 == 0) builder.fill(next);
      builder.launch("mix", {.reads = {recent(), recent()}, .writes = {next}, .holds = {recent()}});
      made.push_back(next);
    }
    const Region planned = checked(plan_memory(builder.program()));
    CHECK(count_overlaps(planned) > 0);
    CHECK(critical_path_length(planned) == critical_path_length(checked(builder.program())));
  }
}

}  // namespace
}  // namespace leapp
