#include "passes/export_passes.h"

#include "passes/slim.h"
#include "passes/unused.h"

namespace leapp {

Program run_export_passes(Program program) {
  for (const auto pass : {remove_unused, slim}) program = pass(std::move(program));
  return program;
}

}  // namespace leapp
