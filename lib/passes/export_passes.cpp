#include "passes/export_passes.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "passes/optimisations.h"
#include "passes/removed.h"
#include "passes/slim.h"
#include "passes/specialise.h"
#include "passes/unused.h"
#include "passes/vendor.h"
#include "program/check.h"

namespace leapp {
namespace {

Table<RegionId, Costs> costs_by_region(const Program& program) {
  Table<RegionId, Costs> costs;
  for (const Region& region : program.regions) costs.add(costs_of(program, region));
  return costs;
}

/// A fault in a pass is found right after that pass, and never reaches a model.
void run_checked(const Pass& pass, Program& program) {
  program = pass.run(std::move(program));
  check_program(program, formatted("the result of the export pass '{}'", pass.name));
}

PassReport run_and_measure(const Pass& pass, bool enabled, Program& program) {
  const Progress progress{"optimising: " + pass.name};
  PassReport report{pass.name, enabled};
  const Table<RegionId, Costs> before = costs_by_region(program);
  if (enabled) run_checked(pass, program);
  const Table<RegionId, Costs> after = costs_by_region(program);
  for (const RegionId id : program.regions.ids()) {
    const std::vector<CostChange>& changes = report.changes.emplace_back(compare(before[id], after[id]));
    if (enabled && changes.empty()) continue;
    program.regions[id].notes.push_back(
        {false, formatted("export pass '{}': {}", pass.name, enabled ? describe(changes) : "switched off")});
  }
  return report;
}

}  // namespace

std::vector<Pass> export_passes(const Compiler& compile) {
  return {
      {"forget-removed", forget_removed, false},
      {"vendor", loosen_vendor_kernels},
      {"forget-vendor-findings", forget_vendor_findings, false},
      {"generators", point_at_generators},
      {"rename", split_scratch},
      {"copies", simplify_copies},
      {"repeats", drop_repeats},
      {"fold", fold},
      {"guards", fold_guards},
      {"specialise", specialise},
      {"forget-specialisations", forget_specialisations, false},
      {"remove-unused", remove_unused, false},
      {"slim", slim},
      {"lower-guards", [compile](Program program) { return lower_guards(std::move(program), compile); },
       false},
      {"early-start", allow_early_starts},
      {"plan", plan_memory},
  };
}

std::vector<std::string> optional_pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : export_passes({})) {
    if (pass.optional) names.push_back(pass.name);
  }
  return names;
}

PassNames parse_pass_names(const std::vector<std::string>& words) {
  const std::vector<std::string> known = optional_pass_names();
  PassNames names;
  for (const std::string& word : words) {
    std::istringstream list{word + ','};
    for (std::string name; std::getline(list, name, ',');) {
      if (name == "all") {
        names.insert(known.begin(), known.end());
      } else if (std::ranges::count(known, name) != 0) {
        names.insert(name);
      } else {
        throw Error{{.summary = formatted("cannot switch off '{}'", name),
                     .cause = "export has no pass of that name",
                     .remedy = formatted("choose among {}, or say 'all'", joined(known))}};
      }
    }
  }
  return names;
}

Program run_export_passes(Program program, const Compiler& compile, const PassNames& disabled,
                          std::vector<PassReport>* reports) {
  for (const Pass& pass : export_passes(compile)) {
    if (!pass.optional) {
      run_checked(pass, program);
      continue;
    }
    PassReport report = run_and_measure(pass, !disabled.contains(pass.name), program);
    if (reports != nullptr) reports->push_back(std::move(report));
  }
  return program;
}

}  // namespace leapp
