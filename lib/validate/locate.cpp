#include "validate/locate.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "passes/stepwise.h"
#include "program/actions.h"
#include "program/names.h"
#include "program/traversal.h"
#include "validate/blame.h"
#include "validate/cases.h"
#include "validate/tolerance.h"

namespace leapp {
namespace {

/// The child's side. It keeps `blame` up to date, since a kernel may take the process with it.
class Search {
 public:
  Search(const Program& program, int device, const Symptom& symptom, std::optional<Blame>& blame)
      : program_(program),
        region_(program.regions.front()),
        symptom_(symptom),
        blame_(blame),
        model_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {}

  void find_fault() {
    Session session{model_};
    CaseRunner call{session};
    const auto run_stepwise = [&](size_t index) {
      load_changed_state(region_, index, session, call);
      call.begin_stepwise(region_.cases[index]);
      session.follow(session.stream(), [&](const Operation& operation) {
        blame_ = {.cause = Cause::kFault, .operation = operation.number};
        session.issue(operation, session.stream());
        check(driver().cuStreamSynchronize(session.stream()), "wait for an operation");
        blame_.reset();
        return true;
      });
      call.end_stepwise();
    };
    try {
      lead_up(session, run_stepwise);
      run_stepwise(symptom_.case_index);
      blame_ = {.cause = Cause::kTiming};
    } catch (const GuardFailure&) {
      blame_.reset();
    } catch (const Error& error) {
      if (error.problem().code != ExitCode::kDiffers) throw;
    }
  }

  /// Clearing scratch buffers is what makes them comparable, but may also be what cures the replay.
  void find_difference() {
    const Observations observations = decode_observations(region_);
    for (const bool clear_scratch : {true, false}) {
      Session session{model_};
      CaseRunner call{session};
      lead_up(session, [&](size_t index) {
        load_changed_state(region_, index, session, call);
        call.run(region_.cases[index]);
      });
      load_changed_state(region_, symptom_.case_index, session, call);
      const StepwiseCall stepwise{program_, observations, symptom_.case_index, clear_scratch};
      const auto outcomes = compare_operations(stepwise, session, call);
      const auto stopped_at = static_cast<OperationId>(outcomes.size());
      const std::optional<BufferId> wrong = region_.call.operations.contains(stopped_at)
                                                ? region_.call.operations[stopped_at].reads.front()
                                                : finish_call(call);
      if (!wrong) continue;
      blame_ = assign_blame(stepwise, outcomes, *wrong);
      return;
    }
    blame_ = {.cause = Cause::kTiming};
  }

 private:
  /// Gives the port's buffer, if it is as wrong as it was.
  std::optional<BufferId> finish_call(CaseRunner& call) const {
    call.end_stepwise();
    if (!symptom_.port) return std::nullopt;
    const Port& port = region_.ports[*symptom_.port];
    const Bytes expected = region_.cases[symptom_.case_index].values[*symptom_.port].after.bytes();
    const Bytes actual = call.value(*symptom_.port);
    if (compare_values(port, expected, actual, symptom_.tolerance).verdict != Verdict::kFailed)
      return std::nullopt;
    return port.role == PortRole::kState ? port.next : port.buffer;
  }

  /// Does what came before the replay that went wrong.
  void lead_up(Session& session, const std::function<void(size_t)>& run) const {
    const size_t count = symptom_.after_reset ? region_.cases.size() : symptom_.case_index;
    for (size_t index = 0; index < count; ++index) run(index);
    if (symptom_.after_reset) session.reset(session.stream());
  }

  const Program& program_;
  const Region& region_;
  Symptom symptom_;
  std::optional<Blame>& blame_;
  std::shared_ptr<const Model> model_;
};

Divergence spell_out(const Program& program, const Symptom& symptom, const Observations& observations,
                     const Blame& blame) {
  const Region& region = program.regions.front();
  const auto numbered = [&](std::optional<BufferId> id) -> std::optional<Numbered> {
    if (!id) return std::nullopt;
    return Numbered{region.buffers[*id].number, describe(region.buffers[*id])};
  };
  Divergence divergence{.cause = blame.cause,
                        .buffer = numbered(blame.buffer),
                        .culprit = numbered(blame.culprit),
                        .confirmed = blame.confirmed,
                        .unchecked = blame.unchecked};
  if (!blame.operation) return divergence;
  const std::vector<const Operation*> operations = all_operations(region.call);
  const Operation& operation = **std::ranges::find(operations, *blame.operation, &Operation::number);
  divergence.operation = {operation.number, describe(program, operation)};
  if (const Kernel* kernel = traits_of(program, operation.action).kernel)
    divergence.kernel = demangled(kernel->symbol);
  if (const OperationObservation* eager = observed(observations, operation))
    divergence.source_line = eager->source_line;
  if (!symptom.fault) divergence.words = changed_words(observations, symptom.case_index, operation);
  return divergence;
}

}  // namespace

Symptom symptom_of(const Program& program, RegionId region, const CaseResult& result,
                   const Tolerance& tolerance) {
  Symptom symptom{region, result.index, result.after_reset, result.faulted, std::nullopt, tolerance};
  if (result.problem) return symptom;
  if (result.outcome == Outcome::kWithinTolerance) symptom.tolerance.exact = true;
  const std::string& name = std::ranges::find(result.ports, result.outcome, &PortResult::outcome)->name;
  for (const PortId id : program.regions[region].ports.ids()) {
    if (full_name(program, {region, id}) == name) symptom.port = id;
  }
  return symptom;
}

struct Locator::Exchange {
  Symptom symptom;
  std::optional<Blame> blame;
};

Locator::Locator(const Program& program, int device, std::chrono::milliseconds time_limit)
    : program_(program),
      exchange_(make_shared_with_children<Exchange>()),
      process_(
          [&] {
            const Program plain = make_stepwise(program, exchange_->symptom.region);
            Search search{plain, device, exchange_->symptom, exchange_->blame};
            exchange_->symptom.fault ? search.find_fault() : search.find_difference();
          },
          time_limit) {}

std::optional<Divergence> Locator::locate(const Symptom& symptom) {
  const Observations observations = decode_observations(program_.regions[symptom.region]);
  if (!symptom.fault && symptom.case_index >= observations.cases.size()) return std::nullopt;
  log(LogLevel::kInfo, "replaying one operation at a time, to find where it went wrong");
  exchange_->symptom = symptom;
  if (process_.run() == PreforkedProcess::Ending::kGaveUp || !exchange_->blame) return std::nullopt;
  return spell_out(make_stepwise(program_, symptom.region), symptom, observations, *exchange_->blame);
}

}  // namespace leapp
