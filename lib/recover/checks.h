#pragma once

// Checks that refuse a region which a model could not replay faithfully, and notes that tell the user what a
// model assumes.

#include "recover/capture.h"

namespace leapp::recover {

/// Recording runs all work in one order, which hides any race in the program. Throws a refusal if work on two
/// streams, with no event or wait between them, surely uses the same address, and one side was seen to change
/// the buffer. Work on different parts of a buffer is accepted, and so is work that both reads and writes.
void check_races(const AlignedCalls& aligned, const Usage& usage);

/// Where the program changed a state between calls, as the reset of an episode does, replay loads the
/// recorded value. That would also hide state that the model cannot follow. So this throws a refusal if only
/// code outside the region updates a state, or if another region does, and warns of any other such change.
void check_declared_state(Capture& capture);

/// Checks an allocation that holds inputs or state in only some of its bytes, and that code outside the
/// region changed after `call`. Throws a refusal if the region surely reads changed bytes that belong to no
/// port. Otherwise notes that those bytes are frozen.
void check_beside_ports(Capture& capture, AllocationId id, size_t call);

/// Throws a refusal if all calls had the same inputs and state, since replay would then prove nothing. Warns
/// of each input that never changed.
void check_inputs_vary(Capture& capture);

/// Notes what the model leaves out (one-off work and other threads' work), and warns if memory pools were on.
void note_omissions(Capture& capture);

/// Notes the undeclared buffers whose bytes the model freezes. Weights are frozen on purpose, but a command
/// or a gain that should have been an input is not. Those are small, so the smallest buffers are listed.
void note_frozen_buffers(Capture& capture);

/// Warns of each input that no operation reads. Run this after `elide_port_copies`, since a port's own copy
/// counts as a read.
void warn_of_unread_inputs(Capture& capture);

/// Warns where the calls of two regions contain the same work, which the model then does twice. `notes` has
/// one list for each region.
void warn_of_overlaps(std::span<const RegionCalls> regions, std::vector<std::vector<Note>>& notes);

}  // namespace leapp::recover
