#include "command.h"

namespace leapp {

std::vector<Option> global_options(GlobalOptions& global) {
  return {flag_option("--json", global.json, "Print the report, or the error, as JSON"),
          count_option("--device", global.device, {.most = 1023}, "The GPU to replay on"),
          flag_option("-v,--verbose", global.verbose, "Log each step"),
          flag_option("-q,--quiet", global.quiet, "Log nothing but errors")};
}

std::vector<Command> all_commands() {
  return {trace_command(),  prune_command(),     export_onnx_command(), validate_command(),
          replay_command(), profile_command(),   inspect_command(),     doctor_command(),
          cache_command(),  completion_command()};
}

}  // namespace leapp
