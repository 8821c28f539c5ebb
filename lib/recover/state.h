#pragma once

// Finds state that no marker declares. A trial starts a call with other bytes in a lasting buffer, such as
// the bytes that another call found there. If a result changes, the buffer is state. Trials need a GPU, so
// the caller supplies the function that runs them.

#include <functional>
#include <map>

#include "recover/recover.h"

namespace leapp::recover {

/// Replays one region of `program`, with the state ports in `alternatives` starting each case from the bytes
/// given there in place of their own. Returns the ports for which that changed a result, or std::nullopt if
/// the other bytes made the replay fail.
using RunTrials = std::function<std::optional<std::vector<PortId>>(
    const Program& program, RegionId region, const std::map<PortId, std::vector<Blob>>& alternatives)>;

/// Decides which of a region's candidates are state, and adds a state port and a note for each of
/// those. A port takes its name and type from a registered array, or from an output with the same value. If
/// the trials fail, every candidate is taken for state. `run_trials` is called at most once.
///
/// Throws the refusal of a candidate that is state and has one. With `strict`, also refuses any state that a
/// marked region did not declare.
void find_state(Program& program, RegionId id, const OpenQuestions& questions, bool strict,
                const RunTrials& run_trials);

/// Adds to a region's launches the writes that only a replay on other inputs showed. A buffer that was taken
/// for a constant then carries values from call to call, as it does in the traced program, and gets the
/// warning for undeclared state. Throws a refusal in place of that warning if `strict` is set, or if other
/// code writes the buffer between calls, which a model cannot follow.
void add_hidden_writes(Program& program, RegionId id, const OpenQuestions& questions, bool strict,
                       std::span<const HiddenWrite> writes);

}  // namespace leapp::recover
