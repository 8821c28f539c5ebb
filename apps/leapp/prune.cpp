#include <memory>

#include "command.h"
#include "workflow/output.h"
#include "workflow/stages.h"

namespace leapp {

Command prune_command() {
  struct Arguments {
    std::filesystem::path input;
    std::filesystem::path output;
    PruneOptions options;
    std::vector<std::string> ports;
    bool explain = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions&, Results& results) {
    PruneFileReport report = prune_file(arguments->input, arguments->output, arguments->options,
                                        parse_port_changes(arguments->ports));
    report.explain = arguments->explain;
    results.publish(report);
  };
  return {.name = "prune",
          .summary = "Remove outputs, and all that only they need",
          .example = "leapp prune policy.leapp --keep action -o actor.leapp",
          .options = {path_option("TRACE", "", arguments->input, "The trace (default standard input)"),
                      path_option("-o,--output", "FILE", arguments->output,
                                  "Where to write the pruned trace (default standard output)"),
                      list_option("--keep", "A,B", arguments->options.keep, "The outputs to keep"),
                      list_option("--drop", "C,D", arguments->options.drop, "The outputs to remove")
                          .excluding({"--keep"}),
                      port_option(arguments->ports),
                      flag_option("--explain", arguments->explain, "Say why each operation stayed or went")},
          .destinations = [arguments] { return Destinations{is_standard_output(arguments->output)}; },
          .run = run};
}

}  // namespace leapp
