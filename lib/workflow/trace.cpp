#include "workflow/trace.h"

#include <algorithm>
#include <future>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "code/effects.h"
#include "journal/watch.h"
#include "passes/clean_memory.h"
#include "passes/liveness.h"
#include "passes/portable.h"
#include "passes/slim.h"
#include "passes/unused.h"
#include "program/actions.h"
#include "program/check.h"
#include "program/join.h"
#include "program/names.h"
#include "recover/refusal.h"
#include "validate/proof.h"
#include "validate/spread.h"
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
  for (const Kernel& kernel : journal.kernels) {
    if (const std::string name = short_kernel_name(kernel.symbol); name.find("...") != std::string::npos)
      log(LogLevel::kDebug, formatted("{} stands for {}", name, demangled(kernel.symbol)));
  }
  journal.pointer_stores = analyse_kernels(journal.modules, journal.kernels, nvdisasm,
                                           journal.may_have_textures ? Textures::kPossible : Textures::kNone);
}

/// Recovery leaves a program's many small parts strewn among the freed ones of the journal. No such page can
/// be given back, and each trial's process would duplicate it by using the gaps. Another thread has its own
/// heap.
Program compacted(Program program) {
  return std::async(std::launch::async, [&] { return program; }).get();
}

bool has_unmarked_call(const journal::Journal& journal) {
  return std::ranges::any_of(journal.events, [](const journal::Event& event) {
    const auto* begin = std::get_if<journal::CallBegin>(&event);
    return begin != nullptr && begin->boundary != journal::Boundary::kMarkers;
  });
}

/// The first kernel that makes the region's results vary from run to run, if the measurement saw them vary.
const Kernel* first_varying_kernel(const Program& program, const Region& region) {
  for (const auto& [port, kernel] : order_dependent_ports(program, region)) {
    if (region.ports[port].spread.value_or(Spread{}).size > 0) return kernel;
  }
  return nullptr;
}

Error unproved(const Program& program, const Region& region, const RegionProof& proof,
               const recover::OpenQuestions& questions, bool pools_on) {
  constexpr size_t kMostCaveats = 3;
  std::vector<std::string> causes{
      formatted("replay {}: {}", proof.outcome == ProofOutcome::kDiffers ? "differs from eager" : "failed",
                proof.detail)};
  Divergence divergence = proof.divergence.value_or(Divergence{});
  // Nothing has been written yet, so a constant can differ only if the traced program changed it.
  if (divergence.cause == Cause::kChangedConstant) divergence.cause = Cause::kUndeclaredInput;
  if (proof.divergence) std::ranges::move(describe(divergence), std::back_inserter(causes));
  std::vector<std::string> remedies{remedy_for(divergence)};
  if (const Kernel* kernel = first_varying_kernel(program, region)) {
    causes.push_back(formatted(
        "the program does not repeat itself, first because of the atomic operations of the kernel '{}', but "
        "its replays differ less among themselves",
        short_kernel_name(kernel->symbol)));
    if (divergence.cause == Cause::kUnknown || divergence.cause == Cause::kTiming ||
        divergence.cause == Cause::kAtomicOrder)
      remedies = {"if the program's own runs differ by that much, allow it with --atol PORT=X"};
  }
  std::ranges::copy(std::span{questions.caveats}.first(std::min(questions.caveats.size(), kMostCaveats)),
                    std::back_inserter(causes));
  if (proof.in_first_call)
    remedies.emplace_back("if the first call does other work than later calls, raise --skip");
  if (pools_on) remedies.emplace_back("try without --keep-allocator");
  if (!questions.marked)
    remedies.emplace_back("if floats differ only by rounding, give their ports a type with --port");
  return recover::refusal(region.name, joined(causes, "; "), joined(remedies, "; "));
}

void refuse_risks(const recover::OpenQuestions& questions, const TraceOptions& options) {
  if (options.strict && !questions.risks.empty()) throw Error{questions.risks.front()};
}

/// Proves each region alone. What a proof shows may change the program, which is then proved again.
Table<RegionId, RegionProof> prove_regions(Program& program,
                                           const Table<RegionId, recover::OpenQuestions>& questions,
                                           const TraceOptions& options) {
  Table<RegionId, RegionProof> proofs = prove(program, replay_options(options));
  bool has_spread = false;
  for (const RegionId id : proofs.ids()) {
    // Most uses of integer atomics, such as counting the blocks that have ended, give the same result in any
    // order.
    const ProofOutcome outcome = proofs[id].outcome;
    if (outcome == ProofOutcome::kFailed ||
        (outcome == ProofOutcome::kExact && ports_with_float_sums(program, program.regions[id]).empty()))
      continue;
    has_spread |= add_spreads(program, id, questions[id].marked, options);
  }
  if (has_spread) proofs = prove(program, replay_options(options));
  if (std::ranges::none_of(proofs, &RegionProof::needs_clean_memory)) return proofs;
  for (const RegionId id : proofs.ids()) {
    if (proofs[id].needs_clean_memory) keep_memory_clean(program, program.regions[id]);
  }
  return prove(program, replay_options(options));
}

