#include <algorithm>

#include "passes/optimisations.h"
#include "program/traversal.h"

namespace leapp {
namespace {

// The layout of at::PhiloxCudaState. If its flag is set, its first two words point to the seed and to an
// offset, and its third word is added to that offset.
constexpr uint32_t kStateBytes = 32;
constexpr uint32_t kOffsetAt = 8;
constexpr uint32_t kAddendAt = 16;
constexpr uint32_t kFlagAt = 24;

/// Only a whole parameter is rewritten. Kernels that have the state inside a larger struct, as those for
/// attention do, may write through further pointers if the flag is set.
void point_at_generator(const Kernel& kernel, const ByteRange& parameter, Launch& launch) {
  const uint32_t at = parameter.offset;
  const auto seed = std::ranges::find(launch.bindings, at, &Binding::at);
  if (parameter.size_bytes != kStateBytes || launch.bindings.end() - seed < 2) return;
  const Binding offset = seed[1];
  const Address source = seed->value.source;
  const ScalarRule& rule = offset.value.rule;
  const Scalar expected{{source.buffer, source.offset_bytes + kOffsetAt},
                        {.step = rule.step, .steps = rule.steps}};
  const std::set<uint32_t>& loaded_through = kernel.effects.reads.direct.words;
  if (seed->value != Scalar{source} || offset != Binding{at + kOffsetAt, expected} ||
      load<uint64_t>(launch.parameters, at + kAddendAt) != 0 ||
      launch.parameters[at + kFlagAt] != std::byte{0} ||
      (kernel.effects.analysed() &&
       !(loaded_through.contains(at) && loaded_through.contains(at + kOffsetAt))))
    return;
  launch.bindings.erase(seed, seed + 2);
  launch.relocations.insert(launch.relocations.end(), {{at, source}, {at + kOffsetAt, expected.source}});
  std::ranges::sort(launch.relocations, {}, &Relocation::at);
  store(launch.parameters, at + kAddendAt, rule.step * rule.steps);
  launch.parameters[at + kFlagAt] = std::byte{1};
}

}  // namespace

// The launches read the same buffers as before, so their dependencies stand.
Program point_at_generators(Program program) {
  for (Region& region : program.regions) {
    for (Operation* operation : all_operations(region.call)) {
      auto* launch = std::get_if<Launch>(&operation->action);
      if (launch == nullptr || launch->bindings.empty()) continue;
      const Kernel& kernel = program.kernels[launch->kernel];
      if (kernel.symbol.find("PhiloxCudaState") == std::string::npos) continue;
      for (const ByteRange& parameter : kernel.parameters) point_at_generator(kernel, parameter, *launch);
    }
  }
  return program;
}

}  // namespace leapp
