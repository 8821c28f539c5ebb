#include <algorithm>
#include <map>

#include "passes/buffer_uses.h"
#include "passes/optimisations.h"
#include "program/editor.h"

namespace leapp {
namespace {

class RepeatFinder {
 public:
  RepeatFinder(const Program& program, Region& region)
      : program_(program),
        region_(region),
        editor_(program, region, "repeats"),
        uses_(find_uses(region)),
        pinned_(reached_through_memory(region)),
        replacements_(no_replacements(region)),
        versions_(region.buffers.size()) {}

  void run() {
    for (const OperationId id : region_.call.operations.ids()) {
      const Operation& operation = region_.call.operations[id];
      for (const BufferId written : operation.writes) ++versions_[written];
      const auto* launch = std::get_if<Launch>(&operation.action);
      if (launch != nullptr && makes_new_values(id, *launch)) drop_if_repeat(id, *launch);
    }
    replace_buffers(region_, replacements_);
    editor_.finish();
  }

 private:
  void drop_if_repeat(OperationId id, const Launch& launch) {
    const Operation& operation = region_.call.operations[id];
    const auto [first, added] = firsts_.try_emplace(digest_of_work(operation, launch), id, &launch);
    const auto [earlier_id, earlier] = first->second;
    if (added || earlier->shape != launch.shape) return;
    // Equal digests mean that the two have their results in the same parameters.
    std::map<BufferId, BufferId> twins;
    for (size_t i = 0; i < launch.relocations.size(); ++i) {
      const BufferId result = launch.relocations[i].target.buffer;
      if (std::ranges::binary_search(operation.writes, result))
        twins.emplace(result, earlier->relocations[i].target.buffer);
    }
    if (std::ranges::any_of(twins, [&](const auto& twin) { return meet(twin.first, twin.second); })) return;
    for (const auto& [result, twin] : twins) {
      replacements_[result] = twin;
      editor_.merge_buffers(twin, result, id, twin);
    }
    editor_.merge_operation(id, earlier_id);
  }

  /// Whether the launch always gives the same results, in scratch that nothing else writes or uses earlier.
  bool makes_new_values(OperationId id, const Launch& launch) const {
    const Operation& operation = region_.call.operations[id];
    if (operation.writes.empty() || !program_.kernels[launch.kernel].effects.analysed() ||
        !traits_of(program_, operation.action).repeatable)
      return false;
    return std::ranges::all_of(operation.writes, [&](BufferId result) {
      return is_plain_scratch(region_.buffers[result]) && !pinned_.contains(result) &&
             uses_[result].all.front() == id && uses_[result].writers.size() == 1;
    });
  }

  /// Of all that decides its results, but for which buffers they go to.
  Digest digest_of_work(const Operation& operation, const Launch& launch) const {
    std::vector<uint64_t> words{index_of(launch.kernel), launch.relocations.size(), operation.reads.size()};
    words.insert(words.end(), launch.shape.grid.begin(), launch.shape.grid.end());
    words.insert(words.end(), launch.shape.block.begin(), launch.shape.block.end());
    const auto is_result = [&](BufferId id) { return std::ranges::binary_search(operation.writes, id); };
    std::map<BufferId, uint64_t> first_places;
    for (const auto& [at, target] : launch.relocations) {
      words.insert(words.end(), {at, static_cast<uint64_t>(target.offset_bytes)});
      if (is_result(target.buffer)) {
        const uint64_t place = first_places.try_emplace(target.buffer, at).first->second;
        words.insert(words.end(), {1, place, region_.buffers[target.buffer].size_bytes});
      } else {
        words.insert(words.end(), {0, index_of(replacements_[target.buffer])});
      }
    }
    std::set<BufferId> inputs;
    for (const BufferId read : operation.reads) {
      if (!is_result(read)) inputs.insert(replacements_[read]);
    }
    for (const BufferId input : inputs) words.insert(words.end(), {index_of(input), versions_[input]});
    Hasher hasher;
    hasher.add(std::as_bytes(std::span{words}));
    // The other bytes can hold leftovers from the stack.
    for (const ByteRange& range : program_.kernels[launch.kernel].effects.loaded) {
      const ByteSpan rest =
          ByteSpan{launch.parameters}.subspan(std::min<size_t>(range.offset, launch.parameters.size()));
      hasher.add(rest.first(std::min<size_t>(range.size_bytes, rest.size())));
    }
    return hasher.digest();
  }

  /// Whether some operation names both. A kernel may compare their addresses.
  bool meet(BufferId result, BufferId twin) const {
    return std::ranges::any_of(uses_[result].all, [&](OperationId user) {
      return std::ranges::any_of(buffers_named(region_.call.operations[user]),
                                 [&](BufferId id) { return replacements_[id] == twin; });
    });
  }

  const Program& program_;
  Region& region_;
  RegionEditor editor_;
  Table<BufferId, BufferUses> uses_;
  std::set<BufferId> pinned_;
  Table<BufferId, BufferId> replacements_;
  Table<BufferId, uint64_t> versions_;  ///< how many operations have written it so far
  std::map<Digest, std::pair<OperationId, const Launch*>> firsts_;
};

}  // namespace

Program drop_repeats(Program program) {
  for (Region& region : program.regions) RepeatFinder{program, region}.run();
  return program;
}

}  // namespace leapp
