#include "passes/removed.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"

namespace leapp {

void note_removed(const Program& program, Region& region, const RegionLiveness& live) {
  const Overloaded name_of_action{
      [&](const Launch& launch) { return short_kernel_name(program.kernels[launch.kernel].symbol); },
      [](const Copy&) { return std::string{"copy"}; }, [](const Fill&) { return std::string{"fill"}; },
      [](const Guard&) { return std::string{"guard"}; }};
  for (const OperationId id : region.operations.ids()) {
    if (live.operations[id]) continue;
    const Operation& operation = region.operations[id];
    RemovedOperation removed{operation.number, std::visit(name_of_action, operation.action)};
    for (const OperationId earlier : operation.after)
      removed.after.push_back(region.operations[earlier].number);
    region.removed.push_back(std::move(removed));
  }
  std::ranges::stable_sort(region.removed, {}, &RemovedOperation::number);
}

Program forget_removed(Program program) {
  for (Region& region : program.regions) region.removed.clear();
  program.removed_regions.clear();
  return program;
}

}  // namespace leapp
