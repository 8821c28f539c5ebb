#pragma once

#include <set>
#include <string>
#include <vector>

#include "passes/costs.h"
#include "passes/lower_guards.h"

namespace leapp {

/// One step from a trace to its model.
struct Pass {
  std::string name;
  std::function<Program(Program)> run;
  bool optional = true;  ///< users can switch it off by its name, and docs/optimisation.md describes it
};

/// Returns the passes of export, in the order in which they run.
std::vector<Pass> export_passes(const Compiler& compile);

/// The names of some passes.
using PassNames = std::set<std::string>;

/// The passes that can be switched off, in the order in which they run.
std::vector<std::string> optional_pass_names();

/// Takes words that are names, lists of them with commas, or "all". Throws Error for any other.
PassNames parse_pass_names(const std::vector<std::string>& words);

/// What one of the optional passes did.
struct PassReport {
  std::string name;
  bool enabled = true;
  Table<RegionId, std::vector<CostChange>> changes;
};

/// Runs the passes of export, and checks the program after each one. Ports and results stay the same.
/// `compile` is called only if a guard is left that can fail. Each region gets a note for each optional pass
/// that changed it or was switched off.
Program run_export_passes(Program program, const Compiler& compile, const PassNames& disabled = {},
                          std::vector<PassReport>* reports = nullptr);

}  // namespace leapp
