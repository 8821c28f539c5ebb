// Placing the largest buffer first, each as low as it fits, packs networks nearly as tightly as can be, but
// compares every pair. So buffers are taken in batches, in the order of their first use, and a batch meets
// only those earlier buffers that still lie on top somewhere: whatever follows one of them follows all
// beneath it.

#include <algorithm>
#include <map>
#include <ranges>

#include "passes/buffer_uses.h"
#include "passes/costs.h"
#include "passes/optimisations.h"
#include "passes/precedence.h"

namespace leapp {
namespace {

constexpr size_t kBatch = 256;

/// With more earlier buffers than this on top, later ones go above them all.
constexpr size_t kMostOnTop = 512;

/// A buffer with more unordered uses than this, at either end of its life, shares nothing at that end.
constexpr size_t kMostEnds = 32;

/// Holding operations back costs a wait on the GPU for each, so it has to save this much.
constexpr uint64_t kWorthwhileBytes = uint64_t{1} << 20;

struct PlannedBuffer {
  BufferId buffer{};
  uint64_t size_bytes = 0;
  std::vector<OperationId> first;  ///< every use is one of these, or follows one
  std::vector<OperationId> last;   ///< every use is one of these, or precedes one
  uint64_t offset = 0;

  uint64_t end() const { return offset + size_bytes; }
};

/// The uses that no use before them in the range hides. It stops at one more than kMostEnds.
std::vector<OperationId> unhidden(const auto& uses, const auto& hides) {
  std::vector<OperationId> ends;
  for (const OperationId use : uses) {
    if (std::ranges::none_of(ends, [&](OperationId end) { return hides(end, use); })) ends.push_back(use);
    if (ends.size() > kMostEnds) break;
  }
  return ends;
}

/// Scratch that is read before anything has written it is left out, and so keeps what it held in the proof.
std::vector<PlannedBuffer> find_plannable(const Region& region, const Precedence& order) {
  const Table<BufferId, BufferUses> all_uses = find_uses(region);
  const auto precedes = [&](OperationId one, OperationId other) { return order.precedes(one, other); };
  const auto follows = [&](OperationId one, OperationId other) { return order.precedes(other, one); };
  std::vector<PlannedBuffer> buffers;
  for (const BufferId id : region.buffers.ids()) {
    const BufferUses& uses = all_uses[id];
    if (!is_plain_scratch(region.buffers[id]) || uses.writers.empty() ||
        (!uses.readers.empty() && uses.readers.front() < uses.writers.front()))
      continue;
    buffers.push_back({id, padded_size(region.buffers[id]), unhidden(uses.all, precedes),
                       unhidden(std::views::reverse(uses.all), follows)});
  }
  std::ranges::stable_sort(buffers, {}, [](const PlannedBuffer& planned) { return planned.first.front(); });
  return buffers;
}

bool leaves_before(const PlannedBuffer& one, const PlannedBuffer& other, const Precedence& order) {
  if (one.last.size() > kMostEnds || other.first.size() > kMostEnds) return false;
  for (const OperationId last : one.last) {
    for (const OperationId first : other.first) {
      if (!order.precedes(last, first)) return false;
    }
  }
  return true;
}

/// `placed` is sorted by offset, and stays so.
void place(PlannedBuffer& planned, uint64_t floor, std::vector<const PlannedBuffer*>& placed,
           const Precedence& order) {
  planned.offset = floor;
  for (const PlannedBuffer* other : placed) {
    if (other->offset >= planned.end()) break;
    if (other->end() > planned.offset && !leaves_before(*other, planned, order) &&
        !leaves_before(planned, *other, order))
      planned.offset = other->end();
  }
  placed.insert(std::ranges::upper_bound(placed, planned.offset, {}, &PlannedBuffer::offset), &planned);
}

/// Drops those that lie wholly beneath later ones. The buffers are of one list, in the order of first use.
void keep_topmost(std::vector<const PlannedBuffer*>& placed) {
  std::ranges::sort(placed, std::greater{});
  std::map<uint64_t, uint64_t> covered;  // ends by their beginnings; none touches another
  std::vector<const PlannedBuffer*> topmost;
  for (const PlannedBuffer* planned : placed) {
    uint64_t begin = planned->offset;
    uint64_t end = planned->end();
    auto next = covered.upper_bound(begin);
    if (next != covered.begin() && std::prev(next)->second >= begin) {
      if ((--next)->second >= end) continue;
      begin = next->first;
    }
    for (; next != covered.end() && next->first <= end; next = covered.erase(next))
      end = std::max(end, next->second);
    covered[begin] = end;
    topmost.push_back(planned);
  }
  std::ranges::stable_sort(topmost, {}, &PlannedBuffer::offset);
  placed = std::move(topmost);
}

/// Sets the places, and gives the size of all the region's scratch.
uint64_t pack(Region& region) {
  const Precedence order{region.call};
  std::vector<PlannedBuffer> buffers = find_plannable(region, order);
  std::vector<const PlannedBuffer*> placed;
  uint64_t floor = 0;
  uint64_t top = 0;
  for (size_t start = 0; start < buffers.size(); start += kBatch) {
    std::vector<PlannedBuffer*> batch;
    for (size_t i = start; i < std::min(start + kBatch, buffers.size()); ++i) batch.push_back(&buffers[i]);
    std::ranges::stable_sort(batch, std::greater{}, &PlannedBuffer::size_bytes);
    for (PlannedBuffer* planned : batch) {
      place(*planned, floor, placed, order);
      region.buffers[planned->buffer].offset_bytes = planned->offset;
      top = std::max(top, planned->end());
    }
    keep_topmost(placed);
    if (placed.size() <= kMostOnTop) continue;
    placed.clear();
    floor = top;
  }
  return scratch_bytes(region);
}

void plan_region(Region& region) {
  const uint64_t size_bytes = pack(region);
  if (size_bytes <= kWorthwhileBytes) return;
  std::optional<Region> held = hold_back_early_starters(region);
  if (held && pack(*held) + std::max(kWorthwhileBytes, size_bytes / 4) <= size_bytes)
    region = std::move(*held);
}

}  // namespace

Program plan_memory(Program program) {
  for (Region& region : program.regions) plan_region(region);
  return program;
}

}  // namespace leapp
