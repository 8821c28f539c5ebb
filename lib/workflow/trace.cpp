#include "workflow/trace.h"

#include <malloc.h>

#include <algorithm>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "code/effects.h"
#include "journal/watch.h"
#include "passes/clean_memory.h"
#include "passes/portable.h"
#include "passes/slim.h"
#include "passes/unused.h"
#include "program/check.h"
#include "program/join.h"
#include "program/names.h"
#include "recover/refusal.h"
#include "validate/proof.h"
#include "validate/static_checks.h"
#include "workflow/trace_experiments.h"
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
  journal.pointer_stores = analyse_kernels(journal.modules, journal.kernels, nvdisasm);
}

bool has_unmarked_call(const journal::Journal& journal) {
  return std::ranges::any_of(journal.events, [](const journal::Event& event) {
    const auto* begin = std::get_if<journal::CallBegin>(&event);
    return begin != nullptr && begin->boundary != journal::Boundary::kMarkers;
  });
}

Error unproved(const Region& region, const RegionProof& proof, const recover::OpenQuestions& questions,
               bool pools_on) {
  constexpr size_t kMostCaveats = 3;
  std::string cause =
      formatted("replay {}: {}", proof.outcome == ProofOutcome::kDiffers ? "differs from eager" : "failed",
                proof.detail);
  if (proof.divergence) cause += "; " + joined(describe(*proof.divergence), "; ");
  for (const std::string& caveat :
       std::span{questions.caveats}.first(std::min(questions.caveats.size(), kMostCaveats)))
    cause += "; " + caveat;
  return recover::refusal(
      region.name, cause,
      formatted("{}; if only the first call differs, raise --skip{}{}",
                remedy_for(proof.divergence.value_or(Divergence{})),
                pools_on ? "; try without --keep-allocator" : "",
                questions.marked
                    ? ""
                    : "; if floats differ only by rounding, give their ports a type with --port"));
}

/// Each region has been proved alone. This replays them together, with only the caller's inputs given.
void prove_pipeline(const Program& program, int device) {
  check_edge_values(program);
  const RegionProof proof = prove(join_regions(program), {.device = device}).front();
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
  std::map<std::string, uint64_t> calls_seen = journal::count_calls_seen(journal);
  auto [program, questions] = recover::recover_program(std::move(journal));
  malloc_trim(0);  // or each child that replays would copy the pages that the journal has left
  check_program(program, "the recovered program");
  // Trials and the proof can allow for rounding only in a port whose type they know.
  program = type_known_ports(std::move(program), options.ports);
  for (const RegionId id : program.regions.ids()) {
    if (options.strict && !questions[id].risks.empty()) throw Error{questions[id].risks.front()};
    check_changing_parameters(program, id, questions[id], options);
    find_writes_and_state(program, id, questions[id], options);
  }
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
  TraceResult result{.program = std::move(program), .calls_seen = std::move(calls_seen)};
  for (const RegionId id : proofs.ids()) {
    Region& region = result.program.regions[id];
    if (!proofs[id].holds()) throw unproved(region, proofs[id], questions[id], pools_on);
    if (proofs[id].outcome != ProofOutcome::kExact)
      region.notes.push_back({true, "replay is within tolerance, not exact: " + proofs[id].detail});
    for (const std::string& caveat : questions[id].caveats)
      region.notes.push_back({false, caveat + "; no output moved for it"});
    result.exact.add(proofs[id].outcome == ProofOutcome::kExact ? 1 : 0);
  }
  if (result.program.regions.size() > 1) prove_pipeline(result.program, options.device);
  for (const RegionId id : proofs.ids()) check_exported_form(result.program, id, options);
  return result;
}

}  // namespace leapp
