#include "validate/proof.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <set>

#include "base/child.h"
#include "base/text.h"
#include "passes/clean_memory.h"
#include "passes/unused.h"
#include "tensor/filler.h"
#include "validate/cases.h"
#include "validate/experiment.h"
#include "validate/locate.h"
#include "validate/spread.h"
#include "validate/tolerance.h"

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
  return {.outcome = ProofOutcome::kDiffers,
          .detail = formatted("in {}, {}", describe_call(worst), describe_difference(port)),
          .in_first_call = worst.index == 0 && !worst.after_reset};
}

/// Returns why the results may be inexact, if every inexact port has a reason.
std::optional<std::string> find_excuse(const Program& program, const Results& results) {
  const Region& region = program.regions[kRegion];
  const std::map<PortId, const Kernel*> sums = ports_with_float_sums(program, region);
  const std::map<PortId, const Kernel*> unordered = order_dependent_ports(program, region);
  std::set<std::string> inexact;
  for (const CaseResult& result : results) {
    for (const PortResult& port : result.ports) {
      if (port.outcome != Outcome::kExact) inexact.insert(port.name);
    }
  }
  const Kernel* first = nullptr;
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    if (!inexact.contains(port.name)) continue;
    const bool varies = port.spread && port.spread->size > 0 && unordered.contains(id);
    if (!varies && !sums.contains(id) && !port.rtol && !port.atol) return std::nullopt;
    if (first == nullptr && (varies || sums.contains(id))) first = (varies ? unordered : sums).at(id);
  }
  if (first == nullptr) return "the tolerance was given to `trace`";
  return formatted(
      "the program is order-dependent, first because the kernel '{}' {}", short_kernel_name(first->symbol),
      first->effects.adds_floats_atomically ? "adds floats atomically" : "uses atomic operations");
}

/// `program` has one region.
RegionProof prove_here(const Program& program, Session& session, std::optional<Symptom>& symptom) {
  const Results results = replay_cases(program, kRegion, session, {});
  RegionProof proof = judge(program, results, symptom);
  if (worst_of(results).outcome != Outcome::kWithinTolerance) return proof;

  if (const auto excuse = find_excuse(program, results))
    return {ProofOutcome::kTolerated, *excuse + ": " + proof.detail};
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

/// Replays the first case with every bit of the scratch and the outputs set, and says whether a result then
/// differs, or is no longer `exact`. That may crash a kernel or hang it, which ends this process.
bool needs_clean_memory(const Region& region, Session& session, bool exact) {
  constexpr unsigned kTimeLimitSeconds = 60;
  const std::set<BufferId> uncovered = uncovered_buffers(region);
  if (uncovered.empty()) return false;
  alarm(kTimeLimitSeconds);
  try {
    session.reset(session.stream());
    for (const BufferId id : uncovered) session.clear_buffer(id, session.stream(), kNotANumberByte);
    CaseRunner call{session};
    call.run(region.cases.front(), kNotANumberByte);
    return std::ranges::any_of(region.ports.ids(), [&](PortId id) {
      const Port& port = region.ports[id];
      if (port.pruned || port.role == PortRole::kInput) return false;
      const Bytes expected = region.cases.front().values[id].after.bytes();
      return compare_values(port, expected, call.value(id), {.exact = exact}).verdict == Verdict::kFailed;
    });
  } catch (const Error&) {
    return true;
  }
}

/// What the child process leaves in shared memory.
struct ChildReport {
  std::optional<ProofOutcome> outcome;
  std::array<char, 65'536> detail{};
  bool needs_clean_memory = false;
  bool in_first_call = false;
};

RegionProof prove_in_child(const Program& program, const ProofOptions& options,
                           std::optional<Symptom>& symptom) {
  if (program.regions.front().cases.empty()) return {ProofOutcome::kFailed, "there is no case to replay"};
  // The last step may take the child with it, so the proof's result is kept where that leaves it.
  const auto report = make_shared_with_children<ChildReport>();
  const auto work = [&] {
    Session session{std::make_shared<const Model>(program, LoadOptions{.device = options.device})};
    limit_loops(program, options);
    const RegionProof proof = prove_here(program, session, symptom);
    alarm(0);
    proof.detail.copy(report->detail.data(), report->detail.size() - 1);
    report->in_first_call = proof.in_first_call;
    report->outcome = proof.outcome;
    if (!proof.holds()) return std::string{};
    report->needs_clean_memory = true;
    report->needs_clean_memory =
        needs_clean_memory(program.regions.front(), session, proof.outcome == ProofOutcome::kExact);
    return std::string{};
  };
  try {
    const ChildResult child = run_forked(work, options.time_limit);
    if (!report->outcome && child.signal == SIGALRM) {
      symptom.reset();
      return {ProofOutcome::kFailed,
              formatted("a loop had not ended after {} s, though it did in the traced program",
                        options.loop_limit_s)};
    }
    if (!report->outcome) {
      if (!child.timed_out) symptom = {.after_reset = true, .fault = true};
      return {ProofOutcome::kFailed, "the process that replayed it " + child.ending()};
    }
    return {*report->outcome, report->detail.data(), std::nullopt, report->needs_clean_memory,
            report->in_first_call};
  } catch (const Error& error) {
    if (error.problem().code == ExitCode::kNoGpu) throw;
    return {ProofOutcome::kFailed, formatted("{}: {}", error.problem().summary, error.problem().cause)};
  }
}

}  // namespace

Table<RegionId, RegionProof> prove(const Program& program, const ProofOptions& options) {
  Table<RegionId, RegionProof> proofs;
  for (const RegionId id : program.regions.ids()) {
    const auto symptom = make_shared_with_children<std::optional<Symptom>>();
    RegionProof& proof = proofs.emplace_back(prove_in_child(RegionView{program, id}, options, *symptom));
    proof.symptom = *symptom;
  }
  return proofs;
}

void locate_failure(const Program& program, RegionId id, const ProofOptions& options, RegionProof& proof) {
  if (proof.holds() || !proof.symptom) return;
  const RegionView alone{program, id};
  proof.divergence = Locator{alone, options.device, options.time_limit}.locate(*proof.symptom);
}

}  // namespace leapp
