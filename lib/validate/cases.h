#pragma once

// Replays the recorded cases of a region, and compares each result with the recorded one.

#include <string>
#include <vector>

#include "runtime/session.h"
#include "validate/case_runner.h"
#include "validate/result.h"

namespace leapp {

/// Why the cases that follow a fault are skipped.
constexpr std::string_view kAfterFault = "an earlier case faulted, after which the GPU runs nothing more";

/// Compares a replayed value with the recorded one, and stores the outcome in `result`.
void compare_port(const Port& port, ByteSpan expected, ByteSpan actual, const Tolerance& tolerance,
                  PortResult& result);

/// Loads each state that the traced program changed between the previous case and the case `index`, and
/// each state that is order-dependent, whose differences would otherwise grow from call to call.
void load_changed_state(const Region& region, size_t index, const Session& session, CaseRunner& call);

/// Returns the results for a region whose cases are not replayed, for the reason given.
std::vector<CaseResult> skip_cases(const Program& program, RegionId region, const std::string& because);

/// Replays the cases in order and carries the state from one to the next. It then resets the session and
/// replays the first case again. `session` must run that region alone, and be new or just reset. A fault
/// fails its case, and the later cases are skipped. A guard fails only its own case, and the next case then
/// starts from its recorded state.
///
/// The first case starts from the model's own initial state, never from the recorded one. That exposes a
/// wrong initial state, and a reset that restores nothing.
std::vector<CaseResult> replay_cases(const Program& program, RegionId region, Session& session,
                                     const Tolerance& tolerance);

}  // namespace leapp
