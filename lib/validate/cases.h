#pragma once

#include <string>
#include <vector>

#include "runtime/session.h"
#include "validate/host_call.h"
#include "validate/result.h"

namespace leapp {

constexpr std::string_view kAfterFault = "an earlier case faulted, after which the GPU runs nothing more";

/// Fills in how a replayed value compares with eager's.
void compare_port(const Blob& expected, ByteSpan actual, const Tolerance& tolerance, PortResult& port);

/// Loads the state that the program changed between the previous case and this one.
void load_changed_state(const Region& region, size_t index, const Session& session, HostCall& call);

/// The results of a region whose cases are not replayed.
std::vector<CaseResult> skip_cases(const Program& program, RegionId region, const std::string& because);

/// Replays each case with state carried, then resets and replays the first again. `session` runs that region
/// alone, and is new or was just reset. A fault fails its case, and those after it are skipped. A guard
/// fails only its own case, and the next one starts from its recorded state.
///
/// The first case starts from the model's own initial state, never from the case's, so that a wrong initial
/// state or a reset that restores nothing shows.
std::vector<CaseResult> replay_cases(const Program& program, RegionId region, Session& session,
                                     const Tolerance& tolerance);

}  // namespace leapp
