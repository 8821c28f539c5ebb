#include <memory>

#include "command.h"
#include "workflow/stages.h"

namespace leapp {

Command inspect_command() {
  const auto path = std::make_shared<std::filesystem::path>();
  return {.name = "inspect",
          .summary = "Show the ports, operations, effects and sizes of a trace or a model",
          .example = "leapp inspect actor.onnx",
          .options = {program_file_option(*path)},
          .run = [path](const GlobalOptions&, Results& results) { results.publish(inspect_file(*path)); }};
}

}  // namespace leapp
