#include "passes/export_passes.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "passes/copies.h"
#include "passes/early_start.h"
#include "passes/fold.h"
#include "passes/fold_guards.h"
#include "passes/plan_memory.h"
#include "passes/removed.h"
#include "passes/rename.h"
#include "passes/repeats.h"
#include "passes/slim.h"
#include "passes/unused.h"

namespace leapp {
namespace {

struct Pass {
  std::string name;  ///< empty if no model can do without it
  std::function<Program(Program)> run;
};

/// docs/optimisation.md describes each one that has a name.
std::vector<Pass> export_passes(const Compiler& compile) {
  return {
      {"", forget_removed},
      {"rename", rename_scratch},
      {"copies", simplify_copies},
      {"repeats", drop_repeats},
      {"fold", fold},
      {"guards", fold_guards},
      {"", remove_unused},
      {"slim", slim},
      {"", [compile](Program program) { return lower_guards(std::move(program), compile); }},
      {"early-start", allow_early_starts},
      {"plan", plan_memory},
  };
}

Table<RegionId, Costs> costs_by_region(const Program& program) {
  Table<RegionId, Costs> costs;
  for (const Region& region : program.regions) costs.add(costs_of(program, region));
  return costs;
}

PassReport run_and_measure(const Pass& pass, bool enabled, Program& program) {
  const Progress progress{pass.name.empty() ? "optimising" : "optimising: " + pass.name};
  PassReport report{pass.name, enabled};
  const Table<RegionId, Costs> before = costs_by_region(program);
  if (enabled) program = pass.run(std::move(program));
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

std::vector<std::string> optional_pass_names() {
  std::vector<std::string> names;
  for (const Pass& pass : export_passes({})) {
    if (!pass.name.empty()) names.push_back(pass.name);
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
    if (pass.name.empty()) {
      program = pass.run(std::move(program));
      continue;
    }
    PassReport report = run_and_measure(pass, !disabled.contains(pass.name), program);
    if (reports != nullptr) reports->push_back(std::move(report));
  }
  return program;
}

}  // namespace leapp
