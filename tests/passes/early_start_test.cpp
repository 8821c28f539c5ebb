#include <doctest/doctest.h>

#include "base/file.h"
#include "passes/optimisations.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

Program launching_scale(bool vendor = false) {
  ProgramBuilder builder;
  builder.use_module(Blob::copy_of(map_file(LEAPP_STAND_IN_CUBIN).bytes));
  builder.launch("scale", {.writes = {builder.output("y")}});
  Program program = builder.build();
  program.modules.front().vendor = vendor;
  return program;
}

}  // namespace

TEST_CASE("a kernel whose code gets a wait may start early") {
  const Program program = allow_early_starts(launching_scale());
  CHECK(program.kernels.front().waits_first);
  CHECK(program.modules.front().cubin != launching_scale().modules.front().cubin);
}

TEST_CASE("no kernel is changed twice, and a vendor's never") {
  const Program once = allow_early_starts(launching_scale());
  CHECK(allow_early_starts(once) == once);
  CHECK(allow_early_starts(launching_scale(true)) == launching_scale(true));
}

}  // namespace leapp
