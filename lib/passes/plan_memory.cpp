// Placing the largest buffer first, each as low as it fits, packs networks nearly as tightly as can be, but
// compares every pair. So buffers are taken in batches, in the order of their first use, and a batch meets
// only those earlier buffers that still lie on top somewhere: whatever follows one of them follows all
// beneath it.

#include "passes/plan_memory.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "passes/costs.h"
#include "passes/hold_back.h"
#include "passes/precedence.h"
#include "passes/uses.h"

namespace leapp {
namespace {

constexpr size_t kBatch = 256;

/// With more earlier buffers than this on top, later ones go above them all.
constexpr size_t kMostOnTop = 512;

/// A buffer with more unordered uses than this, at either end of its life, shares nothing at that end.
constexpr size_t kMostEnds = 32;

/// Holding operations back costs a wait on the GPU for each, so it has to save this much.
constexpr uint64_t kWorthwhileBytes = uint64_t{1} << 20;

struct Tenant {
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
std::vector<Tenant> find_tenants(const Region& region, const Precedence& order) {
  const Table<BufferId, Uses> all_uses = find_uses(region);
  const auto precedes = [&](OperationId one, OperationId other) { return order.precedes(one, other); };
  const auto follows = [&](OperationId one, OperationId other) { return order.precedes(other, one); };
  std::vector<Tenant> tenants;
  for (const BufferId id : region.buffers.ids()) {
    const Uses& uses = all_uses[id];
    if (!is_plain_scratch(region.buffers[id]) || uses.writers.empty() ||
        (!uses.readers.empty() && uses.readers.front() < uses.writers.front()))
      continue;
    tenants.push_back({id, padded_size(region.buffers[id]), unhidden(uses.all, precedes),
                       unhidden(std::views::reverse(uses.all), follows)});
  }
  std::ranges::stable_sort(tenants, {}, [](const Tenant& tenant) { return tenant.first.front(); });
  return tenants;
}

bool leaves_before(const Tenant& one, const Tenant& other, const Precedence& order) {
  if (one.last.size() > kMostEnds || other.first.size() > kMostEnds) return false;
  for (const OperationId last : one.last) {
    for (const OperationId first : other.first) {
      if (!order.precedes(last, first)) return false;
    }
  }
  return true;
}

/// `placed` is sorted by offset, and stays so.
void place(Tenant& tenant, uint64_t floor, std::vector<const Tenant*>& placed, const Precedence& order) {
  tenant.offset = floor;
  for (const Tenant* other : placed) {
    if (other->offset >= tenant.end()) break;
    if (other->end() > tenant.offset && !leaves_before(*other, tenant, order) &&
        !leaves_before(tenant, *other, order))
      tenant.offset = other->end();
  }
  placed.insert(std::ranges::upper_bound(placed, tenant.offset, {}, &Tenant::offset), &tenant);
}

/// Drops those that lie wholly beneath later ones. The tenants are of one list, in the order of first use.
void keep_topmost(std::vector<const Tenant*>& placed) {
  std::ranges::sort(placed, std::greater{});
  std::map<uint64_t, uint64_t> covered;  // ends by their beginnings; none touches another
  std::vector<const Tenant*> topmost;
  for (const Tenant* tenant : placed) {
    uint64_t begin = tenant->offset;
    uint64_t end = tenant->end();
    auto next = covered.upper_bound(begin);
    if (next != covered.begin() && std::prev(next)->second >= begin) {
      if ((--next)->second >= end) continue;
      begin = next->first;
    }
    for (; next != covered.end() && next->first <= end; next = covered.erase(next))
      end = std::max(end, next->second);
    covered[begin] = end;
    topmost.push_back(tenant);
  }
  std::ranges::stable_sort(topmost, {}, &Tenant::offset);
  placed = std::move(topmost);
}

/// Sets the places, and gives the size of all the region's scratch.
uint64_t pack(Region& region) {
  const Precedence order{region};
  std::vector<Tenant> tenants = find_tenants(region, order);
  std::vector<const Tenant*> placed;
  uint64_t floor = 0;
  uint64_t top = 0;
  for (size_t start = 0; start < tenants.size(); start += kBatch) {
    std::vector<Tenant*> batch;
    for (size_t i = start; i < std::min(start + kBatch, tenants.size()); ++i) batch.push_back(&tenants[i]);
    std::ranges::stable_sort(batch, std::greater{}, &Tenant::size_bytes);
    for (Tenant* tenant : batch) {
      place(*tenant, floor, placed, order);
      region.buffers[tenant->buffer].offset_bytes = tenant->offset;
      top = std::max(top, tenant->end());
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

Program drop_plan(Program program) {
  for (Region& region : program.regions) {
    for (Buffer& buffer : region.buffers) buffer.offset_bytes.reset();
  }
  return program;
}

}  // namespace leapp