/// A guard that recovery added for a loop or a branch has its own warning already.
void warn_of_guards(Program& program) {
  const OperationFilter can_fail = fallible_guards(program);
  for (const RegionId id : program.regions.ids()) {
    for (const Operation& operation : program.regions[id].call.operations) {
      if (!can_fail(id, operation) || operation.origin.eager.empty()) continue;
      program.regions[id].notes.push_back(
          {true, formatted("the host reads a value, so {} makes the model fail any call in which that value "
                           "is not the traced one; "
                           "if the value steers a loop or a branch, mark that, and if it steers nothing, "
                           "read it under `annotate.logging()`",
                           describe(program, operation))});
    }
  }
}

/// Each region has been proved alone. This replays them together, with only the caller's inputs given.
void prove_pipeline(Program& program, const TraceOptions& options) {
  check_edge_values(program);
  add_pipeline_spreads(program, options);
  const RegionProof proof = prove(join_regions(program), replay_options(options)).front();
  if (proof.holds()) return;
  throw Error{{.code = ExitCode::kRefused,
               .summary = "cannot export the pipeline",
               .cause = "each region replays correctly alone, but not with the others: " + proof.detail,
               .remedy = "mark the regions as one, and report a bug"}};
}

}  // namespace

TraceResult run_trace(const TraceOptions& options) {
  journal::Journal journal = options.from_journal.empty()
                                 ? record_program(options)
                                 : journal::read_journal(map_file(options.from_journal));
  if (journal.failure) throw Error{*journal.failure};
  if (options.dry_run && !has_unmarked_call(journal))
    return {name_ports(recover::list_regions(std::move(journal)), options.ports)};

  // Small modules are quicker to disassemble, and to load for each trial.
  if (!options.blank_kernels) slim_modules(journal.modules, journal.kernels);
  const Progress recovering{"recovering the program"};
  analyse(journal);
  if (options.dry_run) return {name_ports(recover::list_regions(std::move(journal)), options.ports)};
  const bool pools_on = journal.start.pools_on;
  std::map<std::string, uint64_t> calls_seen = journal::count_calls_seen(journal);
  auto [program, questions] =
      recover::recover_program(std::move(journal), {options.max_trips, options.expose_scalars});
  program = compacted(std::move(program));
  check_program(program, "the recovered program");
  // Trials and the proof can allow for rounding only in a port whose type they know.
  program = type_known_ports(std::move(program), options.ports);
  for (const RegionId id : program.regions.ids()) {
    refuse_risks(questions[id], options);
    check_changing_parameters(program, id, questions[id], options);
    refuse_risks(questions[id], options);
    find_writes_and_state(program, id, questions[id], options);
  }
  program = set_tolerances(name_ports(std::move(program), options.ports), options.tolerances);
  // Slimming comes before the proof, so that what is proved is what is written.
  program = (options.blank_kernels ? blank_unlisted_kernels : slim)(remove_unused(std::move(program)));
  program = drop_mismatched_ptx(std::move(program));
  if (options.portable) require_portable(program);
  check_program(program, "the recovered program");

  log(LogLevel::kInfo, "proving by replay");
  const Progress proving{"proving by replay"};
  Table<RegionId, RegionProof> proofs = prove_regions(program, questions, options);
  TraceResult result{.program = std::move(program), .calls_seen = std::move(calls_seen)};
  for (const RegionId id : proofs.ids()) {
    Region& region = result.program.regions[id];
    locate_failure(result.program, id, replay_options(options), proofs[id]);
    if (!proofs[id].holds()) throw unproved(result.program, region, proofs[id], questions[id], pools_on);
    if (proofs[id].outcome != ProofOutcome::kExact) {
      region.notes.push_back({true, "replay is within tolerance, not exact: " + proofs[id].detail});
      check_each_launch(result.program, id, questions[id], options);
    }
    for (const std::string& caveat : questions[id].caveats)
      region.notes.push_back({false, caveat + "; no output moved for it"});
    result.exact.add(proofs[id].outcome == ProofOutcome::kExact ? 1 : 0);
  }
  warn_of_guards(result.program);
  if (result.program.regions.size() > 1) prove_pipeline(result.program, options);
  if (!options.no_specialising) specialise_kernels(result.program, options);
  for (const RegionId id : proofs.ids()) {
    check_spreads(result.program.regions[id], options);
    find_vendor_uses(result.program, id, options);
    check_exported_form(result.program, id, options);
  }
  return result;
}

}  // namespace leapp
