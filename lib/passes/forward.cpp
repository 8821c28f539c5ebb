#include <algorithm>

#include "passes/buffer_uses.h"
#include "passes/optimisations.h"
#include "program/editor.h"

namespace leapp {
namespace {

/// The uses of a buffer, and of all those that it has replaced.
struct Life {
  std::optional<OperationId> first;
  std::optional<OperationId> last;
  std::optional<OperationId> last_write;
};

class Forwarder {
 public:
  Forwarder(const Program& program, Region& region)
      : program_(program),
        region_(region),
        editor_(program, region, "copies"),
        uses_(find_uses(region)),
        pinned_(reached_through_memory(region)),
        replacements_(no_replacements(region)) {
    for (const BufferUses& uses : uses_) {
      Life& life = lives_.emplace_back();
      if (!uses.all.empty()) life = {uses.all.front(), uses.all.back()};
      if (!uses.writers.empty()) life.last_write = uses.writers.back();
    }
    for (const Port& port : region.ports) {
      if (!port.pruned && port.role != PortRole::kOutput) filled_.insert(port.buffer);
    }
  }

  void run() {
    for (const OperationId id : region_.call.operations.ids()) {
      if (forwards(id)) editor_.remove(region_.call.operations[id]);
    }
    for (const BufferId id : replacements_.ids()) current(id);
    replace_buffers(region_, replacements_);
    editor_.finish();
  }

 private:
  /// Makes the two ends of the operation one buffer, if it is a copy that allows that.
  bool forwards(OperationId id) {
    const Operation& operation = region_.call.operations[id];
    if (traits_of(program_, operation.action).needs_host) last_guard_ = id;
    const auto* copy = std::get_if<Copy>(&operation.action);
    if (copy == nullptr || !is_whole(*copy)) return false;
    const BufferId source = current(copy->source.buffer);
    const BufferId target = copy->target.buffer;
    if (lives_[target].first != id || region_.buffers[source].global || region_.buffers[target].global)
      return false;
    const bool source_ends = lives_[source].last == id && is_replaceable(source);
    const bool both_stay = lives_[source].last_write < id && lives_[target].last_write == id;
    if (!source_ends && !(both_stay && !meet(source, target, id))) return false;
    if (is_replaceable(target)) return merge(source, target, id, source);
    // A guard that fails must find a port as it was, and a port that a call fills is written no sooner.
    const bool target_is_free =
        region_.buffers[target].kind == BufferKind::kPort && !filled_.contains(target);
    return is_replaceable(source) && target_is_free && lives_[source].first > last_guard_ &&
           merge(source, target, id, target);
  }

  bool is_whole(const Copy& copy) const {
    const uint64_t size = region_.buffers[copy.source.buffer].size_bytes;
    return copy.source.offset_bytes == 0 && copy.target.offset_bytes == 0 &&
           copy.source.buffer != copy.target.buffer && simplified(copy.pattern) == Pattern{size} &&
           region_.buffers[copy.target.buffer].size_bytes == size;
  }

  bool is_replaceable(BufferId id) const {
    return is_plain_scratch(region_.buffers[id]) && !pinned_.contains(id);
  }

  /// Whether a later operation names both. A kernel may compare their addresses.
  bool meet(BufferId source, BufferId target, OperationId copy) {
    if (lives_[source].last == copy) return false;
    return std::ranges::any_of(uses_[target].all, [&](OperationId user) {
      bool both = false;
      if (user != copy)
        for_each_buffer(region_.call.operations[user], [&](BufferId id) { both |= current(id) == source; });
      return both;
    });
  }

  bool merge(BufferId source, BufferId target, OperationId copy, BufferId staying) {
    editor_.merge_buffers(source, target, copy, staying);
    const BufferId gone = staying == source ? target : source;
    replacements_[gone] = staying;
    Life& life = lives_[staying];
    const Life& other = lives_[gone];
    life = {std::min(life.first, other.first), std::max(life.last, other.last),
            std::max(life.last_write, other.last_write)};
    return true;
  }

  /// No chain is longer than two: a target gives way to a source, which can only give way to a port.
  BufferId current(BufferId id) { return replacements_[id] = replacements_[replacements_[id]]; }

  const Program& program_;
  Region& region_;
  RegionEditor editor_;
  Table<BufferId, BufferUses> uses_;
  std::set<BufferId> pinned_;
  std::set<BufferId> filled_;  ///< of inputs and state
  Table<BufferId, BufferId> replacements_;
  Table<BufferId, Life> lives_;
  std::optional<OperationId> last_guard_;
};

}  // namespace

void forward_copies(const Program& program, Region& region) { Forwarder{program, region}.run(); }

}  // namespace leapp
