#pragma once

// The passes that make a model faster or smaller without changing its results. Each has a source file of its
// own, and export_passes.cpp runs them in order. A pass may leave buffers and kernels that nothing uses.

#include <optional>

#include "program/program.h"

namespace leapp {

/// Makes PyTorch's kernels load their seed and offset from a generator's port, as they do in PyTorch's own
/// CUDA graphs. Those launches then have no bindings, and the runtime need not update them.
Program point_at_generators(Program program);

/// Splits a scratch buffer wherever a fill or a copy covers it, so that later operations need not wait for
/// those that used it before. The first part keeps the buffer's number.
Program split_scratch(Program program);

/// Removes the copies and fills whose bytes nothing reads, and merges those that continue one another. Then
/// it runs `forward_copies`.
Program simplify_copies(Program program);

/// Removes each copy of a whole buffer whose source and target can be one buffer without a new dependency:
/// either the target's readers read the source, or the source's writers write the target.
void forward_copies(const Program& program, Region& region);

/// Removes each launch that computes what an earlier launch has computed, and uses the earlier results.
Program drop_repeats(Program program);

/// Moves the operations that depend only on constants to the load block. What they write becomes constant.
Program fold(Program program);

/// Removes the guards that cannot fail, and the operations that only those guards need.
Program fold_guards(Program program);

/// Makes kernels wait for their dependencies themselves, where code/entry_wait.h can, so that the runtime may
/// start them early. A vendor's code is left as it is.
Program allow_early_starts(Program program);

/// Gives scratch buffers places in one arena. Two buffers overlap only if the dependencies put every use of
/// one before every use of the other, and no critical path grows. Editing a region discards its plan, so this
/// pass runs last.
Program plan_memory(Program program);

/// A step of `plan_memory`. An operation that can run long before its result is needed, such as the fill of a
/// late layer's workspace, keeps its buffer from sharing memory with everything that runs meanwhile. This
/// returns the region with each such first user of a large scratch buffer made to wait until a few steps
/// before it is needed, or nothing if there is no such operation. The critical path keeps its length.
std::optional<Region> hold_back_early_starters(const Region& region);

}  // namespace leapp
