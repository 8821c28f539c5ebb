#include "validate/proof.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/child.h"
#include "base/text.h"
#include "validate/cases.h"
#include "validate/locate.h"
#include "validate/new_memory.h"

namespace leapp {
namespace {

/// How often replay is repeated to see whether it varies. A race that shows half the time is missed once in
/// 256.
constexpr int kRepeats = 8;

constexpr RegionId kRegion{};

using Results = std::vector<CaseResult>;

std::string describe_call(const CaseResult& result) {
  return formatted("call {}{}", result.call, result.after_reset ? ", replayed again after a reset" : "");
}

}  // namespace

std::optional<std::string> find_atomic_kernel(const Program& program, const Region& region) {
  for (const Operation& operation : region.operations) {
    const auto* launch = std::get_if<Launch>(&operation.action);
    if (launch == nullptr) continue;
    const Kernel& kernel = program.kernels[launch->kernel];
    if (kernel.effects.analysed() && kernel.effects.adds_floats_atomically)
      return short_kernel_name(kernel.symbol);
  }
  return std::nullopt;
}

namespace {

bool same_values(const Results& first, const Results& second) {
  return std::ranges::equal(first, second, [](const CaseResult& one, const CaseResult& other) {
    return std::ranges::equal(one.ports, other.ports, {}, &PortResult::digest, &PortResult::digest);
  });
}

/// The first of the cases with the worst outcome.
const CaseResult& worst_of(const Results& results) {
  return *std::ranges::max_element(results, {}, &CaseResult::outcome);
}

/// Judges results as if nothing excused a difference.
RegionProof judge(const Program& program, const Results& results, std::optional<Symptom>& symptom) {
  const CaseResult& worst = worst_of(results);
  if (worst.outcome == Outcome::kExact) return {};
  symptom = symptom_of(program, kRegion, worst, {});
  if (worst.problem) {
    return {ProofOutcome::kFailed, formatted("in {}, {}", describe_call(worst), worst.problem->cause)};
  }
  const PortResult& port = *std::ranges::find(worst.ports, worst.outcome, &PortResult::outcome);
  return {ProofOutcome::kDiffers, formatted("in {}, {}", describe_call(worst), describe_difference(port))};
}

/// `program` has one region.
RegionProof prove_here(const Program& program, Session& session, std::optional<Symptom>& symptom) {
  const Results results = replay_cases(program, kRegion, session, {});
  RegionProof proof = judge(program, results, symptom);
  if (worst_of(results).outcome != Outcome::kWithinTolerance) return proof;

  if (const auto kernel = find_atomic_kernel(program, program.regions[kRegion])) {
    return {ProofOutcome::kTolerated,
            formatted("the kernel '{}' adds floats atomically: {}", *kernel, proof.detail)};
  }
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    session.reset(session.stream());
    const Results again = replay_cases(program, kRegion, session, {});
    if (worst_of(again).outcome == Outcome::kFailed) return judge(program, again, symptom);
    if (!same_values(results, again)) {
      return {ProofOutcome::kTolerated, "replay itself varies from run to run: " + proof.detail};
    }
  }
  proof.detail +=
      "; the error is small, but the same in every replay, so the order of additions does not explain it";
  return proof;
}

struct Findings {
  std::optional<ProofOutcome> outcome;
  std::array<char, 65'536> detail{};
  bool needs_clean_memory = false;
};

RegionProof prove_in_child(const Program& program, const ProofOptions& options,
                           std::optional<Symptom>& symptom) {
  if (program.regions.front().cases.empty()) return {ProofOutcome::kFailed, "there is no case to replay"};
  // The last step may take the child with it, so the proof's result is kept where that leaves it.
  const auto findings = make_shared_with_children<Findings>();
  const auto work = [&] {
    Session session{std::make_shared<const Model>(program, LoadOptions{.device = options.device})};
    const RegionProof proof = prove_here(program, session, symptom);
    proof.detail.copy(findings->detail.data(), findings->detail.size() - 1);
    findings->outcome = proof.outcome;
    if (!proof.holds()) return std::string{};
    findings->needs_clean_memory = true;
    findings->needs_clean_memory =
        needs_clean_memory(program, session, proof.outcome == ProofOutcome::kExact);
    return std::string{};
  };
  try {
    const ChildResult child = run_forked(work, options.time_limit);
    if (!findings->outcome) {
      if (!child.timed_out) symptom = {.after_reset = true, .fault = true};
      return {ProofOutcome::kFailed, "the process that replayed it " + child.ending()};
    }
    return {*findings->outcome, findings->detail.data(), std::nullopt, findings->needs_clean_memory};
  } catch (const Error& error) {
    if (error.problem().code == ExitCode::kNoGpu) throw;
    return {ProofOutcome::kFailed, formatted("{}: {}", error.problem().summary, error.problem().cause)};
  }
}

}  // namespace

Table<RegionId, RegionProof> prove(const Program& program, const ProofOptions& options) {
  Table<RegionId, RegionProof> proofs;
  Program alone{.target = program.target, .modules = program.modules, .kernels = program.kernels};
  for (const Region& region : program.regions) {
    alone.regions.assign(1, region);
    const auto symptom = make_shared_with_children<std::optional<Symptom>>();
    RegionProof& proof = proofs.emplace_back(prove_in_child(alone, options, *symptom));
    if (!proof.holds() && *symptom)
      proof.divergence = Locator{alone, options.device, options.time_limit}.locate(**symptom);
  }
  return proofs;
}

}  // namespace leapp
