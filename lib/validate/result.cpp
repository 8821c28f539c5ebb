#include "validate/result.h"

#include <algorithm>

#include "base/text.h"

namespace leapp {

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kExact: return name_of(Verdict::kExact);
    case Outcome::kWithinTolerance: return name_of(Verdict::kWithinTolerance);
    case Outcome::kSkipped: return "skipped";
    case Outcome::kFailed: break;
  }
  return name_of(Verdict::kFailed);
}

Outcome Validation::outcome() const {
  if (std::ranges::any_of(checks, [](const StaticCheck& check) { return check.problem.has_value(); })) {
    return Outcome::kFailed;
  }
  Outcome worst = cases.empty() ? Outcome::kSkipped : Outcome::kExact;
  for (const CaseResult& result : cases) worst = std::max(worst, result.outcome);
  return worst;
}

std::optional<Problem> Validation::problem() const {
  for (const StaticCheck& check : checks) {
    if (check.problem) return check.problem;
  }
  const auto failed = std::ranges::find(cases, Outcome::kFailed, &CaseResult::outcome);
  if (failed == cases.end()) return std::nullopt;
  const std::string which = formatted("case {} of '{}'{}", failed->index, failed->region,
                                      failed->after_reset ? ", after a reset," : "");
  Problem problem{.code = ExitCode::kDiffers};
  if (failed->problem) {
    problem.summary = which + " could not be replayed";
    problem.cause = failed->problem->cause;
    problem.remedy = failed->problem->remedy;
  } else {
    problem.summary = which + " differs from eager";
    problem.cause =
        describe_difference(*std::ranges::find(failed->ports, Outcome::kFailed, &PortResult::outcome));
    problem.remedy =
        "trace the program again on this GPU; if its kernels add floats in no fixed order, choose --rtol and "
        "--atol to suit";
  }
  if (failed->divergence) {
    problem.cause += "; " + joined(describe(*failed->divergence), "; ");
    if (failed->divergence->cause != Cause::kUnknown) problem.remedy = remedy_for(*failed->divergence);
  }
  return problem;
}

std::string describe_difference(const PortResult& port) {
  const Comparison& comparison = port.comparison;
  const Difference& first = comparison.first.value();
  std::vector<std::string> index(first.index.size());
  std::ranges::transform(first.index, index.begin(),
                         [](int64_t position) { return std::to_string(position); });
  return formatted("'{}'{} is {} where eager gave {} ({} of {} {})", port.name,
                   index.empty() ? "" : "[" + joined(index, ",") + "]", first.actual, first.expected,
                   comparison.different_count, counted(comparison.element_count, "element"),
                   comparison.different_count == 1 ? "differs" : "differ");
}

}  // namespace leapp
