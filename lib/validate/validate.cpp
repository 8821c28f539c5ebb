#include "validate/validate.h"

#include <algorithm>
#include <iterator>

#include "passes/unused.h"
#include "program/join.h"
#include "validate/cases.h"
#include "validate/locate.h"
#include "validate/static_checks.h"

namespace leapp {
namespace {

/// Appends the results of one region's cases. They are skipped if `skip_because` gives a reason, as it does
/// after a fault.
void add_region(const Program& program, RegionId region, const ValidateOptions& options,
                std::string& skip_because, Validation& validation) {
  std::vector<CaseResult> results = skip_cases(program, region, skip_because);
  if (skip_because.empty()) {
    Session session{std::make_shared<const Model>(extract_region(program, region),
                                                  LoadOptions{.device = options.device})};
    results = replay_cases(program, region, session, options.tolerance);
  }
  if (std::ranges::any_of(results, &CaseResult::faulted)) skip_because = kAfterFault;
  std::ranges::move(results, std::back_inserter(validation.cases));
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
  std::optional<Context> context;  // kept, or the driver would make it anew for each region
  if (validation.problem()) {
    skip_because = "a static check failed";
  } else if (options.static_only) {
    skip_because = "only the checks that need no GPU were asked for";
  } else {
    locator.emplace(program, options.device);
    validation.device = context.emplace(find_device(options.device)).device();
  }
  for (const RegionId region : program.regions.ids())
    add_region(program, region, options, skip_because, validation);
  // Together, the regions get only the caller's inputs, and the edges feed the others.
  if (program.regions.size() > 1) add_region(join_regions(program), {}, options, skip_because, validation);
  if (locator) locate_first_failure(program, *locator, validation);
  return validation;
}

}  // namespace leapp
