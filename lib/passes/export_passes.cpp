#include "passes/export_passes.h"

#include "passes/fold_guards.h"
#include "passes/slim.h"
#include "passes/unused.h"

namespace leapp {

Program run_export_passes(Program program, const Compiler& compile) {
  for (const auto pass : {fold_guards, remove_unused, slim}) program = pass(std::move(program));
  return lower_guards(std::move(program), compile);
}

}  // namespace leapp
