#include "passes/prune.h"

#include <doctest/doctest.h>

#include "report/text.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

TEST_CASE("prune's report names the inputs and the state that went with an output") {
  ProgramBuilder builder;
  builder.launch("actor", {.reads = {builder.input("obs")}, .writes = {builder.output("action")}});
  builder.launch("critic", {.reads = {builder.input("privileged")},
                            .writes = {builder.output("value")},
                            .updates = {builder.state("memory")}});
  const std::string text =
      text_report(PruneFileReport{.changes = prune(builder.build(), {{"action"}}).report});
  CHECK(
      text.starts_with("kept outputs: 'action'\nremoved outputs: 'value'\nremoved inputs: "
                       "'privileged'\nremoved state: 'memory'\n"));
}

}  // namespace
}  // namespace leapp
