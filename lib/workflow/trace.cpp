#include "workflow/trace.h"

#include <malloc.h>

#include <algorithm>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "code/effects.h"
#include "passes/portable.h"
#include "passes/slim.h"
#include "passes/unused.h"
#include "program/check.h"
#include "program/dependencies.h"
#include "program/join.h"
#include "program/names.h"
#include "recover/refusal.h"
#include "recover/state.h"
#include "validate/edge_checks.h"
#include "validate/new_memory.h"
#include "validate/trial.h"
#include "workflow/trace_recording.h"

namespace leapp {
namespace {

void analyse(journal::Journal& journal) {
  const std::optional<std::filesystem::path> nvdisasm = find_nvdisasm();
  if (!nvdisasm) {
    log(LogLevel::kWarning,
        "nvdisasm is missing, so each kernel is taken to write all that it reaches, and "
        "little can be pruned; `leapp doctor` says how to get it");
  }
  log(LogLevel::kInfo, formatted("analysing {}", counted(journal.kernels.size(), "kernel")));
  analyse_kernels(journal.modules, journal.kernels, nvdisasm);
}

bool has_unmarked_call(const journal::Journal& journal) {
  return std::ranges::any_of(journal.events, [](const journal::Event& event) {
    const auto* begin = std::get_if<journal::CallBegin>(&event);
    return begin != nullptr && begin->boundary != journal::Boundary::kMarkers;
  });
}

/// The region alone, with every doubtful buffer as a state port. Suspects are in the order of the findings:
/// carried buffers, then residues.
std::pair<Program, std::vector<Suspect>> prepare_trial(Program program, RegionId id,
                                                       const recover::Findings& findings) {
  Region& region = program.regions[id];
  std::vector<Suspect> suspects;
  for (const recover::Carried& carried : findings.carried) {
    Suspect& suspect = suspects.emplace_back(Suspect{recover::add_state_port(region, carried, false)});
    for (size_t i = 0; i < region.cases.size(); ++i) {
      suspect.others.push_back(region.cases[(i + 1) % region.cases.size()].values[suspect.port].before);
    }
  }
  for (const recover::Residue& residue : findings.residues) {
    // The recorder clears new memory, so zeros are what it held before the one-off work.
    const Buffer buffer = region.buffers[residue.buffer];
    const std::vector<PortValues> values(region.cases.size(), {buffer.initial, buffer.initial});
    suspects.push_back({recover::add_state_port(region, {residue.buffer, values}, false),
                        std::vector<Blob>(values.size(), recover::whole_value({}, buffer.size_bytes))});
  }
  link_operations(program, region);
  return {extract_region(program, id), std::move(suspects)};
}

void find_state(Program& program, RegionId id, const recover::Findings& findings,
                const TraceOptions& options) {
  if (findings.carried.empty() && findings.residues.empty()) return;
  Region& region = program.regions[id];
  log(LogLevel::kInfo, formatted("looking for undeclared state in '{}'", region.name));
  const Progress progress{"looking for undeclared state"};
  const auto [trial, suspects] = prepare_trial(program, id, findings);
  const ProofOptions replay{.device = options.device};
  const std::optional<std::vector<PortId>> influential = find_influential(trial, suspects, replay);
  if (!influential) {
    // If replay fails with the program's own bytes too, the proof says why. Otherwise some suspect matters.
    if (prove(trial, replay).front().outcome == ProofOutcome::kFailed) return;
    region.notes.push_back(
        {true,
         "a replay with another call's bytes failed, so every buffer that may be state is taken for it"});
  }
  for (size_t i = 0; i < suspects.size(); ++i) {
    if (influential && std::ranges::count(*influential, suspects[i].port) == 0) continue;
    if (i >= findings.carried.size()) throw Error{findings.residues[i - findings.carried.size()].refusal};
    const recover::Carried& carried = findings.carried[i];
    if (carried.refusal) throw Error{*carried.refusal};
    if (!findings.marked) {
      Port& port = region.ports[recover::add_state_port(region, carried)];
      port.declared = true;
      region.notes.push_back({false, formatted("{} is used first by {}", port.name, carried.first_use)});
      continue;
    }
    const std::string what =
        formatted("undeclared state: {} carries values from call to call; {} uses it first",
                  describe(region.buffers[carried.buffer]), carried.first_use);
    if (options.strict)
      throw recover::refusal(region.name, what,
                             "declare it with `leapp_state` or `state_tensors`, or drop --strict");
    const PortId port = recover::add_state_port(region, carried);
    region.notes.push_back(
        {true, formatted("{}, and it is exported as the state port '{}'", what, region.ports[port].name)});
  }
  link_operations(program, region);
}

Error unproved(const Region& region, const RegionProof& proof, const recover::Findings& findings,
               bool pools_on) {
  constexpr size_t kMostDoubts = 3;
  std::string cause =
      formatted("replay {}: {}", proof.outcome == ProofOutcome::kDiffers ? "differs from eager" : "failed",
                proof.detail);
  if (proof.divergence) cause += "; " + joined(describe(*proof.divergence), "; ");
  for (const std::string& doubt :
       std::span{findings.doubts}.first(std::min(findings.doubts.size(), kMostDoubts)))
    cause += "; " + doubt;
  return recover::refusal(
      region.name, cause,
      formatted(
          "{}; if only the first call differs, raise --skip{}{}",
          remedy_for(proof.divergence.value_or(Divergence{})),
          pools_on ? "; try without --keep-allocator" : "",
          findings.marked ? "" : "; if floats differ only by rounding, give their ports a type with --port"));
}

/// Each region has been proved alone. This replays them together, with only the caller's inputs given.
void prove_pipeline(const Program& program, int device) {
  check_edge_values(program);
  const RegionProof proof = prove(join_regions(program).program, {.device = device}).front();
  if (proof.holds()) return;
  throw Error{{.code = ExitCode::kRefused,
               .summary = "cannot export the pipeline",
               .cause = "each region replays correctly alone, but not with the others: " + proof.detail,
               .remedy = "if its kernels add floats in no fixed order, trace fewer --calls; otherwise mark "
                         "the regions as one, and report a bug"}};
}

}  // namespace

TraceResult run_trace(const TraceOptions& options) {
  journal::Journal journal = options.from_journal.empty()
                                 ? record_program(options)
                                 : journal::read_journal(map_file(options.from_journal));
  if (journal.failure) throw Error{*journal.failure};
  if (options.dry_run && !has_unmarked_call(journal))
    return {name_ports(recover::list_regions(journal), options.ports)};

  // Small modules are quicker to disassemble, and to load for each trial.
  if (!options.blank_kernels) slim_modules(journal.modules, journal.kernels);
  const Progress recovering{"recovering the program"};
  analyse(journal);
  if (options.dry_run) return {name_ports(recover::list_regions(journal), options.ports)};
  const bool pools_on = journal.start.pools_on;
  auto [program, findings] = recover::recover_program(std::move(journal));
  malloc_trim(0);  // or each child that replays would copy the pages that the journal has left
  check_program(program, "the recovered program");
  // Trials and the proof can allow for rounding only in a port whose type they know.
  program = type_known_ports(std::move(program), options.ports);
  for (const RegionId id : program.regions.ids()) find_state(program, id, findings[id], options);
  program = name_ports(std::move(program), options.ports);
  // Slimming comes before the proof, so that what is proved is what is written.
  program = (options.blank_kernels ? blank_unlisted_kernels : slim)(remove_unused(std::move(program)));
  program = drop_mismatched_ptx(std::move(program));
  if (options.portable) require_portable(program);
  check_program(program, "the recovered program");

  log(LogLevel::kInfo, "proving by replay");
  const Progress proving{"proving by replay"};
  Table<RegionId, RegionProof> proofs = prove(program, {.device = options.device});
  if (std::ranges::any_of(proofs, &RegionProof::needs_clean_memory)) {
    for (const RegionId id : proofs.ids()) {
      if (proofs[id].needs_clean_memory) keep_memory_clean(program, program.regions[id]);
    }
    proofs = prove(program, {.device = options.device});
  }
  TraceResult result{std::move(program)};
  for (const RegionId id : proofs.ids()) {
    Region& region = result.program.regions[id];
    if (!proofs[id].holds()) throw unproved(region, proofs[id], findings[id], pools_on);
    if (proofs[id].outcome != ProofOutcome::kExact)
      region.notes.push_back({true, "replay is within tolerance, not exact: " + proofs[id].detail});
    for (const std::string& doubt : findings[id].doubts)
      region.notes.push_back({false, doubt + "; no output moved for it"});
    result.exact.add(proofs[id].outcome == ProofOutcome::kExact ? 1 : 0);
  }
  if (result.program.regions.size() > 1) prove_pipeline(result.program, options.device);
  return result;
}

}  // namespace leapp
