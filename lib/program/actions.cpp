#include "program/actions.h"

#include <algorithm>

#include "base/text.h"
#include "program/traversal.h"

namespace leapp {
namespace {

constexpr Traits kTransferTraits{.is_transfer = true,
                                 .runs_alone = false,
                                 .may_hide_a_barrier = false,
                                 .repeatable = true,
                                 .reads_clock = false,
                                 .loads_addresses = false};

constexpr Traits kAssignTraits = [] {
  Traits traits = kTransferTraits;
  traits.has_scalars = true;
  return traits;
}();

constexpr Traits kGuardTraits{
    .needs_host = true, .may_hide_a_barrier = false, .reads_clock = false, .loads_addresses = false};

/// NVIDIA's libraries are never analysed. Their kernels are trusted to be repeatable and to share the GPU.
Traits launch_traits(const Program& program, const Launch& launch) {
  const Kernel& kernel = program.kernels[launch.kernel];
  const Effects& effects = kernel.effects;
  const bool vendor = program.modules[kernel.module].vendor;
  const bool alone = launch.shape.cooperative || effects.polls;
  const bool steady = effects.analysed() ? !effects.adds_floats_atomically && !effects.reads_clock() : vendor;
  return {.kernel = &kernel,
          .has_scalars = !launch.bindings.empty(),
          .runs_alone = alone,
          .may_hide_a_barrier = !effects.analysed() && !vendor && launch.shape.grid != Dim3{1, 1, 1},
          .repeatable = steady && !alone && launch.bindings.empty(),
          .reads_clock = effects.reads_clock(),
          .loads_addresses =
              !effects.analysed() || effects.reads.indirect != Roots{} || effects.writes.indirect != Roots{}};
}

Traits nesting_traits(const Program& program, const Action& action, bool loops) {
  Traits traits{.has_blocks = true,
                .loops = loops,
                .runs_alone = false,
                .may_hide_a_barrier = false,
                .reads_clock = false,
                .loads_addresses = false};
  for_each_operand<Block>(action, [&](const Block& block) {
    for (const Operation& operation : block.operations) {
      const Traits nested = traits_of(program, operation.action);
      traits.has_scalars |= nested.has_scalars;
      traits.runs_alone |= nested.runs_alone;
      traits.may_hide_a_barrier |= nested.may_hide_a_barrier;
      traits.reads_clock |= nested.reads_clock;
      traits.loads_addresses |= nested.loads_addresses;
    }
  });
  return traits;
}

/// Returns the target's buffer if the pattern writes all of it.
std::optional<BufferId> buffer_filled(const Region& region, const Address& target, Pattern pattern) {
  std::ranges::sort(pattern.loops, {}, &Loop::target_stride_bytes);
  uint64_t written = pattern.run_bytes;
  for (const Loop& loop : pattern.loops) {
    if (loop.count != 1 && loop.target_stride_bytes != static_cast<int64_t>(written)) return std::nullopt;
    written *= loop.count;
  }
  const bool whole = target.offset_bytes == 0 && written == region.buffers[target.buffer].size_bytes;
  return whole ? std::optional{target.buffer} : std::nullopt;
}

}  // namespace

Traits traits_of(const Program& program, const Action& action) {
  return std::visit(
      Overloaded{[&](const Launch& launch) { return launch_traits(program, launch); },
                 [](const Copy&) { return kTransferTraits; }, [](const Fill&) { return kTransferTraits; },
                 [](const Assign&) { return kAssignTraits; }, [](const Guard&) { return kGuardTraits; },
                 [&](const While&) { return nesting_traits(program, action, true); },
                 [&](const Branch&) { return nesting_traits(program, action, false); }},
      action);
}

std::string describe(const Program& program, const Operation& operation) {
  const Overloaded detail{[&](const Launch& launch) {
                            return formatted(" ({})",
                                             short_kernel_name(program.kernels[launch.kernel].symbol));
                          },
                          [](const Copy&) { return std::string{}; },
                          [](const Fill&) { return std::string{}; },
                          [](const Assign&) { return std::string{}; },
                          [](const Guard& guard) { return formatted(" ({})", guard.description); },
                          [](const While&) { return std::string{}; },
                          [](const Branch&) { return std::string{}; }};
  return formatted("{} {}{}", kind_name(operation.action), operation.number,
                   std::visit(detail, operation.action));
}

Operation implied_effects(const Action& action) {
  const Overloaded effects{
      [](const Launch&) { return Operation{}; },
      [](const Copy& copy) {
        return Operation{.reads = {copy.source.buffer}, .writes = {copy.target.buffer}};
      },
      [](const Fill& fill) { return Operation{.writes = {fill.target.buffer}}; },
      [](const Assign& assign) {
        return Operation{.reads = sources_of(assign.value), .writes = {assign.target.buffer}};
      },
      [](const Guard& guard) { return Operation{.reads = {guard.source.buffer}}; },
      [](const While& loop) {
        Operation own{.reads = {loop.flag.address.buffer}};
        if (loop.limit) own.writes = {loop.limit->counter.buffer};
        return own;
      },
      [](const Branch& branch) { return Operation{.reads = {branch.flag.address.buffer}}; }};
  Operation result = std::visit(effects, action);
  for_each_operand<Block>(action, [&](const Block& block) {
    for (const Operation& nested : block.operations) {
      result.reads.insert(result.reads.end(), nested.reads.begin(), nested.reads.end());
      result.writes.insert(result.writes.end(), nested.writes.begin(), nested.writes.end());
    }
  });
  sort_unique(result.reads);
  sort_unique(result.writes);
  return result;
}

Operation make_operation(Action action) {
  Operation operation = implied_effects(action);
  operation.action = std::move(action);
  return operation;
}

std::optional<BufferId> covered_buffer(const Region& region, const Action& action) {
  return std::visit(
      Overloaded{[](const Launch&) { return std::optional<BufferId>{}; },
                 [&](const Copy& copy) {
                   return copy.source.buffer == copy.target.buffer
                              ? std::nullopt
                              : buffer_filled(region, copy.target, copy.pattern);
                 },
                 [&](const Fill& fill) { return buffer_filled(region, fill.target, pattern_of(fill)); },
                 [&](const Assign& assign) {
                   return std::ranges::count(sources_of(assign.value), assign.target.buffer) != 0
                              ? std::nullopt
                              : buffer_filled(region, assign.target, {size_of(assign.value.rule.result)});
                 },
                 [](const Guard&) { return std::optional<BufferId>{}; },
                 [](const While&) { return std::optional<BufferId>{}; },
                 [](const Branch&) { return std::optional<BufferId>{}; }},
      action);
}

std::optional<BufferPart> range_set(const Action& action) {
  using Range = std::optional<BufferPart>;
  const auto from = [&](const Address& target, bool is_one_range) {
    const auto begin = static_cast<uint64_t>(target.offset_bytes);
    return is_one_range ? Range{{target.buffer, begin, begin + bytes_moved(action)}} : std::nullopt;
  };
  return std::visit(
      Overloaded{[](const Launch&) { return Range{}; },
                 [&](const Copy& copy) { return from(copy.target, copy.pattern.loops.empty()); },
                 [&](const Fill& fill) { return from(fill.target, fill.rows == 1); },
                 [](const Assign&) { return Range{}; }, [](const Guard&) { return Range{}; },
                 [](const While&) { return Range{}; }, [](const Branch&) { return Range{}; }},
      action);
}

uint64_t bytes_moved(const Action& action) {
  return std::visit(
      Overloaded{[](const Launch&) { return uint64_t{0}; },
                 [](const Copy& copy) { return copy.pattern.size_bytes(); },
                 [](const Fill& fill) { return pattern_of(fill).size_bytes(); },
                 [](const Assign& assign) { return size_of(assign.value.rule.result); },
                 [](const Guard& guard) { return guard.pattern.size_bytes(); },
                 [](const While&) { return uint64_t{0}; }, [](const Branch&) { return uint64_t{0}; }},
      action);
}

std::vector<std::string> block_captions(const Action& action) {
  using Captions = std::vector<std::string>;
  const Overloaded captions{
      [](const Launch&) { return Captions{}; },
      [](const Copy&) { return Captions{}; },
      [](const Fill&) { return Captions{}; },
      [](const Assign&) { return Captions{}; },
      [](const Guard&) { return Captions{}; },
      [](const While& loop) { return Captions{loop.until ? "while zero" : "while set"}; },
      [](const Branch& branch) {
        Captions sides;
        for (size_t side = 0; side < branch.sides.size(); ++side)
          sides.push_back(branch.by_index ? formatted("if {}", side) : side == 0 ? "if set" : "if zero");
        return sides;
      }};
  return std::visit(captions, action);
}

std::vector<BufferId> sources_of(const Scalar& scalar) {
  std::vector<BufferId> sources{scalar.source.buffer, scalar.step_source.value_or(scalar.source).buffer};
  sort_unique(sources);
  return sources;
}

}  // namespace leapp
