#include "workflow/trace_experiments.h"

#include <functional>

#include "base/progress.h"
#include "passes/unused.h"
#include "recover/refusal.h"
#include "recover/state.h"
#include "recover/variation.h"
#include "validate/argument_trial.h"
#include "validate/shipped.h"
#include "validate/trial.h"
#include "validate/write_trial.h"

namespace leapp {
namespace {

/// The region as a program of its own. Unlike `extract_region`, this keeps every id as it is.
Program region_alone(const Program& program, RegionId id) {
  return {program.target, program.modules, program.kernels, {program.regions[id]}};
}

std::optional<std::vector<PortId>> run_trials(int device, const Program& program, RegionId region,
                                              const AlternativeStates& alternatives) {
  const Program alone = extract_region(program, region);
  const ProofOptions replay{.device = device};
  std::optional<std::vector<PortId>> influential = find_influential(alone, alternatives, replay);
  // If replay fails with the program's own bytes too, no candidate is to blame, and the proof will say why.
  if (!influential && prove(alone, replay).front().outcome == ProofOutcome::kFailed) influential.emplace();
  return influential;
}

}  // namespace

void check_changing_parameters(Program& program, RegionId id, const recover::OpenQuestions& questions,
                               const TraceOptions& options) {
  if (questions.changing_launches.empty()) return;
  const Progress progress{"trying parameters that change"};
  Region& region = program.regions[id];
  const ArgumentVerdict verdict =
      try_changing_words(extract_region(program, id), questions.changing_launches,
                         {.device = options.device, .far_inputs = !options.traced_inputs_only});
  if (verdict.used) throw recover::changing_argument_refusal(region.name, questions, *verdict.used);
  if (verdict.undecided.empty()) return;
  region.notes.push_back({true,
                          "some parameter bytes change between calls, and the model freezes them; the replay "
                          "that was to show whether kernels use them failed: " +
                              verdict.undecided});
}

void find_writes_and_state(Program& program, RegionId id, const recover::OpenQuestions& questions,
                           const TraceOptions& options) {
  if (!options.traced_inputs_only) {
    const Progress progress{"looking for writes that no traced call made"};
    const WriteVerdict verdict = find_hidden_writes(region_alone(program, id), {.device = options.device});
    recover::add_hidden_writes(program, id, questions, options.strict, verdict.writes);
    if (!verdict.failure.empty()) {
      program.regions[id].notes.push_back({true,
                                           "vendor kernels are taken to write only what they wrote while "
                                           "traced, because the replay on other values failed: " +
                                               verdict.failure});
    }
  }
  recover::find_state(program, id, questions, options.strict, std::bind_front(run_trials, options.device));
}

void check_exported_form(Program& program, RegionId id, const TraceOptions& options) {
  const Progress progress{"checking the exported form"};
  Region& region = program.regions[id];
  const ShippedVerdict verdict = check_shipped(
      extract_region(program, id), {.device = options.device, .far_inputs = !options.traced_inputs_only});
  if (verdict.difference) {
    throw recover::refusal(region.name,
                           "its exported form differs from the recording: " + *verdict.difference,
                           "some kernel uses memory that leapp did not expect, so trace with inputs that "
                           "reach that code, declare what it updates as state, and report a bug; if the "
                           "program never gets such inputs, add --traced-inputs-only");
  }
  if (!verdict.incomplete.empty())
    region.notes.push_back(
        {false, "the exported form was not compared with the recording in full: " + verdict.incomplete});
}

}  // namespace leapp
