#include "workflow/trace_experiments.h"

#include <algorithm>
#include <functional>

#include "base/progress.h"
#include "base/text.h"
#include "passes/specialise.h"
#include "passes/unused.h"
#include "passes/vendor.h"
#include "program/join.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "program/traversal.h"
#include "recover/bindings.h"
#include "recover/refusal.h"
#include "recover/state.h"
#include "validate/argument_trial.h"
#include "validate/launch_proof.h"
#include "validate/shipped.h"
#include "validate/specialisation_trial.h"
#include "validate/spread.h"
#include "validate/tolerance.h"
#include "validate/trial.h"
#include "validate/vendor_trial.h"
#include "validate/workspace_trial.h"
#include "validate/write_trial.h"

namespace leapp {
namespace {

std::optional<std::vector<PortId>> run_trials(const ProofOptions& replay, const Program& program,
                                              RegionId region, const AlternativeStates& alternatives) {
  const RegionView alone{program, region, extract_region};
  std::optional<std::vector<PortId>> influential = find_influential(alone, alternatives, replay);
  // If replay fails with the program's own bytes too, no candidate is to blame, and the proof will say why.
  if (!influential && prove(alone, replay).front().outcome == ProofOutcome::kFailed) influential.emplace();
  return influential;
}

}  // namespace

ProofOptions replay_options(const TraceOptions& options) {
  return {.device = options.device,
          .far_inputs = !options.traced_inputs_only,
          .loop_limit_s = static_cast<unsigned>(options.gpu_timeout_s)};
}

void check_changing_parameters(Program& program, RegionId id, recover::OpenQuestions& questions,
                               const TraceOptions& options) {
  Region& region = program.regions[id];
  ArgumentVerdict verdict;
  for (auto launches = doubtful_launches(questions); !launches.empty();
       launches = doubtful_launches(questions)) {
    const Progress progress{"trying parameters that change"};
    verdict = try_changing_words(extract_region(program, id), launches, replay_options(options));
    if (!verdict.used) break;
    recover::bind_used_word(program, id, questions, *verdict.used, options.expose_scalars);
  }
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
    const WriteVerdict verdict = find_hidden_writes(RegionView{program, id}, replay_options(options));
    recover::add_hidden_writes(program, id, questions, options.strict, verdict.writes);
    if (!verdict.failure.empty()) {
      program.regions[id].notes.push_back({true,
                                           "vendor kernels are taken to write only what they wrote while "
                                           "traced, because the replay on other values failed: " +
                                               verdict.failure});
    }
  }
  recover::find_state(program, id, questions, options.strict,
                      std::bind_front(run_trials, replay_options(options)));
}

void find_vendor_uses(Program& program, RegionId id, const TraceOptions& options) {
  if (options.traced_inputs_only) return;
  const Progress progress{"trying what vendor kernels use"};
  try_vendor_launches(program, id, replay_options(options));
  try_lasting_workspaces(program, id, replay_options(options));
}

void specialise_kernels(Program& program, const TraceOptions& options) {
  const Progress progress{"specialising kernels"};
  const auto [kept, differing, slower, untried] = add_specialisations(program, replay_options(options));
  if (kept + differing + slower + untried == 0) return;
  program.regions.front().notes.push_back(
      {false,
       formatted("of the specialised copies of kernels, {} kept: {} gave other bits, {} slower, and {} "
                 "not tried",
                 counted(kept, "is", "are"), differing, counted(slower, "was", "were"),
                 counted(untried, "was", "were"))});
}

