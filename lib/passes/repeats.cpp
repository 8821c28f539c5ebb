#include "passes/repeats.h"

#include <algorithm>
#include <map>

#include "passes/uses.h"
#include "program/dependencies.h"

namespace leapp {
namespace {

class RepeatFinder {
 public:
  RepeatFinder(const Program& program, const Region& region)
      : program_(program),
        region_(region),
        uses_(find_uses(region)),
        pinned_(reached_through_memory(region)),
        replacements_(no_replacements(region)),
        versions_(region.buffers.size()) {}

  /// Whether the operation can go. Ask in the region's order.
  bool repeats(OperationId id) {
    const Operation& operation = region_.operations[id];
    for (const BufferId written : operation.writes) ++versions_[written];
    if (!makes_new_values(id)) return false;
    const auto& launch = std::get<Launch>(operation.action);
    const auto [first, added] = firsts_.try_emplace(digest_of_work(operation), id);
    if (added) return false;
    const auto& earlier = std::get<Launch>(region_.operations[first->second].action);
    if (earlier.shape != launch.shape) return false;
    // Equal digests mean that the two have their results in the same parameters.
    std::map<BufferId, BufferId> twins;
    for (size_t i = 0; i < launch.relocations.size(); ++i) {
      const BufferId result = launch.relocations[i].target.buffer;
      if (std::ranges::binary_search(operation.writes, result))
        twins.emplace(result, earlier.relocations[i].target.buffer);
    }
    if (std::ranges::any_of(twins, [&](const auto& twin) { return meet(twin.first, twin.second); }))
      return false;
    for (const auto& [result, twin] : twins) replacements_[result] = twin;
    return true;
  }

  const Table<BufferId, BufferId>& replacements() const { return replacements_; }

 private:
  /// Whether it is a launch that always gives the same, into scratch that starts with it and never changes.
  bool makes_new_values(OperationId id) const {
    const Operation& operation = region_.operations[id];
    const auto* launch = std::get_if<Launch>(&operation.action);
    if (launch == nullptr || operation.writes.empty() ||
        !program_.kernels[launch->kernel].effects.analysed() || !is_repeatable(program_, operation))
      return false;
    return std::ranges::all_of(operation.writes, [&](BufferId result) {
      return is_plain_scratch(region_.buffers[result]) && !pinned_.contains(result) &&
             uses_[result].all.front() == id && uses_[result].writers.size() == 1;
    });
  }

  /// Of all that decides its results, but for which buffers they go to.
  Digest digest_of_work(const Operation& operation) const {
    const auto& launch = std::get<Launch>(operation.action);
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
      return std::ranges::any_of(buffers_named(region_.operations[user]),
                                 [&](BufferId id) { return replacements_[id] == twin; });
    });
  }

  const Program& program_;
  const Region& region_;
  Table<BufferId, Uses> uses_;
  std::set<BufferId> pinned_;
  Table<BufferId, BufferId> replacements_;
  Table<BufferId, uint64_t> versions_;  ///< how many operations have written it so far
  std::map<Digest, OperationId> firsts_;
};

}  // namespace

Program drop_repeats(Program program) {
  for (Region& region : program.regions) {
    RepeatFinder finder{program, region};
    std::vector<OperationId> staying;
    for (const OperationId id : region.operations.ids()) {
      if (!finder.repeats(id)) staying.push_back(id);
    }
    keep_and_replace(program, region, staying, finder.replacements());
  }
  return program;
}

}  // namespace leapp
