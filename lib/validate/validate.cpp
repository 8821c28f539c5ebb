#include "validate/validate.h"

#include <algorithm>
#include <iterator>

#include "program/join.h"
#include "validate/cases.h"
#include "validate/locate.h"
#include "validate/static_checks.h"

namespace leapp {
namespace {

/// Replays the regions together, so that only edges feed the inputs that have one.
std::vector<CaseResult> replay_pipeline(const Program& program, const ValidateOptions& options,
                                        const std::string& skip_because) {
  const Program whole = join_regions(program).program;
  if (!skip_because.empty()) return skip_cases(whole, RegionId{}, skip_because);
  Session session{std::make_shared<const Model>(whole, LoadOptions{.device = options.device})};
  return replay_cases(whole, RegionId{}, session, options.tolerance);
}

}  // namespace

void locate_first_failure(const Program& program, Locator& locator, Validation& validation) {
  const auto failed = std::ranges::find(validation.cases, Outcome::kFailed, &CaseResult::outcome);
  if (failed == validation.cases.end()) return;
  const auto region = static_cast<RegionId>(
      std::ranges::find(program.regions, failed->region, &Region::name) - program.regions.begin());
  if (!program.regions.contains(region)) return;  // the pipeline as a whole
  failed->divergence = locator.locate(symptom_of(program, region, *failed, validation.tolerance));
}

Validation validate(const Program& program, const ValidateOptions& options) {
  Validation validation{.tolerance = options.tolerance,
                        .checks = check_statically(program, options.architecture)};
  if (validation.checks.front().problem) return validation;

  std::string skip_because;
  std::optional<Locator> locator;
  std::shared_ptr<const Model> model;
  if (validation.problem()) {
    skip_because = "a static check failed";
  } else if (options.static_only) {
    skip_because = "only the checks that need no GPU were asked for";
  } else {
    locator.emplace(program, options.device);
    model = std::make_shared<const Model>(program, LoadOptions{.device = options.device});
    validation.device = model->context().device();
  }
  for (const RegionId region : program.regions.ids()) {
    std::vector<CaseResult> results;
    if (skip_because.empty()) {
      Session session{model, {.region = region}};
      results = replay_cases(program, region, session, options.tolerance);
    } else {
      results = skip_cases(program, region, skip_because);
    }
    if (std::ranges::any_of(results, &CaseResult::faulted)) {
      skip_because = kAfterFault;
    }
    std::ranges::move(results, std::back_inserter(validation.cases));
  }
  model.reset();  // the GPU may not have room for two
  if (program.regions.size() > 1)
    std::ranges::move(replay_pipeline(program, options, skip_because), std::back_inserter(validation.cases));
  if (locator) locate_first_failure(program, *locator, validation);
  return validation;
}

}  // namespace leapp