void check_exported_form(Program& program, RegionId id, const TraceOptions& options) {
  const Progress progress{"checking the exported form"};
  ShippedVerdict verdict = check_shipped(RegionView{program, id, extract_region}, replay_options(options));
  // What the trials found is an assumption, which the model can do without.
  for (const auto& [pass, forget] :
       {std::pair{"specialise", &forget_specialisations}, std::pair{"vendor", &forget_vendor_findings}}) {
    if (!verdict.difference && !verdict.exported_form_failed) break;
    Program plainer = forget(program);
    if (plainer == program) continue;
    const ShippedVerdict without =
        check_shipped(RegionView{plainer, id, extract_region}, replay_options(options));
    // Made-up inputs may fault in any layout but the recording's, which is no fault of the pass.
    if (!verdict.difference && without.exported_form_failed) continue;
    program = std::move(plainer);
    program.regions[id].notes.push_back(
        {false, formatted("the export pass '{}' is left with nothing to do, because with it, {}", pass,
                          verdict.difference.value_or(verdict.incomplete))});
    verdict = without;
  }
  Region& region = program.regions[id];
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

void check_each_launch(Program& program, RegionId id, const recover::OpenQuestions& questions,
                       const TraceOptions& options) {
  Region& region = program.regions[id];
  if (questions.eager_calls.empty()) return;
  const Progress progress{"checking each launch"};
  const std::optional<LaunchProof> proof =
      prove_launches(RegionView{program, id}, questions.eager_calls, replay_options(options));
  if (!proof)
    return region.notes.push_back(
        {false, "only the spread checks the launches, because their replay with eager's results failed"});
  if (!proof->differing) return region.notes.push_back({false, describe(*proof)});
  const std::vector<Operation*> operations = all_operations(region.call);
  const std::string cause = formatted(
      "replay differs from eager: in call {}, {} has no atomic operation and finds eager's bytes in its "
      "buffers, "
      "yet steadily gives other results, though they move no port beyond its spread",
      proof->differing_call,
      describe(program, **std::ranges::find(operations, *proof->differing, &Operation::number)));
  if (!options.tolerances.empty()) return region.notes.push_back({true, cause});
  throw recover::refusal(
      region.name, cause,
      "check that kernel for a race or for uninitialised memory, as compute-sanitizer does; if "
      "the difference is harmless, allow it with --atol");
}

bool add_spreads(Program& program, RegionId id, bool marked, const TraceOptions& options) {
  const Progress progress{"measuring the spread"};
  bool varies = false;
  for (const auto& [port, spread] :
       measure_spreads(RegionView{program, id}, marked, replay_options(options))) {
    Port& measured = program.regions[id].ports[port];
    measured.spread = spread;
    varies |= spread.size > 0 || spread.dtype != measured.type.dtype;
  }
  return varies;
}

void add_pipeline_spreads(Program& program, const TraceOptions& options) {
  const std::vector<PortRef> ports = all_ports(program);
  if (std::ranges::none_of(ports, [&](PortRef ref) { return port_at(program, ref).spread.has_value(); }))
    return;
  const Program whole = join_regions(program);
  for (const auto& [id, spread] : measure_spreads(whole, true, replay_options(options))) {
    PortRef ref = *std::ranges::find(ports, whole.regions.front().ports[id].name,
                                     [&](PortRef each) { return full_name(program, each); });
    if (const Edge* edge = edge_into(program, ref)) ref = edge->from;
    std::optional<Spread>& kept = program.regions[ref.region].ports[ref.port].spread;
    if (!kept || kept->size < spread.size) kept = spread;
  }
}

void check_spreads(Region& region, const TraceOptions& options) {
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    const auto is_checked = [&](const Case& each) {
      return kSpreadFactor * port.spread->size < largest_magnitude(port, each.values[id].after.bytes());
    };
    if (!port.spread || port.spread->size == 0 || port.atol || std::ranges::any_of(region.cases, is_checked))
      continue;
    const std::string cause = formatted(
        "'{}' varies from run to run about as widely as its values do, as a list in the order of the threads "
        "would, so no comparison checks it",
        port.name);
    if (options.strict)
      throw recover::refusal(region.name, cause, "sort it, or reduce it to something that has no order");
    region.notes.push_back({true, cause});
  }
}

}  // namespace leapp
