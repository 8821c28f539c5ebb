#pragma once

// A model freezes an operation's arguments unless it can bind them. An argument that changes between calls is
// bound to the first of these that gives its exact bytes in every call: a random generator, a scalar that the
// program marks, a counter, or with `--expose-scalars` an input of its own. docs/scalars.md has the rules.

#include "recover/binding_editor.h"
#include "recover/capture.h"

namespace leapp::recover {

/// Binds the changing arguments of `capture.questions.histories`, and leaves those words that may be stale
/// bytes. Throws a refusal for an argument that follows no rule. The ports must have their final buffers.
void bind_arguments(Capture& capture, bool expose);

/// The words that are left, for the experiment that decides whether kernels use them.
std::vector<ChangingLaunch> doubtful_launches(const OpenQuestions& questions);

/// Binds a word that the experiment has shown to be an argument, and all that have the same values, or throws
/// a refusal. `used` refers to the result of `doubtful_launches`.
void bind_used_word(Program& program, RegionId id, OpenQuestions& questions, UsedWord used, bool expose);

/// These two are steps of `bind_arguments`. Each adds the operations that advance the state.
void bind_generators(Capture& capture, BindingEditor& editor);
void bind_marked_scalars(Capture& capture, BindingEditor& editor);

/// Makes the regions that draw from one generator skip each other's draws, so that their numbers differ.
void share_generators(Program& program);

/// The allocations in which cuRAND or CuPy keeps a generator's state: only their kernels use them, in the
/// region and between its calls.
Allocations find_generator_states(const AlignedCalls& aligned, const Usage& usage);

}  // namespace leapp::recover
