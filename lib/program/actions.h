#pragma once

// What generic code needs to know about an operation, whatever its kind. Every function here visits an Action
// with one case for each kind and no default, so a new kind does not compile until it has given its answers.

#include <optional>
#include <string>

#include "base/overloaded.h"
#include "program/program.h"

namespace leapp {

/// The properties by which passes and the runtime decide what they may do with an operation.
struct Traits {
  /// The kernel that the operation launches, or null. It points into the program.
  const Kernel* kernel = nullptr;

  /// The operation only sets or moves bytes, and runs none of the traced program's code.
  bool is_transfer = false;

  /// The operation runs blocks of other operations, any number of times. The other traits then cover those.
  bool has_blocks = false;
  /// It may run a block more than once.
  bool loops = false;
  /// The operation computes a Scalar, so the runtime's kernels for those must be loaded.
  bool has_scalars = false;
  /// The call stops after the operation until the host has checked its result, and may fail there.
  bool needs_host = false;

  /// No other operation may run at the same time.
  bool runs_alone = true;

  /// The operation's thread blocks may wait for each other, though no analysis has shown it. Two such
  /// operations must not overlap, because each could get only part of the GPU and then wait for ever.
  bool may_hide_a_barrier = true;

  /// The operation always gives the same result for the same inputs, so one run can stand for many.
  bool repeatable = false;

  /// The result may depend on a clock or counter of the GPU.
  bool reads_clock = true;

  /// The operation may use an address that it has loaded from device memory.
  bool loads_addresses = true;
};

/// A member that a kind of operation does not set keeps its default, which permits no optimisation.
Traits traits_of(const Program& program, const Action& action);

/// Returns "launch", "copy", "fill", "assign", "guard", "while" or "branch".
inline std::string kind_name(const Action& action) {
  return std::visit([](const auto& kind) { return kind.kName; }, action);
}

/// Returns how messages refer to an operation: "launch 12 (scale_rows)", "copy 3", or "guard 5 (a download of
/// 4 B at policy.py:12)".
std::string describe(const Program& program, const Operation& operation);

/// Returns an operation with the reads and writes that the action itself implies. For a launch those are
/// none, because they depend on the kernel's code.
Operation make_operation(Action action);

/// Returns an operation that has only those reads and writes, and not the action.
Operation implied_effects(const Action& action);

/// Returns the buffer whose every byte the action sets without reading it, if there is one. Only such a write
/// makes earlier writes irrelevant. The action is said to "cover" the buffer.
std::optional<BufferId> covered_buffer(const Region& region, const Action& action);

/// Returns the bytes that a copy or a fill sets, if they are one range.
std::optional<BufferPart> range_set(const Action& action);

/// Returns the number of bytes that a transfer writes or a guard checks. It is 0 for other kinds.
uint64_t bytes_moved(const Action& action);

/// Returns when each of the action's blocks runs, as in "while set", "if zero" or "if 2".
std::vector<std::string> block_captions(const Action& action);

/// Returns the buffers from which the scalar is computed, sorted.
std::vector<BufferId> sources_of(const Scalar& scalar);

template <typename Given, typename Kind>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, Kind>;

/// A Blob is stored data, Bytes are a kernel's parameters, and a Block has the operations nested in an
/// action.
template <typename Given>
concept AnyOperand = MaybeConst<Given, Address> || MaybeConst<Given, KernelId> || MaybeConst<Given, Blob> ||
                     MaybeConst<Given, Bytes> || MaybeConst<Given, Block>;

/// Calls `visit` with each operand of the action that has the type `Operand`. The action may be const. It
/// does not look inside blocks.
template <AnyOperand Operand>
void for_each_operand(MaybeConst<Action> auto& action, auto&& visit) {
  const auto offer = [&](AnyOperand auto& operand) {
    if constexpr (MaybeConst<std::remove_reference_t<decltype(operand)>, Operand>) visit(operand);
  };
  const auto operands = [&](auto&... each) { (offer(each), ...); };
  const auto scalar = [&](auto& value) {
    operands(value.source);
    if (value.step_source) operands(*value.step_source);
  };
  std::visit(Overloaded{[&](MaybeConst<Launch> auto& launch) {
                          operands(launch.kernel, launch.parameters);
                          for (auto& relocation : launch.relocations) operands(relocation.target);
                          for (auto& binding : launch.bindings) scalar(binding.value);
                        },
                        [&](MaybeConst<Copy> auto& copy) { operands(copy.source, copy.target); },
                        [&](MaybeConst<Fill> auto& fill) { operands(fill.target); },
                        [&](MaybeConst<Assign> auto& assign) {
                          scalar(assign.value);
                          operands(assign.target);
                        },
                        [&](MaybeConst<Guard> auto& guard) { operands(guard.source, guard.expected); },
                        [&](MaybeConst<While> auto& loop) {
                          operands(loop.flag.address, loop.body);
                          if (loop.limit) operands(loop.limit->counter);
                        },
                        [&](MaybeConst<Branch> auto& branch) {
                          operands(branch.flag.address);
                          for (auto& side : branch.sides) operands(side);
                        }},
             action);
}

}  // namespace leapp
