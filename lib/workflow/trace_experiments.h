#pragma once

// The steps of `trace` that replay a region to learn what its recording cannot show. Each joins a question
// from lib/recover to an experiment from lib/validate, and throws a refusal if the answer calls for one.

#include "recover/recover.h"
#include "validate/proof.h"
#include "workflow/trace.h"

namespace leapp {

/// The options for the proof and for every experiment.
ProofOptions replay_options(const TraceOptions& options);

/// Binds the parameter bytes that change between calls and affect what their launch writes, or refuses the
/// region.
void check_changing_parameters(Program& program, RegionId id, recover::OpenQuestions& questions,
                               const TraceOptions& options);

/// Finds the buffers that vendor kernels write only on other inputs, and then the undeclared state.
void find_writes_and_state(Program& program, RegionId id, const recover::OpenQuestions& questions,
                           const TraceOptions& options);

/// Notes which buffers, and which parts of a workspace, each vendor launch uses.
void find_vendor_uses(Program& program, RegionId id, const TraceOptions& options);

/// Gives the kernels the specialised copies that pass their trial, and notes how many did.
void specialise_kernels(Program& program, const TraceOptions& options);

/// Refuses a region that has passed the proof, but that pruning and export would change.
void check_exported_form(Program& program, RegionId id, const TraceOptions& options);

/// For an order-dependent region, checks the launches one at a time and notes how far that went. Refuses the
/// region if a launch that should repeat eager's bits does not.
void check_each_launch(Program& program, RegionId id, const recover::OpenQuestions& questions,
                       const TraceOptions& options);

/// Gives each order-dependent port of the region its spread. Returns whether any port was seen to vary.
bool add_spreads(Program& program, RegionId id, bool marked, const TraceOptions& options);

/// Widens the spreads to cover the regions when they run together, since each then passes its own on.
void add_pipeline_spreads(Program& program, const TraceOptions& options);

/// Warns of each port whose spread is so wide that no comparison checks it, or refuses with `--strict`.
void check_spreads(Region& region, const TraceOptions& options);

}  // namespace leapp
